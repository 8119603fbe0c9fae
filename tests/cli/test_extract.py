import errno
import json
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from afinn_features.catalogue import FEATURE_SETS
from afinn_features.drawn import draw_lesion, draw_skin
from afinn_features.errors import InputError
from afinn_features.extraction import ExtractionSettings, measure_photo
from afinn_features.images import read_photo, write_mask
from afinn_features.tables import read_table
from afinn_torch.cli import main
from platforms import needs_posix

COUNT = 40
QUICK = ["--features", "paper", "--jobs", "1"]


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("drawn")
    (folder / "images").mkdir()
    for number in range(COUNT):
        lesion = draw_lesion(number, number % 3 == 0, size=(128, 96))
        Image.fromarray(lesion.pixels).save(folder / "images" / f"p{number:02}.png")
        write_mask(folder / "masks" / f"p{number:02}_segmentation.png", lesion.mask)
    return folder


@pytest.fixture(scope="module")
def expected(originals):
    assert extract(originals / "images", "--out", originals / "expected.parquet", *QUICK) == 0
    return read_table(originals / "expected.parquet")


@pytest.fixture
def few(originals, tmp_path):
    (tmp_path / "few").mkdir()
    for path in sorted((originals / "images").iterdir())[:3]:
        shutil.copy(path, tmp_path / "few")
    return tmp_path / "few"


def extract(*arguments):
    return main(["extract", *map(str, arguments)])


def command(*arguments):
    return [sys.executable, "-m", "afinn_torch.cli", "extract", *map(str, arguments)]


def finished_rows(table):
    journal = table.with_name(f".{table.name}.progress")
    return journal.read_bytes().count(b"]") if journal.exists() else 0


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def fill_the_disk_at_the_end(monkeypatch, *arguments):
    def no_space(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr("afinn_features.extraction.table.write_table", no_space)
        assert extract(*arguments) == 2


def test_the_table_holds_what_one_photo_measures(originals, expected):
    settings = ExtractionSettings.from_dict(expected.attrs["extraction"])
    assert settings == ExtractionSettings("paper", "classical")
    assert list(expected) == ["image_id", "status", *FEATURE_SETS["paper"]]
    features = measure_photo(read_photo(originals / "images" / "p07.png"), settings).features
    assert expected.iloc[7].to_dict() == {"image_id": "p07", "status": "ok", **features}


def test_bad_images_keep_their_rows_and_copies_share_a_group(few, tmp_path, capsys):
    (few / "half.png").write_bytes((few / "p00.png").read_bytes()[:3000])
    Image.fromarray(draw_skin(0)).save(few / "皮膚.JPG")
    Image.open(few / "p01.png").save(few / "z_copy.bmp")
    (tmp_path / "labels.csv").write_text("image_id,diagnosis\np00,melanoma\np01,nevus\nhalf,nevus\n")
    assert extract(few, "--labels", tmp_path / "labels.csv", "--out", tmp_path / "t.csv") == 0
    table = read_table(tmp_path / "t.csv").set_index("image_id")
    assert table.status["half"].startswith("unreadable image") and "truncated" in table.status["half"]
    assert table.status["皮膚"].startswith("no lesion found")
    assert table.loc[["half", "皮膚"], list(FEATURE_SETS["all"])].isna().all(axis=None)
    assert (table.diagnosis["p00"], table.duplicate_of["z_copy"]) == ("melanoma", "p01")
    assert "Measured 4 of 6 images" in capsys.readouterr().out


def test_given_masks_replace_the_segmenter(few, tmp_path):
    write_mask(tmp_path / "masks" / "p00_segmentation.png", np.ones((96, 128), bool))
    write_mask(tmp_path / "masks" / "p01_segmentation.png", np.zeros((96, 128), bool))
    assert extract(few, "--masks", tmp_path / "masks", "--out", tmp_path / "t.parquet", *QUICK) == 0
    table = read_table(tmp_path / "t.parquet")
    assert [status.partition(":")[0] for status in table.status] == ["ok", "no lesion found", "no mask"]
    assert table.tumour_red_max[0] > 180  # the whole picture, skin included
    assert "whole picture" in table.mask_note[0]
    assert table.attrs["extraction"]["segmenter"] == "masks"


def test_an_existing_table_is_kept(few, tmp_path, capsys):
    (tmp_path / "t.csv").write_text("mine")
    assert extract(few, "--out", tmp_path / "t.csv", *QUICK) == 2
    assert (tmp_path / "t.csv").read_text() == "mine"
    assert "--overwrite" in capsys.readouterr().err


@needs_posix
def test_a_killed_run_resumes_to_the_same_table(originals, expected, tmp_path, capsys):
    out = tmp_path / "out" / "t.parquet"
    images = shutil.copytree(originals / "images", tmp_path / "images")
    os.mkfifo(images / "z.png")  # reading it never ends, so the run cannot finish before the kill
    arguments = [images, "--out", out, "--features", "paper"]
    process = subprocess.Popen(command(*arguments, "--jobs", 2), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    wait_until(lambda: finished_rows(out) or process.poll() is not None)
    process.kill()
    process.communicate(timeout=60)  # the pipe closes only when the workers have ended too
    (images / "z.png").unlink()
    done = finished_rows(out)
    assert done > 0 and not out.exists()
    assert extract(*arguments, "--jobs", 1) == 0
    assert f"Resumed: {done} images" in capsys.readouterr().out
    pd.testing.assert_frame_equal(read_table(out), expected, check_exact=True)
    assert [path.name for path in out.parent.iterdir()] == ["t.parquet"]


@needs_posix
def test_a_full_disk_loses_nothing(originals, expected, tmp_path, capsys):
    import resource

    out = tmp_path / "t.parquet"
    out.write_text("the old table")
    arguments = [originals / "images", "--out", out, "--overwrite", *QUICK]
    failed = subprocess.run(
        command(*arguments),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000)),
        capture_output=True,
        text=True,
    )
    assert failed.returncode == 2 and "Traceback" not in failed.stderr
    assert out.read_text() == "the old table"
    assert extract(*arguments) == 0
    assert "Resumed" in capsys.readouterr().out
    pd.testing.assert_frame_equal(read_table(out), expected, check_exact=True)


