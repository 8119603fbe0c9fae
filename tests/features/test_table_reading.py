"""A table as people save it reads like the clean one, or the error names the cause."""

import subprocess
import sys
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet

from afinn_features.errors import InputError
from afinn_features.tables import find_cases, read_table, sheet, workbook, write_table
from platforms import needs_posix

CLEAN = "id,size,count,site\n007,1.5,3,arm\n010,,1200,Rücken\n123,-0.25,5,\n"
EXPECTED = pd.DataFrame(
    {"id": ["007", "010", "123"], "size": [1.5, np.nan, -0.25], "count": [3, 1200, 5], "site": ["arm", "Rücken", None]}
)
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def saved(tmp_path):
    def save(text, name="表 1.CSV"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return save


def save_workbook(path, **pages):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in pages.items():
        page = book.create_sheet(title)
        for row in rows:
            page.append(row)
    book.save(path)
    return book


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.rstrip(),
        SEMICOLONS,
        SEMICOLONS.replace("1200", "1.200"),
        "sep=;\n" + SEMICOLONS,
        "Study 4, second visit\n\n" + SEMICOLONS,
        "Exported by:,Dr Lee,,\n,,,\n" + CLEAN,
        "Clinic,Ward 4,May,visit 2\n\n" + CLEAN,
        "# made by: a, b, c\n# for: x, y, z\n" + CLEAN,
        CLEAN.replace("\n", "\n\n", 1),
        CLEAN.replace("1.5", ' "1.5"').replace("arm", ' "arm"'),
        CLEAN.replace(",", "\t"),
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n,,,\n  \n"),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",,", ",NA,").replace("5,\n", "5,?\n"),
        CLEAN.replace(",,", ",-,"),
        CLEAN.replace("1200", '"1,200"').replace("-0", "−0"),
        EXPECTED.to_csv(),
        EXPECTED.reset_index(names="Unnamed: 0").to_csv(),
    ],
)
def test_the_ways_of_saving_give_the_clean_table(saved, text):
    pd.testing.assert_frame_equal(read_table(saved(text)), EXPECTED, check_dtype=False)


def test_other_programs_workbooks_and_parquet_files(tmp_path):
    EXPECTED.to_excel(tmp_path / "a.xlsx", startrow=2, startcol=1)
    EXPECTED.set_axis([5, 2, 9]).astype({"site": "category"}).to_parquet(tmp_path / "a.parquet")
    for name in ("a.xlsx", "a.parquet"):
        pd.testing.assert_frame_equal(read_table(tmp_path / name), EXPECTED, check_dtype=False)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("a,b\n", "no rows below"),
        ("a,b,a\n1,2,3\n", "2 columns named 'a'"),
        ("5.1,3.5,setosa\n4.9,3.0,setosa\n", "has no header"),
        ("a,b\n1,2\n\n3,4\n5,6,7\n", "row 5: 3 cells"),
        ("a,b,c\n1,2,x\n3,4,y\n5,", "row 4: 2 cells"),
        ("a,,c\n1,2,x\n", "row 2: column 2 .* no name"),
        ('a,b\n1,"x\n2,y\n3,z\n', "row 2, column 'b': a quote"),
        ("a,b\n1,Rücken\n".encode("latin-1"), "not UTF-8"),
        ("a,b\n1,2\n".encode("utf-16"), "not UTF-8"),
    ],
)
def test_unusable_files_get_their_reason(saved, text, message):
    with pytest.raises(InputError, match=f"表 1.CSV.*{message}"):
        read_table(saved(text))


@pytest.mark.parametrize("name", ["cut.parquet", "cut.xlsx"])
def test_truncated_files_get_their_reason(tmp_path, name):
    path = tmp_path / name
    EXPECTED.to_parquet(path) if name.endswith("parquet") else EXPECTED.to_excel(path)
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(InputError, match=f"{name} cannot be read"):
        read_table(path)


@pytest.mark.parametrize("cell", ["high", "<0.5", "inf", "2,5", "#DIV/0!"])
def test_a_stray_cell_far_down_is_named(saved, cell):
    rows = [f"{n};{n}.25" for n in range(300)]
    rows[250] = f"250;{cell}"
    path = saved("Title\n\nn;size\n" + "\n".join(rows))
    with pytest.raises(InputError, match=f"row 254, column 'size': '{cell}'"):
        read_table(path, numbers=["size"])
    assert list(read_table(path).attrs["doubts"]) == ["size"]


