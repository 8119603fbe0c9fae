import pandas as pd

from afinn_torch import RuleBase
from afinn_torch.cli import main


def test_the_demo_goes_from_a_real_table_to_a_screened_drawing(tmp_path, capsys):
    assert main(["demo", "--out", str(tmp_path)]) == 0
    assert "DRAWN" in capsys.readouterr().out
    assert RuleBase.load(tmp_path / "breast-cancer").positive == "malignant"
    assert pd.read_csv(tmp_path / "drawn/screening/results.csv").decision.tolist() == ["suspicious"]


def test_the_demo_never_replaces_a_folder_of_the_users(tmp_path):
    (tmp_path / "drawn").mkdir()
    (tmp_path / "drawn/mine.txt").write_text("kept")
    assert main(["demo", "--out", str(tmp_path), "--overwrite"]) == 2
    assert (tmp_path / "drawn/mine.txt").read_text() == "kept"