@needs_posix
def test_resuming_notices_a_changed_image(few, expected, tmp_path, monkeypatch, capsys):
    for path in list(few.iterdir()):  # BMP files of one shape have one size
        Image.open(path).save(path.with_suffix(".bmp"))
        path.unlink()
    arguments = [few, "--out", tmp_path / "t.parquet", *QUICK]
    fill_the_disk_at_the_end(monkeypatch, *arguments)
    before = (few / "p00.bmp").stat()
    shutil.copyfile(few / "p02.bmp", few / "p00.bmp")
    os.utime(few / "p00.bmp", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert extract(*arguments) == 0
    assert "Resumed: 2 images" in capsys.readouterr().out
    assert read_table(tmp_path / "t.parquet").tumour_red_sd.tolist() == expected.tumour_red_sd[[2, 1, 2]].tolist()


def test_resuming_notices_changed_settings(few, originals, tmp_path, monkeypatch, capsys):
    arguments = [few, "--out", tmp_path / "t.parquet", *QUICK]
    fill_the_disk_at_the_end(monkeypatch, *arguments)
    assert extract(*arguments, "--masks", originals / "masks") == 0
    assert "Resumed" not in capsys.readouterr().out


@needs_posix
def test_a_dask_cluster_that_loses_a_worker_gives_the_same_table(originals, expected, tmp_path):
    distributed = pytest.importorskip("distributed")
    out = tmp_path / "t.parquet"
    cluster = distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    )
    with cluster:
        victim = cluster.workers[0].process.pid

        def kill_mid_run():
            wait_until(lambda: any(worker.processing for worker in list(cluster.scheduler.workers.values())))
            os.kill(victim, signal.SIGKILL)

        killer = threading.Thread(target=kill_mid_run)
        killer.start()
        address = cluster.scheduler_address
        assert extract(originals / "images", "--out", out, "--features", "paper", "--scheduler", address) == 0
        killer.join()
    pd.testing.assert_frame_equal(read_table(out), expected, check_exact=True)


def test_memory_grows_only_with_the_table(originals, expected, tmp_path):
    def peak(count):
        files = sorted((originals / "images").iterdir())[:count]
        tracemalloc.start()
        assert extract(*files, "--out", tmp_path / f"{count}.parquet", *QUICK) == 0
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    assert (peak(32) - peak(8)) / 24 < 40_000  # one decoded photo takes 147,456 bytes


def test_the_classical_path_imports_no_torch(few, tmp_path):
    code = "import sys; from afinn_torch.cli import main; main(sys.argv[1:]); print('torch' in sys.modules)"
    arguments = ["extract", few, "--out", tmp_path / "t.csv"]
    assert subprocess.check_output([sys.executable, "-c", code, *arguments], text=True).endswith("False\n")


def test_settings_from_elsewhere_are_refused():
    settings = ExtractionSettings("paper")
    with pytest.raises(InputError, match="version 0 of the features"):
        ExtractionSettings.from_dict({**settings.to_dict(), "version": 0})
    with pytest.raises(InputError, match="must hold"):
        ExtractionSettings.from_dict({"features": "paper"})
    with pytest.raises(InputError, match="SHA-256 abc"):
        replace(settings, segmenter="learned", weights_hash="abc").load_segmenter("classical")
    with pytest.raises(InputError, match="--masks"):
        replace(settings, segmenter="masks").load_segmenter()


def test_like_takes_a_models_settings(few, originals, expected, tmp_path, capsys):
    def model_with(extraction):
        otherwise = {"then": [0.0]}
        record = {
            "targets": ["y"],
            "link": "identity",
            "rules": [],
            "otherwise": otherwise,
            "inputs": [],
            "columns": ["x"],
        }
        (tmp_path / "rules.json").write_text(
            json.dumps({"format": "afinn-rules", "version": 1, **record, "extraction": extraction})
        )
        return tmp_path

    assert extract(few, "--like", model_with(expected.attrs["extraction"]), "--out", tmp_path / "t.parquet") == 0
    table = read_table(tmp_path / "t.parquet")
    pd.testing.assert_frame_equal(table, expected[:3])
    assert table.attrs["extraction"] == expected.attrs["extraction"]
    for extraction, options, advice in (
        (expected.attrs["extraction"], ["--masks", originals / "masks"], "drop --masks"),
        ({**expected.attrs["extraction"], "segmenter": "masks"}, [], "pass --masks"),
        (None, [], "records no extraction settings"),
    ):
        assert extract(few, "--like", model_with(extraction), "--out", tmp_path / "other.csv", *options) == 2
        assert advice in capsys.readouterr().err