def test_a_comma_that_reads_both_ways_is_settled_by_the_other_columns_or_refused(saved):
    assert read_table(saved("a;b\n1,234;0,5\n"))["a"][0] == 1.234
    assert read_table(saved("a;b\n1,234;0.5\n"))["a"][0] == 1234
    with pytest.raises(InputError, match=r"row 2, column 'a'.*decimal comma or a thousands comma"):
        read_table(saved("a;b\n1,234;x\n"), numbers=["a"])


def test_a_model_says_which_columns_are_numbers_and_which_levels(saved):
    path = saved("Dose,stage,sex,smokes\n010,1,MALE,TRUE\n020,2.0,other,false\n")
    table = read_table(path, numbers=["dose", "smokes"], levels={"stage": ["1", "2", "2a"], "sex": ["male", "female"]})
    assert table.to_dict("list") == {"dose": [10, 20], "stage": ["1", "2"], "sex": ["male", "other"], "smokes": [1, 0]}
    with pytest.raises(InputError, match="no column 'stag'; did you mean 'stage'"):
        read_table(path, numbers=["stag"])


def test_workbook_sheets_merged_cells_padded_ids_and_formulas(tmp_path):
    path = tmp_path / "book.xlsx"
    rows = [["patient_id", "x"], [7, 1.125], [None, 2], [8, 3]]
    book = save_workbook(path, Notes=[["Read me"]], Visits=rows, Legend=[["code", "meaning"], ["a", "b"]])
    book["Visits"].merge_cells("A2:A3")
    book["Visits"]["A2"].number_format = "000"
    book.save(path)
    expected = {"patient_id": ["007", "007", "8"], "x": [1.125, 2, 3]}
    assert read_table(path, numbers=["x"]).to_dict("list") == expected
    assert read_table(f"{path}#visits").to_dict("list") == expected
    with pytest.raises(InputError, match=r"several tables \(Visits, Legend\)"):
        read_table(path)

    save_workbook(path, Data=[["a", "b"], [1, "=A2*2"]])
    with pytest.raises(InputError, match="cell B2: the formula has no saved result"):
        read_table(path)


@needs_posix
def test_tables_past_the_limits_are_refused_in_little_memory(tmp_path):
    import resource

    (tmp_path / "cells.csv").write_text(",".join(f"c{n}" for n in range(5000)) + "\n" * 100_000)
    (tmp_path / "line.csv").write_text("x" * 5_000_000)
    with (tmp_path / "bytes.csv").open("wb") as file:
        file.truncate(sheet.MAX_BYTES + 1)
    parquet.write_table(pa.table({"x": pa.nulls(sheet.MAX_ROWS + 1)}), tmp_path / "rows.parquet")
    repeated = pa.DictionaryArray.from_arrays(np.zeros(100_000, np.int32), ["x" * 100_000])
    parquet.write_table(
        pa.table({"x": repeated}), tmp_path / "text.parquet", store_schema=False, write_statistics=False
    )
    book = save_workbook(tmp_path / "corner.xlsx", Data=[["a", "b"]])
    book["Data"]["XFD1000000"] = 1
    book.save(tmp_path / "corner.xlsx")
    script = """
import pathlib, sys
from afinn_features.errors import InputError
from afinn_features.tables import read_table
for path in pathlib.Path(sys.argv[1]).iterdir():
    try:
        read_table(path)
    except InputError as error:
        print(error)
"""
    cap = 3 * 2**30
    result = subprocess.run(
        [sys.executable, "-c", script, tmp_path],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (cap, cap)),
    )
    assert result.stdout.count("is too large") == 6, result.stdout + result.stderr


def test_a_workbook_is_refused_by_its_unpacked_size(tmp_path, monkeypatch):
    monkeypatch.setattr(workbook, "MAX_UNPACKED_BYTES", 10_000)
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", " " * 10_001)
    with pytest.raises(InputError, match="10,001 bytes unpacked"):
        read_table(tmp_path / "a.xlsx")


