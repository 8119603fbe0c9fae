"""A segmentation run as a table, and its scores as lines to print."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict

import pandas as pd

from afinn_features.segmentation.folder import Segmented
from afinn_features.segmentation.metrics import FAILURE_BELOW, summarise


def outline_table(results: Mapping[str, Segmented]) -> pd.DataFrame:
    table = pd.DataFrame(
        {
            "image_id": image_id,
            "status": result.status,
            "confidence": result.confidence,
            "unsure": result.unsure,
            "cut_off": result.cut_off,
            **(asdict(result.agreement) if result.agreement else {}),
        }
        for image_id, result in results.items()
    )
    return table.drop(columns="empty", errors="ignore").round(4)  # the status says what is empty


def score_notes(results: Mapping[str, Segmented]) -> list[str]:
    """Mean agreement with the true masks, the failures, and what could not be scored."""
    problems = Counter(result.truth_problem.partition(":")[0] for result in results.values() if result.truth_problem)
    unscored = [f"  {count} not scored: {problem}" for problem, count in problems.items()]
    agreements = [result.agreement for result in results.values() if result.agreement]
    if not agreements:
        return ["No image could be compared with a true mask.", *unscored]
    summary = summarise(agreements)
    mean = summary.mean
    return [
        f"Means over {summary.images} true masks, with {summary.empty} empty or refused outlines counted as misses:",
        f"  Jaccard {mean.jaccard:.3f}, Dice {mean.dice:.3f}, precision {mean.precision:.3f}, recall {mean.recall:.3f}",
        f"  Hausdorff distance {mean.hausdorff:.1f} pixels, HD95 {mean.hd95:.1f} pixels",
        f"  {summary.failures} failures (Jaccard under {FAILURE_BELOW}), {summary.failures / summary.images:.1%}",
        *unscored,
    ]
