"""Screening many photos into a folder, resumably: a page for each, and results.csv."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2
import pandas as pd
from pydantic import BaseModel

from afinn_features.errors import InputError
from afinn_features.extraction.journal import row_key
from afinn_features.files import write_text
from afinn_features.outputs import Contents, OutputFolder
from afinn_features.parallel import ALL_CORES, Workers, map_batches
from afinn_features.segmentation.batch import CRASHED, PhotoFile
from afinn_features.tables import read_table, write_table
from afinn_torch.membership.plugins import load_plugins
from afinn_torch.screening.case import Screening
from afinn_torch.screening.result import Decision
from afinn_torch.screening.screener import Screener

RESULTS = "results.csv"
_BATCH_SIZE = 32  # fewer photos are done sooner than a worker has loaded torch


@dataclass(frozen=True)
class Task:
    """One photo to screen."""

    image_id: str
    file: PhotoFile
    age: float | None = None


class Row(BaseModel):
    """A line of results.csv, then the `summary` to print. `outline` is "automatic", "given", or empty."""

    image_id: str
    status: str
    risk: float | None
    decision: Decision
    outline: str = ""
    unsure: bool = False
    cut_off: bool = False
    carcinoma_risk: float | None
    suspicious_for: str
    age: float | None
    cautions: str
    summary: str

    @classmethod
    def of(cls, case: Screening) -> "Row":
        row = cls(
            image_id=case.image_id,
            status=case.status,
            risk=case.risk,
            decision=case.decision,
            carcinoma_risk=case.carcinoma_risk,
            suspicious_for=" and ".join(case.suspicious_for),
            age=case.age,
            cautions=" ".join(case.cautions),
            summary=case.summary,
        )
        if grounds := case.grounds:
            row.outline = "given" if grounds.given_mask else "automatic"
            row.unsure, row.cut_off = grounds.outline_doubt is not None, grounds.measurement.outline.cut_off
        return row


def folder_contents(tasks: Sequence[Task], out: Path) -> Contents:
    """The files that screening writes. An earlier results.csv in `out` names that run's pages."""
    earlier: list[str] = []
    with suppress(InputError):
        earlier = [_page(name) for name in read_table(out / RESULTS, text=["image_id"])["image_id"].dropna()]
    names = [*(_page(task.image_id) for task in tasks), RESULTS]
    inside = [name for name in earlier if (out / name).resolve().is_relative_to(out.resolve())]
    return Contents("a screening", names, (RESULTS, "image_id,status,risk,decision,"), inside)


def fingerprint(tasks: Sequence[Task], screener: Screener) -> str:
    """The same for two runs of which the second may carry on from the first."""
    return _digest(screener.model.version, screener.close_ups, [task.image_id for task in tasks])


def screen_folder(
    tasks: Sequence[Task],
    screener: Screener,
    folder: OutputFolder,
    workers: Workers = ALL_CORES,
    plugins: Sequence[str] = (),
) -> tuple[list[Row], int]:
    """Write each photo's page, then results.csv; return the rows, and how many an earlier run had finished.

    A finished photo is done again if it, its mask or its age has changed. Workers import `plugins` first.
    """
    desk = _Desk(screener, folder.work, folder.scratch)
    done = {task: row for task in tasks if (row := desk.finished(task))}
    resumed, waiting = len(done), [task for task in tasks if task not in done]
    work = partial(desk.screen, plugins=plugins)
    done |= zip(waiting, map_batches(work, waiting, workers, "Screening", _BATCH_SIZE, desk.crashed), strict=True)
    rows = [done[task] for task in tasks]
    table = pd.DataFrame([row.model_dump(mode="json", exclude={"summary"}) for row in rows])
    write_table(table.astype({"risk": float, "carcinoma_risk": float, "age": float}), folder.work / RESULTS)
    return rows, resumed


class _Finished(BaseModel):
    key: str
    row: Row


@dataclass(frozen=True)
class _Desk:
    """Writes each page into `pages`, and then a record of it into `records`."""

    screener: Screener
    pages: Path
    records: Path

    def finished(self, task: Task) -> Row | None:
        if not (self._record(task).is_file() and (self.pages / _page(task.image_id)).is_file()):
            return None
        record = _Finished.model_validate_json(self._record(task).read_bytes())
        return record.row if record.key == self._key(task) else None

    def screen(self, batch: Sequence[Task], plugins: Sequence[str]) -> list[Row]:
        load_plugins(plugins)
        cv2.setNumThreads(1)  # at this size, threads cost more than they save
        rows = []
        for task in batch:
            key = self._key(task)
            case = self.screener.screen(task.file.photo, mask=task.file.mask, age=task.age, image_id=task.image_id)
            rows.append(self._written(task, case))
            if case.photo is not None:  # an unreadable file may be the machine's fault, so the next run tries again
                write_text(self._record(task), _Finished(key=key, row=rows[-1]).model_dump_json())
        return rows

    def crashed(self, task: Task) -> Row:
        return self._written(task, Screening(task.image_id, CRASHED, self.screener.model, age=task.age))

    def _written(self, task: Task, case: Screening) -> Row:
        self._record(task).unlink(missing_ok=True)
        case.to_html(self.pages / _page(case.image_id))
        return Row.of(case)

    def _record(self, task: Task) -> Path:
        return self.records / f"{_digest(task.image_id)}.json"

    def _key(self, task: Task) -> str:
        return _digest(row_key(task.file, self.screener.settings), task.age)


def _page(image_id: str) -> str:
    return f"{image_id}.html"


def _digest(*facts: object) -> str:
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:32]
