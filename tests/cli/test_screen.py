import subprocess
import sys

import pandas as pd
import pytest

from afinn_features.drawn import draw_lesion, draw_skin
from afinn_torch.cli import main
from afinn_torch.screening import folder, screen
from screening_models import encoded, one_rule, risk_of_size

LESION = draw_lesion(1, size=(256, 192))


@pytest.fixture(autouse=True)
def clinic(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {
        "photos/a/1.png": encoded(LESION.pixels),
        "photos/b/1.png": encoded(draw_lesion(2, melanoma=True, size=(256, 192)).pixels),
        "photos/=ほくろ.png": encoded(LESION.pixels),
        "photos/broken.jpg": b"\xff\xd8 half a file",
        "photos/skin.png": encoded(draw_skin(0)),
        "masks/=ほくろ_mask.png": encoded(LESION.mask),
    }
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content)
    one_rule().save("rules.json")


def results():
    return pd.read_csv("out/results.csv", index_col="image_id")


def test_every_photo_keeps_its_row_and_gets_a_page(tmp_path, capsys):
    assert main(["screen", "photos", "--out", "out"]) == 0
    table = results()
    assert list(table.columns[:3]) == ["status", "risk", "decision"]
    assert table.loc["a/1", "risk"] == pytest.approx(screen("photos/a/1.png").risk)
    assert table.loc[["broken", "skin"], "risk"].isna().all()
    assert set(table.loc[["broken", "skin"], "decision"]) == {"cannot assess"}
    for name, decision in table["decision"].items():
        page = tmp_path / "out" / f"{name.removeprefix(chr(39))}.html"  # a spreadsheet must not run "=..."
        assert f"<h1>{decision.capitalize()}</h1>" in page.read_text(encoding="utf-8")
    assert "'=ほくろ" in table.index
    assert "Assessed 3 of 5 images." in capsys.readouterr().out


def test_a_mask_replaces_the_outline_where_there_is_one(capsys):
    assert main(["screen", "photos", "--out", "out", "--model", "rules.json", "--masks", "masks"]) == 0
    table = results()
    assert table.loc["'=ほくろ", "risk"] == pytest.approx(risk_of_size(LESION.mask), abs=1e-3)
    assert list(table.loc[["'=ほくろ", "a/1"], "outline"]) == ["given", "automatic"]
    assert "2 without a mask" in capsys.readouterr().out


def test_workers_give_the_same_results(monkeypatch):
    monkeypatch.setattr(folder, "_BATCH_SIZE", 3)
    command = ["screen", "photos", "--out", "out", "--model", "rules.json", "--overwrite", "--jobs"]
    assert main([*command, "1"]) == 0
    alone = results()
    assert main([*command, "2"]) == 0
    pd.testing.assert_frame_equal(results(), alone)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--out", "masks"], "already exists"),
        (["--out", "rules.json", "--overwrite"], "is a file"),
        (["--out", "out", "--model", "none.json"], "does not exist"),
        (["--out", "out", "--masks", "photos/a"], "holds no mask"),
        (["--out", "out", "--model", "on_masks.json"], "pass --masks"),
        (["--out", "out", "--segmenter", "classical"], "trained on outlines from the learned segmenter"),
    ],
)
def test_bad_options_are_refused_before_anything_is_written(tmp_path, capsys, options, message):
    one_rule(segmenter="masks").save("on_masks.json")
    assert main(["screen", "photos", *options]) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_screening_and_serving_do_without_lightning():
    code = (
        "import sys, afinn_torch.web.server; from afinn_torch.cli import main;"
        "assert main(['screen', 'photos/a', '--out', 'out']) == 0; assert 'lightning' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", code], timeout=300).returncode == 0
