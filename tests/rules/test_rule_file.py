"""Rule files that were edited by hand."""

import json
import math
from functools import reduce
from operator import getitem

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from afinn_features.errors import InputError
from afinn_torch import RuleBase
from afinn_torch.rules import file
from hand_rules import AWKWARD, SHAPES, TASKS, hearts, lesions, random_rules, random_table

REMOVED = object()
pytestmark = pytest.mark.filterwarnings("ignore::afinn_torch.rules.OutsideTrainingWarning")


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("edited") / "rules.json"


def edited(rules, path, place, value):
    rules.save(path)
    content = json.loads(path.read_text(encoding="utf-8"))
    parent = reduce(getitem, place[:-1], content)
    if value is REMOVED:
        del parent[place[-1]]
    else:
        parent[place[-1]] = value
    path.write_text(json.dumps(content), encoding="utf-8")
    return RuleBase.load(path)


def places(node, prefix=()):
    children = node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ()
    return [place for key, child in children for place in [(*prefix, key), *places(child, (*prefix, key))]]


@pytest.mark.parametrize(
    ("place", "value", "message"),
    [
        (("rules", 1, "conditions", 0, "width"), 0, "rule 2, condition 1, width: expected a number other than zero"),
        (("rules", 1, "conditions", 0, "width"), "2,5", "rule 2, condition 1, width: Input should be a valid number"),
        (("rules", 1, "conditions", 0, "width"), REMOVED, "rule 2, condition 1, width"),
        (("rules", 1, "conditions", 0, "width"), 1e-9, "rule 2, condition 1, width: 1e-09 is over a million times"),
        (("rules", 0, "conditions", 1, "centre"), math.nan, "rule 1, condition 2, centre"),
        (("rules", 0, "conditions", 1, "center"), 3, "rule 1, condition 2, center: there is no such field"),
        (("rules", 0, "conditions", 1, "input"), "Tone", "rule 1, condition 2, input: 'Tone' is not among inputs"),
        (("rules", 0, "conditions", 1, "input"), "size", "rule 1, conditions: an input appears twice"),
        (("rules", 0, "conditions", 1, "shape"), {"slope": 2}, "rule 1, condition 2, shape"),
        (("rules", 1, "conditions", 1, "levels"), ["leg"], "rule 2, condition 2, levels: expected some of ['arm',"),
        (("rules", 1, "conditions"), [], "rule 2, conditions"),
        (("rules", 1, "then"), [1, 2], "rule 2, then: expected 1 value"),
        (("rules", 1, "then"), ["nevus"], "rule 2, then, item 1: Input should be a valid number"),
        (("rules", 1, "then"), REMOVED, "rule 2, then: this field is missing"),
        (("otherwise", "then"), [], "otherwise, then"),
        (("inputs", 1, "sd"), -1, "input 2, sd: Input should be greater than 0"),
        (("inputs", 1, "fill"), 1e200, "input 'tone', fill"),
        (("inputs", 1, "clip", "low"), 99, "input 2, clip: low (99.0) is above high"),
        (("inputs", 1, "membership"), "os.system", "input 'tone', membership: unknown membership family"),
        (("inputs", 2, "levels"), ["arm", "arm", "face"], "input 'site', levels: a level appears twice"),
        (("classes", 0), None, "classes, item 1: Input should be a valid string"),
        (("classes", 0), 0, "classes: expected all text or all numbers"),
        (("version",), "1", "version: Input should be 1"),
        (("threshold",), 30, "threshold: Input should be less than or equal to 1"),
        (("positive",), "Melanoma", "positive, threshold"),
        (("link",), "softmax", "link: 'softmax' does not suit 2 classes"),
    ],
)
def test_a_fault_is_named_by_rule_and_field(path, place, value, message):
    with pytest.raises(InputError) as error:
        edited(lesions(), path, place, value)
    assert f"rules.json is not a valid rule file: {message}" in str(error.value)


def test_a_newer_version_is_named_before_its_unknown_fields(path):
    path.write_text(json.dumps({"novelty": 1, **lesions().model.model_dump(), "version": 3}))
    with pytest.raises(InputError, match=r"version is 3; this release reads"):
        RuleBase.load(path)


def test_a_rule_whose_points_are_edited_loses_its_record(path):
    model = hearts().model
    recorded = RuleBase(model.changed(rules=tuple(own.model_copy(update={"cases": 40.0}) for own in model.rules)))
    rules = edited(recorded, path, ("rules", 0, "then"), [0.1])
    assert [own.cases for own in rules.model.rules[:2]] == [None, 40]


def test_a_sound_edit_takes_effect(path):
    rules = edited(lesions(), path, ("rules", 0, "then"), [10])
    outputs = rules.explain(np.array([[13, 0, 10, "back"]], dtype=object)).outputs
    assert outputs[0, 0] == pytest.approx((1 * 10 + 0.5 * -1) / 1.5)


def test_a_file_saved_on_windows_is_the_same_model(path):
    rules = random_rules(names=AWKWARD)
    rules.save(path)
    path.write_text(path.read_text(encoding="utf-8"), encoding="utf-8-sig", newline="\r\n")
    assert RuleBase.load(path.parent) == rules


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"", "Invalid JSON"), (b'{\n"rules": [],\n}', "line 3"), (b"[" * 10_000, "Invalid JSON"), (b"\x80\x04", "UTF-8")],
)
def test_other_content_is_refused_with_its_cause(path, content, message):
    path.write_bytes(content)
    with pytest.raises(InputError, match=message):
        RuleBase.load(path)


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_SLOTS"])
def test_a_file_past_a_limit_is_refused(path, monkeypatch, limit):
    lesions().save(path)
    monkeypatch.setattr(file, limit, 5)
    with pytest.raises(InputError, match="limit"):
        RuleBase.load(path)


MODELS = st.builds(
    random_rules,
    st.sampled_from(list(TASKS)),
    st.booleans(),
    st.just(list(SHAPES)),
    seed=st.integers(0, 99),
    n_rules=st.just(4),
)
VALUES = st.sampled_from([REMOVED, None, True, 0, -1, 10**30, 1e-99, 1e99, -1e99, "", "x1", "low", [], [0.5], {}])


@given(MODELS)
def test_saving_and_loading_loses_nothing(path, rules):
    rules.save(path)
    assert RuleBase.load(path) == rules


@settings(max_examples=150)
@given(MODELS, st.randoms(use_true_random=False), VALUES | st.floats() | st.text(max_size=4))
def test_any_edit_is_refused_or_gives_a_working_model(path, rules, random, value):
    place = random.choice(places(rules.model.model_dump(mode="json", exclude_none=True)))
    try:
        changed = edited(rules, path, place, value)
    except InputError as error:
        assert place[0] != "rules" or len(place) == 1 or "rule " in str(error).partition("rule file")[2]
        return
    explanations = changed.explain(random_table(rules, 8))
    assert np.isfinite(explanations.outputs).all()
    assert str(changed) and str(explanations[0]) and explanations[0].to_html() and changed.to_csv()


@given(st.data())
def test_a_truncated_file_is_refused(path, data):
    lesions().save(path)
    content = path.read_bytes().rstrip()
    path.write_bytes(content[: data.draw(st.integers(0, len(content) - 1))])
    with pytest.raises(InputError, match="Invalid JSON"):
        RuleBase.load(path)
