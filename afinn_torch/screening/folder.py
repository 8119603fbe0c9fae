"""Screening many photos into a folder: a page for each, and results.csv."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd

from afinn_features.parallel import ALL_CORES, Workers, map_batches
from afinn_features.segmentation.batch import CRASHED, PhotoFile
from afinn_features.tables import write_table
from afinn_torch.membership.plugins import load_plugins
from afinn_torch.screening.result import Decision, Screening
from afinn_torch.screening.screener import Screener

RESULTS = "results.csv"
_BATCH_SIZE = 32  # fewer photos are done sooner than a worker has loaded torch


@dataclass(frozen=True)
class Row:
    """A line of results.csv. `outline` is "automatic", "given", or empty if there is none."""

    image_id: str
    status: str
    risk: float | None
    decision: Decision
    outline: str
    unsure: bool
    cut_off: bool

    @classmethod
    def of(cls, case: Screening) -> "Row":
        if (grounds := case.grounds) is None:
            return cls(case.image_id, case.status, None, case.decision, "", False, False)
        outline = "given" if grounds.given_mask else "automatic"
        unsure, cut_off = grounds.outline_doubt is not None, grounds.measurement.outline.cut_off
        return cls(case.image_id, case.status, case.risk, case.decision, outline, unsure, cut_off)


def screen_folder(
    files: Mapping[str, PhotoFile],
    screener: Screener,
    out: Path,
    workers: Workers = ALL_CORES,
    plugins: Sequence[str] = (),
) -> list[Row]:
    """Write `<id>.html` for each file by id, then results.csv. Workers import `plugins` first."""
    out = out.absolute()
    (out / RESULTS).unlink(missing_ok=True)  # an earlier run's table must not outlive its pages
    rows = list(
        map_batches(
            partial(_screen_batch, screener=screener, out=out, plugins=plugins),
            list(files.items()),
            workers,
            "Screening",
            _BATCH_SIZE,
            on_crash=lambda item: _written(Screening(item[0], CRASHED), out),
        )
    )
    write_table(pd.DataFrame(rows).astype({"risk": float, "decision": str}), out / RESULTS)
    return rows


def _screen_batch(
    batch: Sequence[tuple[str, PhotoFile]], screener: Screener, out: Path, plugins: Sequence[str]
) -> list[Row]:
    load_plugins(plugins)
    return [_written(screener.screen(file.photo, mask=file.mask, image_id=name), out) for name, file in batch]


def _written(case: Screening, out: Path) -> Row:
    case.to_html(out / f"{case.image_id}.html")
    return Row.of(case)
