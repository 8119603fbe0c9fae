"""afinn train-segmenter, from folders to a weights file that outlines."""

import pandas as pd
import pytest
import torch

from afinn_features.drawn import write_drawn_lesions
from afinn_features.images import read_mask, read_photo
from afinn_features.segmentation import load_segmenter
from afinn_features.segmentation.learned.weights import read_weights
from afinn_features.segmentation.metrics import agreement
from afinn_torch.cli import main


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("drawn")
    write_drawn_lesions(folder, 6)
    return folder


def train(folder, out, *options):
    quick = ["--start", "learned", "--epochs", "2", "--size", "96", "--learning-rate", "1e-4", "--accelerator", "cpu"]
    paths = [str(folder / "images"), "--masks", str(folder / "masks"), "--out", str(out)]
    return main(["train-segmenter", *paths, *quick, *options])


@pytest.mark.filterwarnings("error::UserWarning")
def test_fine_tuned_weights_outline_and_can_be_repeated(folder, tmp_path, capsys):
    out = tmp_path / "new/own.safetensors"
    assert train(folder, out, "--hold-out", "0.34", "--loss", "erosion") == 0
    assert "Training on 4 photos, with 2 held out" in capsys.readouterr().out

    logs = tmp_path / "new/own-logs/version_0"
    assert pd.read_csv(logs / "metrics.csv")["held_out/jaccard"].count() == 2
    assert list(logs.glob("events.out.tfevents.*"))
    name = (logs / "held-out.txt").read_text().split()[0]
    photo = read_photo(next(folder.glob(f"images/{name}.*")))
    truth = read_mask(next(folder.glob(f"masks/{name}_*")), photo)
    assert agreement(load_segmenter(out).outline([photo])[0].mask, truth).jaccard > 0.5

    first = read_weights(out)
    assert (first.recipe.loss, first.recipe.size) == ("erosion", 96)
    assert train(folder, out, "--hold-out", "0.34", "--loss", "erosion", "--overwrite") == 0
    torch.testing.assert_close(read_weights(out).network.state_dict(), first.network.state_dict(), rtol=0, atol=0)


def test_an_existing_file_is_kept(folder, tmp_path, capsys):
    (tmp_path / "weights").write_text("mine")
    assert train(folder, tmp_path / "weights") == 2
    assert "--overwrite" in capsys.readouterr().err
    assert (tmp_path / "weights").read_text() == "mine"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--size", "100"], "multiple of 16"),
        (["--epochs", "0"], "at least 1"),
        (["--learning-rate", "nan"], "learning rate"),
        (["--hold-out", "1"], "from 0 to 0.5"),
        (["--masks", "."], "no mask in"),
        (["--out", ".", "--overwrite"], "is a folder"),
        (["--start", "absent"], "absent"),
    ],
)
def test_bad_options_are_named_and_write_nothing(folder, tmp_path, monkeypatch, capsys, options, message):
    monkeypatch.chdir(tmp_path)
    assert train(folder, "weights", *options) == 2
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
