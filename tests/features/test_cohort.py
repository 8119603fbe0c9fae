"""Column roles: what is an input, which rows are used, and what stays together."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from afinn_features.catalogue import PAPER_NINE
from afinn_features.errors import InputError
from afinn_features.tables import ColumnRoles, find_cases, load_cohort, make_cohort

FEATURE = PAPER_NINE[0]


def cohort_of(labels, columns=None, **roles):
    table = pd.DataFrame({"x": np.linspace(0, 1, len(labels)), "y": labels, **(columns or {})})
    return make_cohort(table, ColumnRoles(target=("y",), **roles))


def printed(cohort):
    return "\n".join(cohort.notes)


@pytest.fixture
def extracted(tmp_path):
    pd.DataFrame(
        {
            "image_id": list("abcdefgh"),
            "status": ["ok", "ok", "no lesion found", "ok", "ok", "ok", "ok", "ok"],
            "diagnosis": ["nevus", "Melanoma", "melanoma", "keratosis", None, "unknown", "melanoma", "NEVUS "],
            "dx_type": "histo",
            "age": [50, 60, 70, 80, 50, 60, 70, "ninety"],
            FEATURE: [1, 2, None, 4, 5, 6, 7, 8],
        }
    ).to_csv(tmp_path / "features.csv", index=False)
    return tmp_path / "features.csv"


def test_an_extracted_table_one_class_against_the_rest(extracted):
    cohort = load_cohort(extracted, ColumnRoles(positive=("melanoma",)))
    assert list(cohort.inputs) == [FEATURE]
    assert dict(zip(cohort.ids, cohort.target, strict=True)) == {
        "a": "other",
        "b": "melanoma",
        "d": "other",
        "g": "melanoma",
        "h": "other",
    }
    assert cohort.left_out[["id", "label", "reason"]].fillna("").to_numpy().tolist() == [
        ["c", "melanoma", "not measured: no lesion found"],
        ["e", "", "blank label"],
        ["f", "unknown", "indeterminate label"],
    ]
    for line in ("melanoma: 3 rows, positive", "nevus: 2 rows, negative", "Nothing was grouped"):
        assert line in printed(cohort)


def test_carried_columns_are_inputs_only_when_asked(extracted):
    cohort = load_cohort(extracted, ColumnRoles(classes=("nevus,mel",), inputs=("features,dx_*",)))
    assert (list(cohort.inputs), list(cohort.ids), cohort.positive) == ([FEATURE, "dx_type"], list("abgh"), "melanoma")
    with pytest.raises(InputError, match=r"features.csv, row 9, column 'age': 'ninety' is not a number"):
        load_cohort(extracted, ColumnRoles(inputs=("age",)))
    assert load_cohort(extracted, ColumnRoles(inputs=("age",), categories=("age",))).inputs["age"].iloc[0] == "50"
    with pytest.raises(InputError, match="image_id cannot be an input"):
        load_cohort(extracted, ColumnRoles(inputs=("image_id",)))


def test_cases_keep_every_row(extracted):
    cases = find_cases(pd.read_csv(extracted))
    assert (cases.ids.name, cases.position("c"), list(np.flatnonzero(~cases.measured))) == ("image_id", 2, [2])
    assert list(find_cases(pd.DataFrame({"x": [5, 5]})).ids) == ["1", "2"]
    with pytest.raises(InputError, match="2 rows have x '5'"):
        find_cases(pd.DataFrame({"x": [5, 5]}), "x").position("5")


def test_ids_names_and_counters_are_no_inputs_but_a_status_elsewhere_is():
    rows = range(30)
    columns = {"SampleID": rows, "No.": rows, "name": [f"n{n}" for n in rows], "key": rows, "lipid": rows}
    cohort = cohort_of([0, 1] * 15, columns | {"status": ["ok", "Late", "late"] * 10}, id="key")
    assert list(cohort.inputs) == ["x", "lipid", "status"]
    assert (len(cohort), set(cohort.inputs["status"])) == (30, {"ok", "late"})


def test_genotypes_and_classes_named_apart_keep_their_case():
    cohort = cohort_of(["A", "a", "b"], {"gene": ["AA", "Aa", "aa"]}, classes=("A,a,b",))
    assert (cohort.target.nunique(), cohort.inputs["gene"].nunique()) == (3, 3)


@pytest.mark.parametrize(
    ("labels", "task"),
    [
        ([0.0, 1.0, 1.0], "classification"),
        (list(range(50)) * 5, "classification"),
        ([0.5, 1.5, 2.25], "regression"),
        ([n * n for n in range(40)] * 5, "regression"),
    ],
)
def test_the_task_is_told_from_the_target(labels, task):
    assert cohort_of(labels).task == task
    assert cohort_of(labels, task="regression").target.dtype == float


def test_several_regression_targets():
    table = pd.DataFrame({"x": [1, 2, 3], "a": [1, 2, None], "b": [4, 5, 6]})
    cohort = make_cohort(table, ColumnRoles(target=("a,b",)))
    assert (cohort.target.to_numpy().tolist(), list(cohort.inputs)) == ([[1, 4], [2, 5]], ["x"])


@pytest.mark.parametrize(
    ("labels", "asked", "positive", "count"),
    [
        (["Melanoma, NOS", "Melanoma in situ", "Nevus", None], ("melanoma",), "melanoma", 2),
        (["Melanoma, NOS", "bcc", "Nevus"], ("melanoma, nos,bcc",), "Melanoma, NOS or bcc", 2),
        (["melanoma", "Nodular Melanoma", "nevus"], ("melanoma", "nodular melanoma"), "melanoma", 2),
        (["melanoma", "non-melanoma", "melanosis"], ("melanoma",), "melanoma", 1),
        (["grade 1", "grade 2", "grade 12"], ("grade 1",), "grade 1", 1),
        ([-1.0, 1.0, 1.0], ("+1",), 1, 2),
        (["melanoma", "melanoma", "nevus"], (), "melanoma", 2),
        (["cat", "dog", "dog"], (), "cat", 1),
    ],
)
def test_the_positive_class(labels, asked, positive, count):
    cohort = cohort_of(labels, positive=asked)
    assert (cohort.positive, (cohort.target == positive).sum()) == (positive, count)


@pytest.mark.parametrize(
    ("labels", "roles", "message"),
    [
        (["melanoma", "Nodular Melanoma", "nevus"], {"positive": ("melanoma",)}, "'Nodular Melanoma' would count as"),
        (["melanoma", "melanomma", "nevus"], {"positive": ("melanoma",)}, "'melanomma' would count as negative"),
        (["melanoma", "nevus"], {"positive": ("melanom",)}, "did you mean 'melanoma'"),
        (["nevus", "Nevus", None], {}, "single class"),
        (["a", "b"], {"exclude": ("z",)}, "no column 'z'"),
        (["a", "b"], {"exclude": ("x",)}, "no column left"),
        (["a", "b"], {"task": "regression"}, "regression needs numbers"),
    ],
)
def test_unsound_requests_are_refused(labels, roles, message):
    with pytest.raises(InputError, match=message):
        cohort_of(labels, **roles).training_part()


def test_a_stray_word_in_a_numeric_target_makes_no_class(tmp_path):
    (tmp_path / "a.csv").write_text("x,y\n1,0\n2,1\n3,yes\n4,0\n")
    with pytest.raises(InputError, match="row 4, column 'y': 'yes'"):
        load_cohort(tmp_path / "a.csv", ColumnRoles(target=("y",)))
    (tmp_path / "a.csv").write_text("x,y\n1,0\n2,1.0\n3,pending\n4,1\n")
    assert list(load_cohort(tmp_path / "a.csv", ColumnRoles(target=("y",))).target) == [0, 1, 1]


@given(st.lists(st.tuples(*[st.none() | st.sampled_from("pqrstu")] * 2), min_size=2, max_size=9))
def test_groups_are_the_closure_of_shared_ids(pairs):
    lesions, patients = zip(*pairs, strict=True)
    groups = cohort_of(["a"] * len(pairs), {"lesion_id": lesions, "Patient ID": patients}).groups
    linked = np.eye(len(pairs)) + [[any(a and a == b for a, b in zip(p, q, strict=True)) for q in pairs] for p in pairs]
    np.testing.assert_array_equal(groups[:, None] == groups, np.linalg.matrix_power(linked, len(pairs)) > 0)


def test_lesion_numbers_that_restart_for_each_patient_join_nobody():
    cohort = cohort_of(list("ababab"), {"patient_id": list("ppqqrr"), "lesion_id": [1, 2] * 3})
    assert (list(cohort.groups), list(cohort.inputs)) == ([0, 0, 1, 1, 2, 2], ["x"])


def test_the_archives_melanomas_are_one_class():
    cohort = cohort_of(["Melanoma, NOS", "Melanoma in situ", "Nevus", "bcc"], classes=("nevus,melanoma",))
    assert (list(cohort.target), cohort.positive) == (["melanoma", "melanoma", "Nevus"], "melanoma")


def test_nothing_linked_to_a_test_row_is_learned_from():
    columns = {
        "image_id": list("abcdef"),
        "split": ["train", "Test", "train", "test", "validation", "train"],
        "lesion_id": ["L1", "L1", None, None, None, None],
        "duplicate_of": [None, None, None, "c", None, None],
    }
    part = cohort_of(["m", "m", "n", None, "m", "n"], columns).training_part()
    assert list(part.ids) == ["e", "f"]
    assert "2 groups on both sides of 'split', with the rows a, b, c, d" in printed(part)


@pytest.mark.parametrize("kind", ["binary", "multiclass", "regression"])
def test_columns_that_give_the_target_away_are_named(kind):
    random = np.random.default_rng(0)
    target = {"binary": random.integers(2, size=200), "multiclass": random.integers(3, size=200)}.get(
        kind, random.normal(size=200)
    )
    columns = {
        "honest": target + random.normal(size=200),
        "colour": random.choice(list("abcdefgh"), 200),
        "copy": 1 - 2 * target + random.normal(size=200) / 100,
        "thickness": np.where(target > 0, random.random(200), np.nan),
        "ward": pd.qcut(target, 20, labels=False).astype(str)
        if kind == "regression"
        else np.array(list("bac"))[target],
    }
    warnings = [note for note in cohort_of(target, columns).training_part().notes if "gives the target" in note]
    assert [(note.split("'")[1], "blanks" in note) for note in warnings] == [
        ("copy", False),
        ("thickness", True),
        ("ward", False),
    ]


def test_an_order_comes_from_the_option_or_from_parquet(tmp_path):
    stages = pd.Categorical(["IX", "V", None], ["V", "VI", "IX"], ordered=True)
    table = pd.DataFrame({"stage": stages, "size": [">9", "<5", "5-9"], "grade": [3, 1, None], "y": list("aba")})
    table.to_parquet(tmp_path / "t.parquet")
    roles = ColumnRoles(target=("y",), ordered=("Size = <5 < 5-9<>9", "grade=3<2<1"))
    inputs = load_cohort(tmp_path / "t.parquet", roles).inputs
    assert all(dtype.ordered for dtype in inputs.dtypes)
    assert [list(inputs[name].cat.codes) for name in inputs] == [[2, 0, -1], [2, 0, 1], [0, 2, -1]]
    for order, message in (("grade=1<2", "has '3', which its order leaves out"), ("grade", "is written as")):
        with pytest.raises(InputError, match=message):
            make_cohort(table, ColumnRoles(target=("y",), ordered=(order,)))


def test_a_label_that_may_be_a_melanoma_is_no_negative():
    labels = ["melanoma", "nevus", "Collision - At least one malignant proliferation"]
    assert len(cohort_of(labels, positive=("melanoma",))) == 2
    with pytest.raises(InputError, match="'malignant' would count as negative"):
        cohort_of(["melanoma", "nevus", "malignant"], positive=("melanoma",))
