"""RuleBase: the rule table that is the model."""

import sys
import warnings
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, Self

import pandas as pd
import torch
from numpy.typing import ArrayLike, NDArray

from afinn_features.errors import InputError
from afinn_features.files import StrPath, write_text, written_whole
from afinn_torch.data.encoding import Floats, Table, as_frame
from afinn_torch.data.inputs import Input
from afinn_torch.data.layout import Label
from afinn_torch.membership.travelling import register, script_families
from afinn_torch.network import AFINN
from afinn_torch.pages import render
from afinn_torch.rules.estimator_view import FittedEstimator
from afinn_torch.rules.explanation import Explanations
from afinn_torch.rules.file import read_model, write_model
from afinn_torch.rules.frames import rule_frame
from afinn_torch.rules.inference import Engine, Inference
from afinn_torch.rules.links import answers, probabilities
from afinn_torch.rules.networks import TableNetwork, stored_network, table_network
from afinn_torch.rules.page import PrintedTable, as_text
from afinn_torch.rules.refitting import Depth, refitted
from afinn_torch.rules.schema import Link, Model
from afinn_torch.rules.wording import Sentence, word_rules

_WARNED_REASONS = 3


class OutsideTrainingWarning(UserWarning):
    """Some rows are unlike the training data: far outside it, in other units, or blank where it never was."""


class RuleBase(FittedEstimator):
    """Fuzzy rules in a table's own units. What is printed and saved is exactly what computes the answer.

    Tables are matched by column name; an array without names must have the training columns in order. It serves
    wherever scikit-learn expects a fitted estimator.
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
    def from_network(
        cls, network: AFINN, X: Table, y: Any, *, link: Link | None = None, classes: Sequence[Label] | None = None
    ) -> Self:
        """The same function as `network`, with words and records from its training inputs `X` and targets `y`.

        `link` is "logistic" for one logit of two classes, "softmax" for a logit for each class, and by default
        "identity", for regression. `classes` are by default those in `y`. A network from `to_network` needs neither,
        and brings back its names, levels, units and threshold.
        """
        return cls(stored_network(network, X, y, link, classes))

    def to_network(self, dtype: torch.dtype = torch.float32) -> TableNetwork:
        """A trainable layer over all training columns. It takes the table, or the tensor that its `encode` makes."""
        return table_network(self.model, dtype)

    def refit(
        self,
        X: Table,
        y: Any,
        what: Depth = "base",
        *,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """New rules, adapted to another cohort in their "base", their "points" too, or "all" of them with the terms.

        Every record is refreshed, and a threshold that was set for a sensitivity is set anew. The result's
        `model.refit` has the figures before and after, on held-out rows; rows that share a group are held out together.
        """
        return type(self)(refitted(self.model, X, y, what, sample_weight, groups))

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
        """Each rule in words, with the base or "otherwise" last."""
        return word_rules(self.model)

    def __str__(self) -> str:
        return as_text(self.model, self.sentences)

    def __repr__(self) -> str:
        return f"<RuleBase: {len(self)} rules, {self.n_conditions} conditions>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, RuleBase) and self.model == other.model

    def __getstate__(self) -> dict[str, Any]:
        families = script_families(getattr(spec, "membership", None) for spec in self.inputs)
        return {"model": self.model, "families": families}

    def __setstate__(self, state: dict[str, Any]) -> None:
        register(state.get("families", ()))
        self.model = state["model"]

    def to_frame(self) -> pd.DataFrame:
        """A row for each rule: its words, consequent and record, then its terms."""
        return rule_frame(self.model, word_rules(self.model, whole=True))

    def to_text(self, path: StrPath | None = None) -> str:
        """The printed page, with every list of levels whole, so that it reads back in as given rules."""
        return _written(as_text(self.model, word_rules(self.model, whole=True)) + "\n", path)

    def to_csv(self, path: StrPath | None = None) -> str:
        """`to_frame()` as spreadsheet-safe CSV. Like every export, it is also written to `path` if given."""
        from afinn_features.tables import csv_text

        return _written(csv_text(self.to_frame()), path)

    def to_markdown(self, path: StrPath | None = None) -> str:
        """A table of the rules in words."""
        from afinn_torch.rules.exports.markdown import as_markdown

        return _written(as_markdown(self._whole_table), path)

    def to_latex(self, path: StrPath | None = None) -> str:
        """A document with that table."""
        from afinn_torch.rules.exports.latex import as_latex

        return _written(as_latex(self._whole_table), path)

    def to_html(self, path: StrPath | None = None) -> str:
        """A self-contained page with that table."""
        return _written(self._page(fragment=False), path)

    def _repr_html_(self) -> str:
        return self._page(fragment=True)

    def _page(self, fragment: bool) -> str:
        sentences = word_rules(self.model, whole=not fragment)
        table = PrintedTable.of(self.model, sentences)
        return render("rules.html", model=self.model, sentences=sentences, table=table, fragment=fragment)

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
        return self.answers(self._outputs(X))

    def predict_proba(self, X: Table) -> Floats:
        """(rows, classes)."""
        if not self.classes:
            raise InputError("these rules predict a number, so they give no probabilities; use predict")
        return probabilities(self.model, self._outputs(X))

    def answers(self, outputs: Floats) -> NDArray[Any]:
        """What `predict` gives for these raw outputs."""
        return answers(self.model, outputs)

    @property
    def decision_function(self) -> Callable[[Table], Floats]:
        """From a table to (rows, outputs) before the link: for added rules, the total points."""
        # scikit-learn would take this for the second class's score, whichever is positive, and then rank backwards.
        if sys._getframe(1).f_globals.get("__name__", "").startswith("sklearn."):
            raise AttributeError("scikit-learn is to use predict_proba or predict")
        return self._outputs

    def fitness(self, X: Table) -> Floats:
        """(rows, rules): how far each added rule holds, then 1 for the base; or each averaged rule's share."""
        return self.infer(X).fitness

    def explain(self, X: Table) -> Explanations:
        """The grounds for each row's answer: arrays for the whole table, and `[i]` for one row in words."""
        return Explanations(self._engine, self.sentences, X)

    def infer(self, X: Table) -> Inference:
        """The outputs together with what lies behind them."""
        return self._engine.infer(as_frame(X, self.model.columns))

    def _outputs(self, X: Table) -> Floats:
        outputs, cautions = self._engine.outputs(as_frame(X, self.model.columns))
        if reasons := [phrase for phrase, _ in cautions.counts()]:
            listed = "; ".join(reasons[:_WARNED_REASONS]) + "; and more" * (len(reasons) > _WARNED_REASONS)
            message = f"{cautions.n_doubtful} of the rows have answers that are not to be trusted: {listed}"
            warnings.warn(f"{message}. explain(X).notes says which", OutsideTrainingWarning, stacklevel=3)
        return outputs

    @property
    def _whole_table(self) -> PrintedTable:
        return PrintedTable.of(self.model, word_rules(self.model, whole=True))

    @cached_property
    def _engine(self) -> Engine:
        return Engine(self.model)


def _written(text: str, path: StrPath | None) -> str:
    if path is not None:
        write_text(path, text)
    return text
