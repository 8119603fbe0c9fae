"""The shipped segmenter on drawn and real lesions, and its weights file."""

import hashlib
import subprocess
import sys

import numpy as np
import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file

from afinn_features.drawn import draw_lesion, draw_skin
from afinn_features.errors import InputError
from afinn_features.extraction import ExtractionSettings
from afinn_features.images import Photo, read_mask, read_photo, resize_mask
from afinn_features.segmentation import NoLesionError, load_segmenter
from afinn_features.segmentation.learned import LearnedSegmenter
from afinn_features.segmentation.learned.network import LesionNetwork, fold_batch_norms
from afinn_features.segmentation.learned.recipe import SegmenterRecipe
from afinn_features.segmentation.learned.weights import SHIPPED, SHIPPED_LONGER, read_weights, write_weights
from afinn_features.segmentation.metrics import agreement


@pytest.fixture(scope="module", params=["learned", "learned-fast"])
def segmenter(request):
    return load_segmenter(request.param)


def outlined(segmenter, pixels):
    return segmenter.outline([Photo.from_array(np.ascontiguousarray(pixels))])[0]


def jaccard(mask, truth):
    return agreement(mask, resize_mask(np.ascontiguousarray(truth), mask.shape[::-1])).jaccard


def with_spot(contrast, radius, column=256, fade=6):
    """Skin with a round brown spot, and the spot's mask."""
    rows, columns = np.ogrid[:384, :512]
    distance = np.hypot(rows - 192, columns - column)
    opacity = contrast * np.clip((radius - distance) / fade + 0.5, 0, 1)[..., None]
    return (draw_skin(0) * (1 - opacity) + np.array([90, 50, 30]) * opacity).astype(np.uint8), distance <= radius


@pytest.mark.parametrize("size", [(512, 384), (300, 300), (450, 800), (128, 96), (900, 400)])
def test_drawn_lesions_are_found_at_any_size_and_aspect(segmenter, size):
    lesion = draw_lesion(1, melanoma=True, size=size)
    outline = outlined(segmenter, lesion.pixels)
    assert jaccard(outline.mask, lesion.mask) > 0.75
    assert not outline.unsure


@pytest.mark.parametrize(("flip", "turns"), [(True, 0), (False, 1), (False, 2), (True, 3)])
def test_a_flip_or_quarter_turn_moves_the_outline_with_it(segmenter, flip, turns):
    def moved(picture):
        return np.rot90(picture[:, ::-1] if flip else picture, turns)

    pixels, _ = with_spot(0.6, 35, column=130)  # small and off centre, so the close-up takes part
    upright, other = outlined(segmenter, pixels), outlined(segmenter, moved(pixels))
    assert jaccard(other.mask, moved(upright.mask)) > 0.995  # rounding may move a pixel or two
    assert other.confidence == pytest.approx(upright.confidence, abs=0.01)


def test_the_fast_segmenter_shows_the_network_the_same_pictures_of_any_flipped_or_turned_photo(monkeypatch):
    fast, shown = load_segmenter("learned-fast"), []
    logits = fast._logits
    monkeypatch.setattr(fast, "_logits", lambda squares: shown.append(squares.sum(0)) or logits(squares))
    pixels = draw_lesion(4, melanoma=True, size=(256, 192)).pixels
    firsts = []
    for turns in range(8):
        shown.clear()
        outlined(fast, np.rot90(pixels[:, ::-1] if turns > 3 else pixels, turns))
        firsts.append(shown[0])
    assert all(torch.allclose(first, firsts[0], atol=1e-5) for first in firsts)


def test_a_stored_model_still_gets_the_outlines_that_it_was_trained_on(segmenter):
    area = outlined(segmenter, draw_lesion(4, melanoma=True).pixels).mask.sum()
    assert area == pytest.approx({"learned": 7166, "learned-fast": 7199}[segmenter.method], rel=0.005)  # bfloat16


def test_folding_the_batch_norms_changes_no_answer():
    network, pictures = read_weights(SHIPPED).network, torch.rand(2, 3, 64, 64, generator=torch.manual_seed(0))
    before = network(pictures)
    fold_batch_norms(network)
    assert not any(isinstance(module, torch.nn.BatchNorm2d) for module in network.modules())
    assert torch.allclose(network(pictures), before, atol=1e-3)


def test_settings_keep_the_way_that_the_weights_were_run(segmenter):
    settings = ExtractionSettings.from_dict(ExtractionSettings.of("clinical", segmenter).to_dict())
    assert type(settings.load_segmenter()) is type(segmenter)
    (other,) = {"learned", "learned-fast"} - {settings.segmenter}
    with pytest.raises(InputError, match=f"from the {settings.segmenter} segmenter"):
        settings.load_segmenter(other)


