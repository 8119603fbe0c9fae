import math
import shutil
import subprocess
import sys

import pandas as pd
import pytest

from afinn_features.drawn import draw_lesion, draw_skin
from afinn_torch.cli import main
from afinn_torch.screening import Screener, folder, screen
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
        (["--out", "out", "--model", "rules.json", "--patients", "any.csv"], "does not use the age"),
        (["--out", "out", "--masks", "photos/a"], "holds no mask"),
        (["--out", "out", "--model", "on_masks.json"], "pass --masks"),
        (["--out", "out", "--segmenter", "classical"], "trained on outlines from the learned-fast segmenter"),
    ],
)
def test_bad_options_are_refused_before_anything_is_written(tmp_path, capsys, options, message):
    one_rule(segmenter="masks").save("on_masks.json")
    assert main(["screen", "photos", *options]) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_a_killed_run_carries_on_and_does_again_only_what_has_changed(tmp_path, monkeypatch, capsys):
    command, seen, whole = ["screen", "photos", "--model", "rules.json", "--jobs", "1", "--out"], [], Screener.screen

    def watched(self, photo, **options):
        seen.append(options["image_id"])
        if len(seen) == 5:
            raise KeyboardInterrupt
        return whole(self, photo, **options)

    monkeypatch.setattr(Screener, "screen", watched)
    assert main([*command, "out"]) == 130
    assert not (tmp_path / "out/results.csv").exists()
    (tmp_path / "photos/=ほくろ.png").write_bytes(encoded(draw_lesion(5, size=(256, 192)).pixels))
    assert main([*command, "out"]) == 0
    assert seen == ["=ほくろ", "broken", "skin", "a/1", "b/1", "=ほくろ", "broken", "b/1"]
    assert "Resumed: 2 images" in capsys.readouterr().out
    assert main([*command, "unbroken"]) == 0
    assert files_in(tmp_path / "out") == files_in(tmp_path / "unbroken")


def files_in(out):
    return {
        path.relative_to(out).as_posix(): path.read_bytes() for path in out.rglob("*.*") if ".afinn" not in path.parts
    }


@pytest.mark.parametrize("keeps_record", [True, False])
def test_overwriting_leaves_only_this_run_s_pages_and_the_user_s_files(tmp_path, keeps_record):
    assert main(["screen", "photos", "--out", "out", "--model", "rules.json"]) == 0
    (tmp_path / "out/notes.html").write_text("mine")
    if not keeps_record:  # as release 0.1.0 left its folders
        shutil.rmtree(tmp_path / "out/.afinn")
    assert main(["screen", "photos/skin.png", "--out", "out", "--model", "rules.json", "--overwrite"]) == 0
    assert set(files_in(tmp_path / "out")) == {"notes.html", "results.csv", "skin.html"}


def test_ages_reach_the_rules_however_the_table_names_the_photos(tmp_path, capsys):
    one_rule("age", centre=70.0).save("by_age.json")
    (tmp_path / "ages.csv").write_text(
        "Image ID;Age\na/1.png;70\nb\\1;unknown\nskin;12,5\nabsent;30\n", encoding="utf-8"
    )
    assert main(["screen", "photos", "--out", "out", "--model", "by_age.json", "--patients", "ages.csv"]) == 0
    table = results()
    assert table["age"].dropna().to_dict() == {"a/1": 70, "skin": 12.5}
    assert table.loc["a/1", "risk"] == pytest.approx(1 / (1 + math.exp(-(2 - 1) / 1.5)))
    assert "1 row without a photo" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("image_id,born\nskin,1980\n", "no column called age"),
        ("image_id,age\nbroken,40\nskin,1980\n", "row 3: the age 1980"),
        ("image_id,age\nbroken,40\nskin,about 50\n", "about 50"),
        ("image_id,age\nskin,30\nskin.png,60\n", "several ages"),
        ("image_id,age\nother,30\n", "names one of the photos"),
    ],
)
def test_a_faulty_table_of_ages_is_refused(tmp_path, capsys, table, message):
    one_rule("age").save("by_age.json")
    (tmp_path / "ages.csv").write_text(table)
    assert main(["screen", "photos", "--out", "out", "--model", "by_age.json", "--patients", "ages.csv"]) == 2
    assert message in capsys.readouterr().err


def test_screening_and_serving_do_without_lightning():
    code = (
        "import sys, afinn_torch.web.server; from afinn_torch.cli import main;"
        "assert main(['screen', 'photos/a', '--out', 'out']) == 0; assert 'lightning' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", code], timeout=300).returncode == 0
