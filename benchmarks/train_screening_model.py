"""Train the two checklists that ship in the package, after train_picture_check.py.

    AFINN_DATA=... python benchmarks/train_screening_model.py

Measures MILK10k and ISIC 2017 unless --work holds their tables, learns the checklists, sets the thresholds and error
rates on held-out risks, and installs them. It also records the model's features on a few drawn photos, by which a
test notices any later change.
"""

import argparse
import json
import os
from pathlib import Path

import pandas as pd
from PIL import Image
from scipy.special import logit

from afinn_features.drawn import draw_lesion
from afinn_features.images import write_mask
from afinn_features.segmentation.outline import UNSURE_BELOW
from afinn_torch import RuleBase, cli
from afinn_torch.screening import SHIPPED_MODEL, Screener
from afinn_torch.screening.models import SHIPPED_CARCINOMA, SHIPPED_ERRORS, ErrorRates, Errors
from afinn_torch.screening.picture_check import DOUBTED_BELOW, REFUSED_BELOW
from afinn_torch.screening.screener import AGE_MAY_CANCEL, LEAST_SHARE
from checklists import (
    CARCINOMA,
    CLEAN,
    HARMLESS,
    MELANOMA,
    NEVUS,
    SMALL,
    held_out_risks,
    learn_checklist,
    read_lesions,
    risk_column,
    threshold,
)
from train_picture_check import WORK, held_out_chances

PROBES = Path(__file__).parents[1] / "tests" / "screening" / "probes"
HELD_OUT = "held_out.parquet"
FILES = {MELANOMA: SHIPPED_MODEL, CARCINOMA: SHIPPED_CARCINOMA}


def measure(work: Path, data: Path) -> None:
    def afinn(command: str, name: str, out: Path, *options: object) -> None:
        words = [command, data / name / "images", "--segmenter", "learned-fast", "--out", out, *options]
        if not out.exists() and (code := cli.main(list(map(str, words)))):
            raise SystemExit(code)

    for name in (CLEAN, SMALL):
        afinn("segment", name, work / name)
        afinn(
            "extract", name, work / f"{name}.parquet", "--labels", data / name / "labels.csv", "--features", "clinical"
        )


def decided(scored: pd.DataFrame, work: Path) -> pd.DataFrame:
    """Adds `refused`, `low` and `low_with_age` as screening would give them, by thresholds from the other folds."""
    outlines = pd.concat(pd.read_csv(work / name / "outlines.csv", index_col="image_id") for name in (CLEAN, SMALL))
    dermoscopy = scored["lesion_id"].map(held_out_chances(work, CLEAN, SMALL, "uda1"))
    sure = (scored["image_id"].map(outlines["confidence"]) >= UNSURE_BELOW) & (dermoscopy >= DOUBTED_BELOW)
    sure &= (scored["lesion_size"] / 100) ** 2 >= LEAST_SHARE
    scored = scored.assign(refused=(scored["status"] != "ok") | (dermoscopy < REFUSED_BELOW))
    for with_age in (False, True):
        low = sure
        for concern in FILES:
            limits = scored["fold"].map(
                {k: threshold(scored[scored["fold"] != k], concern) for k in set(scored["fold"])}
            )
            low = low & (scored[risk_column(concern, with_age)] < limits)
            low &= logit(scored[concern]) <= logit(limits) + AGE_MAY_CANCEL
        scored[risk_column("low", with_age)] = low
    return scored


def error_rates(scored: pd.DataFrame, column: str) -> ErrorRates:
    shares = scored.groupby(["source", "kind"])[column].mean()
    low = shares[CLEAN]
    return ErrorRates(
        melanomas_missed=round(low[MELANOMA], 3),
        melanomas_missed_in_small_copies=round(shares[SMALL, MELANOMA], 3),
        carcinomas_missed=round(low[CARCINOMA], 3),
        nevi_referred=round(1 - low[NEVUS], 3),
        other_harmless_referred=round(1 - low[HARMLESS], 3),
    )


def record_probes() -> None:
    screener, probes = Screener(), {}
    for number in range(6):
        lesion = draw_lesion(number, melanoma=number > 1, size=(640, 480) if number == 5 else (256, 192), hairs=number)
        photo, mask = PROBES / f"{number}.jpg", PROBES / f"{number}_mask.png"
        write_mask(mask, lesion.mask)
        Image.fromarray(lesion.pixels).save(photo, quality=85)
        given, found = screener.screen(photo, mask=mask).grounds, screener.screen(photo).grounds
        assert given and found
        probes[photo.stem] = {"features": given.measurement.features, "outline_area": found.measurement.lesion.area}
    (PROBES / "measured.json").write_text(
        json.dumps({"version": screener.model.version, "probes": probes}, indent=1) + "\n"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=WORK, help="the folder for tables, outlines and held-out risks")
    work, data = parser.parse_args().work, Path(os.environ["AFINN_DATA"])
    measure(work, data)
    lesions = read_lesions(work, data)
    scored = decided(lesions.join(held_out_risks(lesions)), work)
    scored.to_parquet(work / HELD_OUT)
    for concern, file in FILES.items():
        model = learn_checklist(lesions, concern).model
        limit = round(threshold(scored, concern), 3)
        rules = RuleBase(model.changed(threshold=limit, extraction=lesions.attrs["extraction"]))
        rules.save(file)
        print(rules)
    rates = {"without_age": error_rates(scored, "low"), "with_age": error_rates(scored, "low_with_age")}
    errors = Errors(lesions=(scored["source"] == CLEAN).sum(), **rates)
    SHIPPED_ERRORS.write_text(errors.model_dump_json(indent=1) + "\n")
    record_probes()


if __name__ == "__main__":
    main()
