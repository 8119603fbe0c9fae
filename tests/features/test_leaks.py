"""Who a row is and which side it is on: what cannot be understood falls to the safe side."""

import numpy as np
import pandas as pd
import pytest

from afinn_features.errors import InputError
from afinn_features.tables import ColumnRoles, make_cohort

PEOPLE, VISITS = np.repeat(np.arange(40), 8), np.tile(np.arange(8), 40)


def cohort_of(columns, **roles):
    count = len(next(iter(columns.values())))
    table = pd.DataFrame({"x": np.linspace(0, 1, count), "y": np.arange(count) % 2, **columns})
    return make_cohort(table, ColumnRoles(target=("y",), **roles))


@pytest.mark.parametrize(
    "name",
    ["person_id", "animal_id", "EyeID", "id_client", "PTID", "USUBJID", "pid", "Pat-Nr", "person", "Patient name"],
)
@pytest.mark.parametrize("spelling", ["{}", "P{:03}"])
def test_any_repeated_id_groups_its_rows(name, spelling):
    others = {"record_id": np.arange(320), "visit_id": VISITS, "site_id": PEOPLE % 6}
    cohort = cohort_of({**others, name: [spelling.format(person) for person in PEOPLE]})
    assert list(cohort.groups) == list(PEOPLE)
    assert list(cohort.inputs) == ["x"]


def test_few_subjects_of_many_trials_are_grouped_by_subject():
    assert list(cohort_of({"trial_id": PEOPLE, "mouse_id": VISITS}).groups) == list(VISITS)


def test_one_id_in_several_spellings_is_one_group():
    assert list(cohort_of({"patient_id": ["007", "7", "7.0", "P-01", "p1", "70"]}).groups) == [0, 0, 0, 1, 1, 2]


def test_an_id_that_is_named_as_a_category_is_an_input():
    cohort = cohort_of({"drug_id": PEOPLE}, categories=("drug_id",))
    assert (list(cohort.inputs), len(set(cohort.groups))) == (["x", "drug_id"], 320)


@pytest.mark.parametrize(
    "side", ["Test set", "hold-out", "external test", "external validation", "site B", "tset", "2", None]
)
def test_only_a_known_training_side_is_trained_on(side):
    part = cohort_of({"Split": ["Training set", "val", side, side]}).training_part()
    assert (list(part.ids), list(part.inputs)) == (["1", "2"], ["x"])


@pytest.mark.parametrize(
    "columns",
    [
        {"subset": ["train", "train", "test", "other"]},
        {"data_split": [None, None, "TEST", "TEST"]},
        {"split": [None, "val", "test", "test"]},
        {"split": ["train", "train", "test", None]},
        {"is_test": [0, 0, 1, 1]},
        {"is_test": [0, 0, 1, None]},
        {"is_test": [None, None, 1, 1]},
        {"is_train": [True, True, False, False]},
    ],
)
def test_a_split_is_known_by_what_it_holds(columns):
    assert list(cohort_of(columns).training_part().ids) == ["1", "2"]


def test_a_split_of_unknown_words_trains_on_nothing_unless_it_is_given_another_role():
    with pytest.raises(InputError, match=r"'a', 'b' in 'split' is not known to mean training"):
        cohort_of({"split": list("aabb")}).training_part()
    assert len(cohort_of({"split": list("aabb")}, exclude=("split",)).training_part()) == 4
    assert len(cohort_of({"split": ["train", "train", "test", "test"]}, exclude=("split",)).training_part()) == 2


def test_measurements_and_vehicles_are_no_split():
    cohort = cohort_of({"split": np.linspace(50, 60, 30), "travel": ["train", "bus", "car"] * 10})
    assert (len(cohort.training_part()), list(cohort.inputs)) == (30, ["x", "split", "travel"])
