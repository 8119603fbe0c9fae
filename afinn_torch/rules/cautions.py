"""What weakens each row's answer. Warnings, the notes of `afinn predict` and explanations all come from here."""

from enum import Enum

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from afinn_torch.data.encoding import Encoder, Floats
from afinn_torch.data.inputs import CategoryInput, Input, NumberInput
from afinn_torch.rules.schema import Model

EMPTY_ROW = "every value that the rules use is missing"
NO_RULE_FITS = "no rule fits"
_BELOW_THE_LEAST = 10  # a value this many times nearer to zero than any in training is in other units
_BELOW_THE_MOST = 100  # and so may be a column whose largest value is this many times below training's
_BY_CHANCE = 1e-4  # if rows like training's would be so small less often than this
_OUTER_SHARE = 0.02  # of training values, beyond each end of an input's `middle`

Flags = NDArray[np.bool_]


class Doubt(Enum):
    """What is wrong with a cell, in the words that follow its column's name."""

    BLANK = "is missing, which it never was in training"
    MISSING = "is missing"  # for averaged rules, whose files may not say what training had
    FAR = "is far outside the training data"
    UNITS = "is far outside the training data, as if in other units"
    UNSEEN = "is a level outside the training data"

    @property
    def is_outside(self) -> bool:
        """Whether the cell has a value, unlike any in training."""
        return self not in (Doubt.BLANK, Doubt.MISSING)

    def about(self, spec: Input) -> str:
        """The phrase for one column."""
        return f"{spec.label} {self.value}"


class Cautions:
    """The doubts about a table. Only columns whose `extremes` (2, inputs; NaN if any is blank) are odd are read."""

    def __init__(self, model: Model, frame: pd.DataFrame, extremes: Floats) -> None:
        self.size = len(frame)
        self.doubts: list[tuple[Input, Doubt, Flags]] = []
        self.empty = _empty_rows(model, frame, np.isnan(extremes[0]))
        for spec, (least, most) in zip(model.inputs, extremes.T, strict=True):
            if self.size and not _is_ordinary(spec, least, most):
                found = _doubts(spec, Encoder([spec], model.added).read(frame)[:, 0], model.added)
                self.doubts += [(spec, doubt, rows) for doubt, rows in found.items() if rows.any()]

    @property
    def outside(self) -> Flags:
        """(rows,): some value is far outside the training data, or is a level that it never had."""
        return self._any([rows for _, doubt, rows in self.doubts if doubt.is_outside])

    def of_row(self, row: int) -> dict[str, Doubt]:
        """By the name of the input."""
        return {spec.name: doubt for spec, doubt, rows in self.doubts if rows[row]}

    def notes(self, no_rule_fits: Flags) -> pd.Categorical:
        """Each row's phrases, joined. Each distinct note is written once, however many rows have it."""
        codes, texts = np.zeros(self.size, np.intp), [""]
        for phrase, rows in [(NO_RULE_FITS, no_rule_fits), *self._phrases()]:
            places, earlier = pd.factorize(codes[rows])
            codes[rows] = len(texts) + places
            texts += [f"{texts[code]}; {phrase}" if code else phrase for code in earlier.tolist()]
        same, distinct = pd.factorize(np.array(texts, dtype=object))  # two columns may share a label
        return pd.Categorical.from_codes(same[codes], pd.Index(distinct)).remove_unused_categories()

    def counts(self) -> list[tuple[str, int]]:
        """Each phrase with its number of rows, the commonest first."""
        found = [(phrase, int(rows.sum())) for phrase, rows in self._phrases()]
        return sorted((pair for pair in found if pair[1]), key=lambda pair: -pair[1])

    @property
    def n_doubtful(self) -> int:
        """The rows with any phrase."""
        return int(self._any([self.empty, *(rows for *_, rows in self.doubts)]).sum())

    def _phrases(self) -> list[tuple[str, Flags]]:
        return [
            (EMPTY_ROW, self.empty),
            *((doubt.about(spec), rows & ~self.empty) for spec, doubt, rows in self.doubts),
        ]

    def _any(self, flags: list[Flags]) -> Flags:
        return np.asarray(np.logical_or.reduce([np.zeros(self.size, bool), *flags]))