@given(
    rows=st.lists(st.tuples(*[st.floats(-1e9, 1e9).map(lambda x: round(x, 4))] * 3), min_size=1, max_size=8),
    convention=st.sampled_from([(",", "."), (";", ","), (";", "."), ("\t", ","), ("\t", "."), ("|", ".")]),
    title=st.sampled_from(["", "Results\n", "\ufeffMay, 2024\n\n"]),
    padding=st.sampled_from(["", " "]),
    line_end=st.sampled_from(["\n", "\r\n", "\n\n"]),
)
def test_numbers_survive_any_convention(tmp_path_factory, rows, convention, title, padding, line_end):
    delimiter, mark = convention
    lines = [["a", "b", "c"], *([f"{value:.4f}".replace(".", mark) for value in row] for row in rows)]
    path = tmp_path_factory.getbasetemp() / "convention.csv"
    path.write_bytes((title + line_end.join((delimiter + padding).join(line) for line in lines)).encode())
    np.testing.assert_array_equal(read_table(path, numbers=["a", "b", "c"]).to_numpy(), rows)


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".xlsx"])
def test_a_damaged_file_gives_a_table_or_a_clear_error(tmp_path, suffix):
    path = tmp_path / f"table{suffix}"
    {".csv": EXPECTED.to_csv, ".parquet": EXPECTED.to_parquet, ".xlsx": EXPECTED.to_excel}[suffix](path)
    whole, random = path.read_bytes(), np.random.default_rng(0)
    for _ in range(60):
        damaged = bytearray(whole)
        for place in random.integers(len(whole), size=3):
            damaged[place] = random.choice(list(b'",;\n\r\t\x00\xff 1a.'))
        path.write_bytes(damaged)
        try:
            assert len(read_table(path)) > 0
        except InputError as error:
            assert path.name in str(error)


def column_of(saved, cells, name="x", delimiter=";"):
    return read_table(saved(f"n{delimiter}{name}\n" + "".join(f"1{delimiter}{cell}\n" for cell in cells)))


@pytest.mark.parametrize("unit", [" mmol/L", " mmHg", "mmHg", " kg/m²", "mg/dl", " 10^9/L", "y", " beats per minute"])
def test_numbers_with_a_unit_are_an_error_if_used(saved, unit):
    assert "is not a number" in column_of(saved, [f"{n}{unit}" for n in range(100, 130)]).attrs["doubts"]["x"]


@pytest.mark.parametrize(
    "cells",
    [
        ["<100", "100-200", ">200"],
        ["<5 mm", ">=5 mm"],
        ["1a", "1b", "2a", "2b", "3a", "3b"],
        [f"{n}th" for n in range(4, 13)],
        ["01234", "98765"],
    ],
)
def test_labels_that_hold_digits_are_levels(saved, cells):
    table = column_of(saved, cells * 3)
    assert (list(table["x"]), table.attrs["doubts"]) == (cells * 3, {})


def test_padded_ages_are_numbers_and_padded_codes_are_not(saved):
    assert list(column_of(saved, ["05", "47", "101"], "age")["age"]) == [5, 47, 101]
    assert list(column_of(saved, ["05", "47"], "area code")["area code"]) == ["05", "47"]


def test_a_point_that_reads_both_ways_is_refused(saved):
    for cells, delimiter in ((["950", "1.234", "12.500"], ";"), (["950", "1.234"], ";"), (["950", "12.500"], "\t")):
        assert "thousands point" in column_of(saved, cells, delimiter=delimiter).attrs["doubts"]["x"]
    assert list(column_of(saved, ["950", "1.234"], delimiter=",")["x"]) == [950, 1.234]
    assert list(column_of(saved, ["0.950", "1.234"])["x"]) == [0.95, 1.234]


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".xlsx"])
def test_blank_rows_can_keep_their_places(tmp_path, suffix):
    table = pd.DataFrame({"patient_id": ["7", None, "7"], "x": [1.5, None, 3]})
    write_table(table, path := tmp_path / f"t{suffix}")
    if suffix == ".csv":
        path.write_text(path.read_text().replace("\n", "\n\n") + ",\n" * 3)  # empty lines and padding are no rows
    found = read_table(path, blank_rows=True)
    pd.testing.assert_frame_equal(found, table, check_dtype=False)
    assert find_cases(found).id_columns.fillna("").to_dict("list") == {"row": list("123"), "patient_id": ["7", "", "7"]}
