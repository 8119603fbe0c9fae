import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from afinn_torch.data.inputs import CategoryInput, Interval, NumberInput
from afinn_torch.rules.grades import grade
from afinn_torch.rules.schema import StoredCondition
from afinn_torch.rules.wording import word_condition

HALF = math.sqrt(math.log(2))
SIZE = NumberInput(
    name="size",
    label="size",
    clip=Interval(low=70, high=130),
    fill=100,
    usual=Interval(low=0, high=200),
    mean=100,
    sd=10,
)


def worded(centre, reach, **changes):
    condition = StoredCondition(input="size", centre=centre, width=reach / HALF)
    return word_condition(condition, SIZE.model_copy(update=changes), added=False)


@pytest.mark.parametrize(
    ("centre", "reach", "text"),
    [
        (100, 3.95, "normal (96 to 104)"),
        (105, 6.95, "normal to large (98 to 112)"),
        (130, 9.95, "very large (above 120)"),
        (130, 21.95, "large or very large (above 108)"),
        (120, 19.95, "normal or larger (above 100)"),
        (70, 19.95, "small or very small (below 90)"),
        (70, 49.95, "not among the largest (below 120)"),
        (100, 80, "any value (best near 100)"),
    ],
)
def test_words_follow_from_the_range(centre, reach, text):
    assert str(worded(centre, reach)) == f"size is {text}"


def test_without_clipping_an_outer_term_is_a_band():
    assert worded(130, 9.95, clip=None).span == "120 to 140"


def test_own_grades_counts_and_units():
    grades = ("none", "faint", "mild", "marked", "extreme")
    assert str(worded(130, 21.95, grades=grades, unit="%")) == "size is at least marked (above 108 %)"
    colours = {"counts": "colours", "whole": True, "clip": Interval(low=1, high=6), "mean": 2.5, "sd": 1}
    assert [worded(*term, **colours).words for term in ((6, 3.4), (3, 0.6))] == [
        "three or more colours",
        "three colours",
    ]
    assert str(worded(3, 0.6, label="number of colours", **colours)) == "number of colours is three"
    assert grade(3, SIZE.model_copy(update=colours)) == "three colours"


def test_levels():
    site = CategoryInput(name="site", label="site", levels=("a", "b", "c", "d", "e", None))
    words = [
        word_condition(StoredCondition(input="site", levels=own), site, False).words
        for own in (["a", None], list("abcde"))
    ]
    assert words == ["a or missing", "a known level other than missing"]


@given(st.floats(70, 130), st.floats(0.01, 40), st.floats(0, 200))
def test_the_printed_range_covers_just_where_the_term_holds(centre, reach, value):
    clause = worded(centre, reach)
    distance = abs(min(max(value, 70), 130) - centre)
    if distance < reach - 1e-9:
        assert clause.low <= value <= clause.high
        if " " not in clause.words:
            assert grade(value, SIZE) == clause.words
    elif distance > reach + 0.1:
        assert not clause.low <= value <= clause.high