def training_range(spec: NumberInput) -> tuple[float, float]:
    """The least and the most training value: `usual` reaches 3 SDs, or half the range, beyond each."""
    width = spec.usual.high - spec.usual.low
    margin = min(max(3 * spec.sd, width / 4), width / 2)
    least, most = (
        0.0 if abs(end) < 1e-9 * width else end for end in (spec.usual.low + margin, spec.usual.high - margin)
    )
    is_sound = least - 1e-9 * width <= spec.mean <= most + 1e-9 * width  # a range written by hand may have no margin
    return (least, most) if is_sound else (spec.usual.low, spec.usual.high)


def _smallest_sizes(spec: NumberInput) -> tuple[float, float]:
    """Below the first, a value other than zero is in other units; below the second, a whole column may be."""
    least, most = training_range(spec)
    return max(least, -most, 0) / _BELOW_THE_LEAST, max(-least, most) / _BELOW_THE_MOST


def _is_ordinary(spec: Input, least: float, most: float) -> bool:
    if isinstance(spec, CategoryInput) or spec.levels:
        return least >= 0
    for_a_value, for_a_column = _smallest_sizes(spec)
    inside = spec.usual.low <= least and most <= spec.usual.high
    return inside and max(least, -most, 0) >= for_a_value and max(-least, most) >= for_a_column


def _doubts(spec: Input, cells: Floats, added: bool) -> dict[Doubt, Flags]:
    blank = np.isnan(cells)
    found = {} if spec.blanks else {Doubt.BLANK if added else Doubt.MISSING: blank}
    if isinstance(spec, CategoryInput) or spec.levels:
        return found | {Doubt.UNSEEN: cells < 0}
    sizes, far = np.abs(cells), (cells < spec.usual.low) | (cells > spec.usual.high)
    scaled = sizes > 0  # a zero is the same in any unit
    units = scaled & (sizes < _smallest_sizes(spec)[0])
    # Where most of a column is out of scale, so are those of its values that happen to land in the usual range.
    huge = far & (sizes > _BELOW_THE_LEAST * max(abs(spec.mean), spec.sd))
    if 2 * (units | huge).sum() > scaled.sum() or (scaled.any() and _has_shrunk(spec, sizes[~blank])):
        units = scaled
    return found | {Doubt.UNITS: units, Doubt.FAR: far & ~units}


def _has_shrunk(spec: NumberInput, sizes: Floats) -> bool:
    """Whether a column is tiny throughout, and holds either fractions where training had none or too many rows."""
    largest = float(sizes.max())
    if largest >= _smallest_sizes(spec)[1]:
        return False
    if spec.whole and (sizes != sizes.round()).any():
        return True
    chance = 1 / (1 + (max(abs(spec.mean) - largest, 0) / spec.sd) ** 2)  # at most, for one row: Cantelli's inequality
    if (middle := spec.middle or spec.clip) and largest < max(-middle.low, middle.high) / _BELOW_THE_LEAST:
        chance = min(chance, 1 - _OUTER_SHARE)
    return bool(chance ** len(sizes) < _BY_CHANCE)


def _empty_rows(model: Model, frame: pd.DataFrame, any_blank: Flags) -> Flags:
    """Where every input is blank. If training had blanks in each, that is a fact about a case with other values."""
    specs = zip(model.inputs, any_blank, strict=True)
    if not all(blank or (isinstance(spec, CategoryInput) and spec.blanks) for spec, blank in specs):
        return np.zeros(len(frame), bool)
    names = [spec.name for spec in model.inputs]
    if all(spec.blanks for spec in model.inputs):
        names = [name for name in model.columns if name in frame.columns]
    return np.asarray(frame[names].isna().all(axis=1).to_numpy() & bool(names))
