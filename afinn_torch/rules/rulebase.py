"""RuleBase: the rule table that is the model."""

import copy
import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray

from afinn_features.errors import InputError
from afinn_features.files import StrPath, write_text, written_whole
from afinn_torch.data.cases import Cases, Label
from afinn_torch.data.encoding import Encoder, Floats, Table, as_frame
from afinn_torch.data.inputs import Input
from afinn_torch.data.summary import Scaling
from afinn_torch.membership.base import LOG_HALF
from afinn_torch.network import AFINN
from afinn_torch.rules.building import chunk_rows, model_from_network, with_records
from afinn_torch.rules.conversion import build_network
from afinn_torch.rules.explanation import Explanations
from afinn_torch.rules.file import read_model, write_model
from afinn_torch.rules.links import decide, probabilities
from afinn_torch.rules.schema import Link, Model
from afinn_torch.rules.table import PrintedTable, rule_frame
from afinn_torch.rules.wording import Sentence, word_rules

_LOG_WEAK_FIRING = np.log(0.05)  # without "otherwise", a case that no rule fires for this much is one that none fits


class OutsideTrainingWarning(UserWarning):
    """Some rows lie far outside the data that the rules were learned from."""


@dataclass(frozen=True)
class Inference:
    """Everything that the rules compute for a table. Input columns follow `inputs`, rule columns `sentences`."""

    cells: Floats  # (rows, inputs) as given: NaN where missing, level codes for categories
    seen: Floats  # (rows, inputs) as the rules see them: filled and clipped
    outside: NDArray[np.bool_]  # (rows, inputs) far outside the training data, or an unseen level
    fitness: Floats  # (rows, rules)
    outputs: Floats  # (rows, outputs) before the link
    no_rule_fits: NDArray[np.bool_]  # (rows,)


