from pathlib import Path

import onnx
import pandas as pd
import pytest

from afinn_features.tables import write_table
from afinn_torch import RuleBase
from afinn_torch.cli import main
from hand_rules import hearts, lesions


@pytest.fixture
def afinn(tmp_path, monkeypatch, capsys):
    """Runs a command beside a rules.json and a t.csv, and gives its exit code and all that it printed."""
    monkeypatch.chdir(tmp_path)
    lesions().save("rules.json")
    Path("t.csv").write_text(
        "image_id;status;site;tone;size\n007;ok;ARM;10;7,5\n008;no lesion found;;;\n009;ok;back;10;13\n"
    )
    return lambda command: (main(command.split()), "".join(capsys.readouterr()))


def test_explain_finds_the_row_by_its_id(afinn):
    code, printed = afinn("explain . t.csv --row 007 --out pages/007.html")
    expected = lesions().explain(pd.DataFrame({"size": 7.5, "tone": 10, "site": "arm"}, index=["007"]))[0]
    assert (code, printed) == (0, f"{expected}\n\nWrote pages/007.html\n")
    assert Path("pages/007.html").read_text(encoding="utf-8") == expected.to_html()


def test_explain_takes_ids_from_a_named_column(afinn):
    assert afinn("explain . t.csv --id site --row back")[1].startswith("Case back: melanoma")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("explain . t.csv --row 008", "could not be measured (no lesion found)"),
        ("explain . t.csv --row 7", "no row has image_id '7'"),
        ("explain . t.csv --row 007 --out t.csv --overwrite", "ends in .html"),
        ("explain nowhere t.csv --row 007", "does not exist"),
        ("rules . --format onnx", "name a file with --out"),
        ("rules . --out rules.xlsx", "give --format"),
        ("rules . --format csv --out t.csv", "already exists"),
        ("rules . --format csv --out rules.json --overwrite", "is an input"),
        ("predict . t.csv --out ./t.csv --overwrite", "is an input"),
        ("predict . t.csv#Visits --out t.csv --overwrite", "is an input"),
        ("rules . --format csv --out .", "is a folder"),
    ],
)
def test_bad_requests_get_a_reason_and_write_nothing(afinn, command, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    code, printed = afinn(command)
    assert code == 2 and message in printed
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_explain_refuses_a_table_from_other_extraction_settings(afinn):
    RuleBase(lesions().model.changed(extraction={"working_size": 512})).save("rules.json")
    table = pd.DataFrame({"size": [7.5], "tone": 10, "site": "arm"})
    table.attrs["extraction"] = {"working_size": 256}
    write_table(table, "t.parquet")
    code, printed = afinn("explain . t.parquet --row 1")
    assert code == 2 and "512" in printed


def test_rules_prints_sentences_and_how_to_read_them(afinn):
    sentences, legend = afinn("rules rules.json")[1].split("\n\n")
    assert sentences == str(lesions())
    assert "log-odds of melanoma" in legend and "30%" in legend and legend.count("\n") == 1


def test_the_table_format_has_each_centre_under_its_input(afinn):
    lines = [line.split() for line in afinn("rules . --format table")[1].splitlines()]
    assert lines[:2] == [["rule", "size", "tone", "site", "score:", "melanoma"], ["1", "13", "10", "-", "4.00"]]


@pytest.mark.parametrize(
    ("name", "suffix"), [("csv", "CSV"), ("markdown", "md"), ("latex", "tex"), ("html", "html"), ("fll", "fll")]
)
def test_a_format_is_printed_or_follows_from_the_file_name(afinn, name, suffix):
    expected = getattr(lesions(), f"to_{name}")()
    assert afinn(f"rules . --format {name}") == (0, expected)
    assert afinn(f"rules . --out out.{suffix}")[0] == 0
    assert Path(f"out.{suffix}").read_text(encoding="utf-8") == expected


def test_onnx_is_written_and_its_input_described(afinn):
    assert "float32 matrix of the 4 training columns" in afinn("rules . --out r.onnx")[1]
    assert [port.name for port in onnx.load("r.onnx").graph.output] == ["probabilities", "fitness"]


def test_the_page_of_added_rules_is_written_as_it_is_printed(afinn):
    hearts().save("rules.json")
    assert afinn("rules . --out page.txt")[0] == 0
    assert afinn("rules .")[1] == Path("page.txt").read_text(encoding="utf-8") == f"{hearts()}\n"
    assert afinn("rules . --format table")[1].splitlines()[6].split() == ["base", *"-----", "-2.00"]


def test_predict_and_explain_give_a_row_the_same_cautions(afinn):
    hearts().save("rules.json")
    rows = [
        "70,150,1,mild,arm",
        ",,,,",
        ",150,1,mild,arm",
        "70000,150,1,mild,leg",
        "70,0.15,1,mild,arm",
        "70,,1,mild,arm",
    ]
    Path("t.csv").write_text("\n".join(["age,pulse,vessels,pain,site", *rows, ""]))
    code, printed = afinn("predict . t.csv --out p.csv")
    assert code == 0 and "4 rows outside the training data" in printed
    notes = pd.read_csv("p.csv").note.fillna("").tolist()
    assert [bool(note) for note in notes] == [False, True, True, True, True, False]
    for row, note in enumerate(notes, 1):
        cautions = [line.lower() for line in afinn(f"explain . t.csv --row {row}")[1].splitlines() if line[:1] == "!"]
        assert bool(cautions) == bool(note) and all(phrase in " ".join(cautions) for phrase in note.split("; "))