def test_an_outline_does_not_depend_on_its_batch(segmenter):
    photos = [Photo.from_array(pixels) for pixels in (draw_lesion(2).pixels, draw_skin(0), draw_lesion(3).pixels)]
    _, refusal, last = segmenter.outline(photos)
    assert isinstance(refusal, NoLesionError)
    assert np.array_equal(last.mask, segmenter.outline(photos[2:])[0].mask)


def test_blank_noise_and_plain_skin_are_refused(segmenter):
    noise = np.random.default_rng(0).integers(0, 256, (192, 256, 3), dtype=np.uint8)
    ringed = draw_skin(5) * with_spot(0, 230)[1][..., None]
    blanks = [np.full_like(noise, level) for level in (0, 128, 255)]
    for pixels in [*blanks, noise, ringed, *map(draw_skin, range(3))]:
        assert isinstance(outlined(segmenter, pixels), NoLesionError)


def test_a_lesion_cut_off_by_the_edge_is_outlined_and_flagged(segmenter):
    pixels, truth = with_spot(0.8, 130, column=50)
    outline = outlined(segmenter, pixels)
    assert outline.cut_off
    assert jaccard(outline.mask, truth) > 0.8
    assert not outlined(segmenter, with_spot(0.8, 130)[0]).cut_off


def test_a_lesion_that_fades_out_is_less_certain_than_a_sharp_one(segmenter):
    fading, sharp = (outlined(segmenter, with_spot(0.6, 80, fade=fade)[0]) for fade in (100, 6))
    assert fading.confidence < sharp.confidence <= 1


def test_full_size_originals(segmenter, data_dir):
    scores = []
    for path in sorted((data_dir / "full-size/images").iterdir())[:4]:
        photo = read_photo(path)
        truth = read_mask(data_dir / f"full-size/masks/{path.stem}_segmentation.png", photo)
        scores.append(jaccard(segmenter.outline([photo])[0].mask, truth))
    assert np.mean(scores) > 0.7


def test_outlining_imports_neither_lightning_nor_the_hub():
    script = (
        "import sys; from afinn_features.segmentation import load_segmenter; load_segmenter('learned');"
        "sys.exit(bool({'lightning', 'huggingface_hub'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_shipped_weights_are_small_and_made_as_the_manual_says(segmenter):
    file, recipe = {
        "learned": (SHIPPED, SegmenterRecipe()),
        "learned-fast": (SHIPPED_LONGER, SegmenterRecipe(epochs=130, seed=1)),
    }[segmenter.method]
    assert file.stat().st_size <= 6_000_000
    assert read_weights(file).recipe == recipe
    assert segmenter.weights_hash == hashlib.sha256(file.read_bytes()).hexdigest()


def test_weights_survive_the_file_to_half_precision(tmp_path):
    network, recipe = LesionNetwork(), SegmenterRecipe("erosion", size=64)
    write_weights(tmp_path / "weights", network, recipe)
    state = torch.random.get_rng_state()
    weights = read_weights(tmp_path / "weights")
    assert torch.equal(state, torch.random.get_rng_state())
    assert weights.recipe == recipe
    torch.testing.assert_close(weights.network.state_dict(), network.state_dict(), rtol=1e-3, atol=1e-7)


@pytest.mark.parametrize(
    ("metadata", "tensors", "message"),
    [
        ({"format": "pt"}, {}, "not a weights file"),
        ({"format_version": "2"}, {}, "format version 2"),
        ({"recipe": '{"size": 100000}'}, {}, "damaged"),
        ({"recipe": '{"size": 64.0}'}, {}, "damaged"),
        ({"recipe": "["}, {}, "damaged"),
        ({}, {"context.bias": torch.zeros(3)}, "do not fit"),
        ({}, {"context.bias": torch.full((96,), torch.nan)}, "not finite"),
    ],
)
def test_an_altered_file_is_refused(tmp_path, metadata, tensors, message):
    with safe_open(SHIPPED, "pt") as file:
        save_file(load_file(SHIPPED) | tensors, tmp_path / "weights", file.metadata() | metadata)
    with pytest.raises(InputError, match=message):
        LearnedSegmenter(tmp_path / "weights")


def test_empty_truncated_and_pickled_files_are_refused(tmp_path):
    (tmp_path / "empty").touch()
    (tmp_path / "half").write_bytes(SHIPPED.read_bytes()[:3_000_000])
    torch.save({"weights": torch.ones(2)}, tmp_path / "pickle")
    for path in tmp_path.iterdir():
        with pytest.raises(InputError, match="not a weights file"):
            LearnedSegmenter(path)