class RuleBase:
    """Fuzzy rules in a table's own units. What is printed and saved is exactly what computes the answer.

    Tables are matched by column name; an array without names must have the training columns in order.
    """

    def __init__(self, model: Model) -> None:
        self.model = model

    @classmethod
    def load(cls, path: StrPath) -> Self:
        """Read a rules.json, or the one in a run folder."""
        return cls(read_model(path))

    def save(self, path: StrPath) -> None:
        """Write a rules.json, whole or not at all."""
        write_model(self.model, path)

    @classmethod
    def from_network(cls, network: AFINN, X: Table, y: Any, *, link: Link = "identity") -> Self:
        """The same function as `network`, with words and records from its training inputs `X` and targets `y`.

        `link` is "logistic" for one logit of two classes, "softmax" for a logit for each class, and "identity"
        for regression. Inputs are not clipped, as the bare layer does not clip.
        """
        X, y = (value.detach().cpu().numpy() if isinstance(value, torch.Tensor) else value for value in (X, y))
        frame = as_frame(X)
        for i, count in network.levels.items():
            if pd.api.types.is_numeric_dtype(column := frame.iloc[:, i]):
                width = len(str(count - 1))  # padded, so that the codes sort as their text does
                frame = frame.assign(**{str(column.name): [f"{int(code):0{width}}" for code in column]})
        cases = Cases.of(frame, y, classify=link != "identity").canonical()
        binary = len(cases.classes) == 2
        expected = 1 if link == "logistic" else len(cases.classes or cases.target_names)
        if network.n_outputs != expected or (link == "logistic" and not binary):
            raise InputError(f"a network of {network.n_outputs} outputs does not suit y with the {link} link")
        if binary and link == "softmax":
            network, link = _with_one_logit(network), "logistic"
        positive = cases.classes[1] if binary else None
        model = model_from_network(network, cases, Scaling.of(cases), link=link, positive=positive, clip=False)
        return cls(with_records(model, cases))

    def to_network(self, dtype: torch.dtype = torch.float32) -> AFINN:
        """A trainable layer over all training columns, in their own units. It neither clips nor fills its inputs."""
        return build_network(self.model, self.model.columns, dtype)

    @property
    def inputs(self) -> tuple[Input, ...]:
        """The columns that the rules use."""
        return self.model.inputs

    @property
    def classes(self) -> tuple[Label, ...]:
        """In the order of `predict_proba`'s columns; empty for regression."""
        return self.model.classes

    @property
    def positive(self) -> Label | None:
        """With two classes, the one that scores and the threshold speak of."""
        return self.model.positive

    @property
    def threshold(self) -> float | None:
        """With two classes, the probability from which the answer is `positive`."""
        return self.model.threshold

    @property
    def extraction(self) -> dict[str, Any] | None:
        """The settings of the feature table that the rules were trained on, if it came from photos."""
        return self.model.extraction

    @property
    def n_conditions(self) -> int:
        """The conditions in all rules."""
        return sum(len(rule.conditions) for rule in self.model.rules)

    def __len__(self) -> int:
        """The rules that have conditions."""
        return len(self.model.rules)

    @cached_property
    def sentences(self) -> tuple[Sentence, ...]:
        """Each rule in words, with "otherwise" last."""
        return word_rules(self.model)

    def __str__(self) -> str:
        return "\n".join(f"{f'{s.number}.' if s.number else '':>3} {s}" for s in self.sentences)

    def __repr__(self) -> str:
        return f"<RuleBase: {len(self)} rules, {self.n_conditions} conditions>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, RuleBase) and self.model == other.model

    def __getstate__(self) -> dict[str, Model]:
        return {"model": self.model}

    def to_frame(self) -> pd.DataFrame:
        """A row for each rule: its words, consequent and record, then its terms."""
        return rule_frame(self.model, self.sentences)

    def to_csv(self, path: StrPath | None = None) -> str:
        """`to_frame()` as spreadsheet-safe CSV. Like every export, it is also written to `path` if given."""
        from afinn_features.tables import csv_text

        return _written(csv_text(self.to_frame()), path)

    def to_markdown(self, path: StrPath | None = None) -> str:
        """A table of the rules in words."""
        from afinn_torch.rules.exports.markdown import as_markdown

        return _written(as_markdown(PrintedTable.of(self.model, self.sentences)), path)

    def to_latex(self, path: StrPath | None = None) -> str:
        """A document with that table."""
        from afinn_torch.rules.exports.latex import as_latex

        return _written(as_latex(PrintedTable.of(self.model, self.sentences)), path)

    def to_html(self, path: StrPath | None = None) -> str:
        """A self-contained page with that table."""
        from afinn_torch.plots.pages import render

        return _written(render("rules.html", model=self.model, sentences=self.sentences), path)

    def _repr_html_(self) -> str:
        from afinn_torch.plots.pages import render_fragment

        return render_fragment("rules.html", model=self.model, sentences=self.sentences)

    def to_fll(self, path: StrPath | None = None) -> str:
        """A FuzzyLite engine that gives the same answers from the columns in `inputs`."""
        from afinn_torch.rules.exports.fll import as_fll

        return _written(as_fll(self.model, self.sentences), path)

    def to_onnx(self, path: StrPath | None = None, *, double: bool = False) -> bytes:
        """A graph from a matrix of all training columns to probabilities (or predictions) and fitness.

        It takes float32, unless `double` is set or float32 is too coarse for some input.
        """
        from afinn_torch.rules.exports.onnx import as_onnx

        content = as_onnx(self.model, double)
        if path is not None:
            with written_whole(path) as partial:
                partial.write_bytes(content)
        return content

    def predict(self, X: Table) -> NDArray[Any]:
        """Each row's class, or its value (values, for several targets)."""
        return self.answers(self.decision_function(X))

    def predict_proba(self, X: Table) -> Floats:
        """(rows, classes)."""
        if not self.classes:
            raise InputError("these rules predict a number, so they give no probabilities; use predict")
        return probabilities(self.model, self.decision_function(X))

    def answers(self, outputs: Floats) -> NDArray[Any]:
        """What `predict` gives for these raw outputs."""
        if self.classes:
            labels = np.array(self.classes, dtype=object if isinstance(self.classes[0], str) else None)
            return labels[decide(self.model, probabilities(self.model, outputs))]
        return outputs[:, 0] if outputs.shape[1] == 1 else outputs

    def decision_function(self, X: Table) -> Floats:
        """(rows, outputs) before the link. Warns of rows far outside the training data."""
        frame, step = as_frame(X, self.model.columns), chunk_rows(self.model)
        outputs, far = np.empty((len(frame), self.model.n_outputs)), 0
        for index, cells in enumerate(self._encoder.chunks(frame, step)):
            far += int(self._encoder.outside(cells).any(1).sum())
            outputs[index * step : (index + 1) * step] = self._network(self._tensor(self._encoder.ready(cells))).numpy()
        if far:
            message = f"{far} of the rows lie far outside the training data, or have a category that it never had"
            warnings.warn(f"{message}; their answers are not to be trusted", OutsideTrainingWarning, stacklevel=3)
        return outputs

    def fitness(self, X: Table) -> Floats:
        """(rows, rules): each rule's share of the firing, with "otherwise" last."""
        return self.infer(X).fitness

    def explain(self, X: Table) -> Explanations:
        """The grounds for each row's answer: arrays for the whole table, and `[i]` for one row in words."""
        return Explanations(self, X)

    def infer(self, X: Table) -> Inference:
        """The outputs together with what lies behind them."""
        frame, step = as_frame(X, self.model.columns), chunk_rows(self.model)
        wholes: list[NDArray[Any]] = []  # filled in place, as joining the chunks would double the memory
        for index, cells in enumerate(self._encoder.chunks(frame, step)):
            seen = self._encoder.ready(cells)
            log_firing = self._network.log_firing(self._tensor(seen))
            fitness = log_firing.softmax(0).T
            strongest = log_firing[: self._network.n_rules].amax(0).numpy()
            unfit = strongest < (LOG_HALF if self.model.otherwise else _LOG_WEAK_FIRING)
            outputs = (fitness @ self._network.consequents).numpy()
            live = fitness[:, -len(self.model.all_rules) :].numpy()
            parts = cells, seen, self._encoder.outside(cells), live, outputs, unfit
            wholes = wholes or [np.empty_like(part, shape=(len(frame), *part.shape[1:])) for part in parts]
            for whole, part in zip(wholes, parts, strict=True):
                whole[index * step : (index + 1) * step] = part
        return Inference(*wholes)

    @cached_property
    def _encoder(self) -> Encoder:
        return Encoder(self.inputs)

    @cached_property
    def _network(self) -> AFINN:
        return build_network(self.model, [spec.name for spec in self.inputs], torch.float64).requires_grad_(False)

    def _tensor(self, seen: Floats) -> torch.Tensor:
        """A model that is only "otherwise" reads no column, but a network has at least one."""
        return torch.from_numpy(seen if self.inputs else np.zeros((len(seen), 1)))


def _written(text: str, path: StrPath | None) -> str:
    if path is not None:
        write_text(path, text)
    return text


def _with_one_logit(network: AFINN) -> AFINN:
    """Two softmax logits say the same as their difference."""
    single = copy.deepcopy(network)
    single.n_outputs = 1
    single.consequents = torch.nn.Parameter(network.consequents.detach().diff(dim=1))
    return single
