"""Which rows are flagged as unlike the training data."""

import numpy as np
import pandas as pd
import pytest

from afinn_torch import RuleBase
from afinn_torch.data.layout import encode_table
from afinn_torch.data.summary import describe_inputs
from afinn_torch.rules import OutsideTrainingWarning
from afinn_torch.rules.cautions import training_range
from hand_rules import added_rule, hearts

CASE = {"age": 70.0, "pulse": 150.0, "vessels": 1, "pain": "mild", "site": "arm"}
COLUMNS = {
    "weight": lambda random, n: random.normal(70, 12, n),
    "income": lambda random, n: random.lognormal(10, 1, n),
    "share": lambda random, n: random.random(n),
    "change": lambda random, n: random.normal(0, 5, n),
    "debt": lambda random, n: -random.gamma(4, 500, n),
    "gains": lambda random, n: (random.exponential(5000, n) * (random.random(n) < 0.2)).round(),
    "wide": lambda random, n: 10 ** random.uniform(0, 2.5, n),
}


def on_column(values):
    """A rule on one column, which is described as training would describe it."""
    layout, cases = encode_table(pd.DataFrame({"x": values}), np.arange(len(values)) % 2, classify=True)
    (spec,) = describe_inputs(layout, cases.canonical(), ["gaussian"])
    rules = (added_rule(1.0, x={"low": spec.mean}),)
    return RuleBase(hearts().model.changed(inputs=(spec,), columns=("x",), rules=rules))


def notes(rules, **columns):
    return np.array(rules.explain(pd.DataFrame(columns)).notes.tolist())


@pytest.mark.parametrize("kind", COLUMNS)
def test_a_column_in_other_units_is_flagged_and_one_like_trainings_is_not(kind):
    random = np.random.default_rng(0)
    trained, fresh = (COLUMNS[kind](random, 600) for _ in range(2))
    rules = on_column(trained)
    assert training_range(rules.inputs[0]) == pytest.approx((trained.min(), trained.max()))
    assert not any(notes(rules, x=trained))
    assert np.mean(notes(rules, x=fresh) != "") < 0.01
    assert not any("units" in note for value in fresh[:30] for note in notes(rules, x=[value]))
    for factor in (1000, 0.001):
        assert ["other units" in note for note in notes(rules, x=fresh * factor)] == (fresh != 0).tolist()


@pytest.mark.parametrize("kind", ["weight", "debt", "gains"])
@pytest.mark.parametrize("factor", [1000, 0.001])
def test_one_row_in_other_units_is_flagged(kind, factor):
    trained = COLUMNS[kind](np.random.default_rng(0), 600)
    assert "other units" in notes(on_column(trained), x=[np.median(trained[trained != 0]) * factor])[0]


@pytest.mark.parametrize(
    ("values", "note"),
    [
        ({"age": np.nan}, "age is missing, which it never was in training"),
        ({"site": None}, "site is missing, which it never was in training"),
        ({"pain": "awful"}, "pain is a level outside the training data"),
        (
            {"age": 130, "site": "leg"},
            "age is far outside the training data; site is a level outside the training data",
        ),
        (dict.fromkeys(CASE), "every value that the rules use is missing"),
    ],
)
def test_a_note_and_a_warning_say_the_same(values, note):
    table = pd.DataFrame([CASE, CASE | values, CASE | {"pulse": np.nan}])
    assert hearts().explain(table).notes.tolist() == ["", note, ""]
    with pytest.warns(OutsideTrainingWarning, match=f"^1 of the rows .*: {note}"):
        hearts().predict(table)


@pytest.mark.filterwarnings("error")
def test_a_blank_that_training_had_is_a_fact_unless_the_whole_row_is_blank():
    model = hearts().model
    rules = RuleBase(model.changed(inputs=model.inputs[1:2], rules=model.rules[3:]))
    assert [bool(note) for note in notes(rules, pulse=[np.nan, np.nan], weight=[80, np.nan])] == [False, True]
    assert rules.predict(pd.DataFrame({"pulse": [np.nan], "weight": 80})).tolist() == ["well"]


def test_a_doubt_in_any_chunk_of_a_long_table_is_found():
    table = pd.DataFrame(CASE, index=range(30_000))
    table.loc[[3, 29_999], "age"] = [np.nan, 0.07]
    explanations = hearts().explain(table)
    assert np.flatnonzero(explanations.notes != "").tolist() == [3, 29_999]
    assert np.flatnonzero(explanations.outside).tolist() == [29_999]
