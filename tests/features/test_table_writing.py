"""What is written comes back the same, stays text in a spreadsheet, and is there whole or not at all."""

import csv

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from afinn_features.errors import InputError
from afinn_features.tables import csv_text, read_table, refuse_other_extraction, write_table, writing

SETTINGS = {"features": "all", "segmenter": "classical", "working_size": 256}
NAMES = ["=1+1", "'=x", "+A1", "@SUM(A1)", "-2+3", "-1", 'a,"b";c', "黒色腫", "NA", "007"]


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".parquet", ".XLSX"])
def test_a_table_and_its_settings_come_back(tmp_path, suffix):
    frame = pd.DataFrame({"image_id": NAMES, "=size": [*np.arange(9) / 7, np.nan], "n": range(10)})
    frame.attrs["extraction"] = SETTINGS
    write_table(frame, tmp_path / f"table{suffix}")
    back = read_table(tmp_path / f"table{suffix}")
    pd.testing.assert_frame_equal(back, frame, check_dtype=False, rtol=1e-15)
    assert back.attrs["extraction"] == SETTINGS

    frame.attrs.clear()
    write_table(frame, tmp_path / f"table{suffix}")
    assert "extraction" not in read_table(tmp_path / f"table{suffix}").attrs


def test_no_cell_is_a_formula(tmp_path):
    frame = pd.DataFrame({"=name": NAMES, "x": -1.5})
    cells = [row[0] for row in csv.reader(csv_text(frame).splitlines())]
    assert cells[:7] == ["'=name", "'=1+1", "''=x", "'+A1", "'@SUM(A1)", "'-2+3", "-1"]
    write_table(frame, tmp_path / "a.xlsx")
    assert {cell.data_type for cell in openpyxl.load_workbook(tmp_path / "a.xlsx").active["A"]} == {"s"}


@given(
    names=st.lists(st.text("ab='\"+-@,;|\t 0.あ", min_size=1).map(str.strip).filter(bool), min_size=1, max_size=6),
    value=st.floats(allow_infinity=False),
    suffix=st.sampled_from([".csv", ".tsv"]),
)
def test_any_text_and_number_come_back(tmp_path_factory, names, value, suffix):
    frame = pd.DataFrame({"image_id": names, "x": value, "y": 1.234})
    path = tmp_path_factory.getbasetemp() / f"any{suffix}"
    write_table(frame, path)
    pd.testing.assert_frame_equal(read_table(path), frame, check_dtype=False, check_exact=True)


def test_a_full_disk_leaves_the_old_table(tmp_path, monkeypatch):
    def fill_disk(table, file, options):
        file.write(b"half a ro")
        raise OSError(28, "No space left on device")

    write_table(pd.DataFrame({"a": [1], "b": [2]}), tmp_path / "a.csv")
    monkeypatch.setattr(writing.arrow_csv, "write_csv", fill_disk)
    with pytest.raises(OSError, match="No space"):
        write_table(pd.DataFrame({"a": [3]}), tmp_path / "a.csv")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["a,b\n1,2\n"]


def test_other_extraction_settings_are_refused_but_another_feature_set_is_not():
    table = pd.DataFrame({"x": [1]})
    refuse_other_extraction(table, SETTINGS)
    table.attrs["extraction"] = SETTINGS
    refuse_other_extraction(table, None)
    refuse_other_extraction(table, SETTINGS | {"features": "paper"})
    with pytest.raises(InputError, match="segmenter is 'classical' here and 'masks' for the model"):
        refuse_other_extraction(table, SETTINGS | {"segmenter": "masks"})


@pytest.mark.parametrize(
    ("record", "message"), [("[1", "damaged"), ('{"format_version": 2, "extraction": {}}', "format 2")]
)
def test_unreadable_settings_are_not_ignored(tmp_path, record, message):
    (tmp_path / "a.csv").write_text("a,b\n1,2\n")
    (tmp_path / "a.csv.extraction.json").write_text(record)
    with pytest.raises(InputError, match=message):
        read_table(tmp_path / "a.csv")
