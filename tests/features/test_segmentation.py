import csv

import cv2
import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial.distance import cdist

from afinn_features.drawn import draw_lesion, draw_skin
from afinn_features.errors import InputError
from afinn_features.images import Photo, read_mask, read_photo
from afinn_features.segmentation import NoLesionError, Outline, load_segmenter
from afinn_features.segmentation.metrics import agreement, summarise
from shapes import COLUMNS, ROWS, SKIN, ellipse, jaccard, painted

pytestmark = pytest.mark.filterwarnings("error")
RADIUS_SQUARED = ((COLUMNS - 128) ** 2 + (ROWS - 96) ** 2) / 160**2


def outline_of(pixels):
    return load_segmenter("classical").outline([Photo.from_array(np.ascontiguousarray(pixels))])[0]


def lit(light):
    return (np.array(SKIN) * light[..., None]).astype(np.uint8)


def noise(*shape):
    return np.random.default_rng(0).integers(0, 256, (*shape, 3), dtype=np.uint8)


@pytest.mark.parametrize("seed", range(6))
def test_drawn_lesions_are_outlined_with_confidence(seed):
    lesion = draw_lesion(seed, melanoma=seed % 2 == 1, size=(256, 192))
    outline = outline_of(lesion.pixels)
    assert jaccard(outline.mask, lesion.mask) > 0.88
    assert not outline.unsure
    assert not outline.cut_off


def add_hair(pixels):
    for x in range(0, 256, 30):
        cv2.line(pixels, (x, 0), (x + 60, 191), (30, 20, 15), 2)
    cv2.line(pixels, (0, 130), (255, 70), (30, 20, 15), 2)


def add_ruler(pixels):
    cv2.line(pixels, (60, 165), (200, 165), (40, 40, 40), 1)
    for x in range(60, 201, 10):
        cv2.line(pixels, (x, 165), (x, 157), (40, 40, 40), 1)


ARTIFACTS = {
    "hair": add_hair,
    "ruler": add_ruler,
    "frame": lambda pixels: np.copyto(pixels, 4, where=~ellipse(92)[..., None]),
    "white margins": lambda pixels: np.copyto(pixels, 255, where=(np.abs(COLUMNS - 128) > 90)[..., None]),
    "vignette": lambda pixels: np.multiply(pixels, 1 - 0.5 * RADIUS_SQUARED[..., None], out=pixels, casting="unsafe"),
    "blue sticker": lambda pixels: cv2.circle(pixels, (250, 96), 65, (20, 120, 200), -1),
    "orange sticker": lambda pixels: cv2.circle(pixels, (0, 96), 65, (245, 140, 20), -1),
    "ink": lambda pixels: cv2.circle(pixels, (195, 70), 16, (110, 60, 140), -1),
    "bubbles": lambda pixels: [cv2.circle(pixels, (x, 90), 6, (250, 250, 250), 1) for x in (70, 95, 130, 165)],
}


@pytest.mark.parametrize("artifact", ARTIFACTS)
def test_artifacts_do_not_move_the_outline(artifact):
    truth = ellipse(45, 35)
    pixels = painted(truth)
    ARTIFACTS[artifact](pixels)
    assert jaccard(outline_of(pixels).mask, truth) > 0.9


@pytest.mark.parametrize(
    ("truth", "colour", "skin", "cut_off"),
    [
        (ellipse(40), (205, 162, 135), SKIN, False),
        (ellipse(40), (45, 30, 25), (105, 70, 50), False),
        (ellipse(40), (0, 0, 0), (255, 255, 255), False),
        (ellipse(40), (70, 90, 130), SKIN, False),
        (ellipse(25, x=45, y=45), (120, 80, 60), SKIN, False),
        (ellipse(55, x=15), (120, 80, 60), SKIN, True),
        (ellipse(115), (120, 80, 60), SKIN, True),
    ],
    ids=["faint", "dark skin", "black on white", "blue", "off centre", "at the edge", "filling the view"],
)
def test_hard_lesions_are_outlined_and_flagged_if_cut_off(truth, colour, skin, cut_off):
    outline = outline_of(painted(truth, colour, skin))
    assert jaccard(outline.mask, truth) > 0.88
    assert outline.cut_off == cut_off


def test_a_black_lesion_that_touches_the_frame_is_not_part_of_it():
    truth = ellipse(45, x=180) & ellipse(92)
    pixels = painted(truth, (35, 25, 25))
    pixels[~ellipse(92)] = 3
    outline = outline_of(pixels)
    assert jaccard(outline.mask, truth) > 0.75
    assert outline.cut_off


NOTHING = {
    "black": np.zeros((192, 256, 3), np.uint8),
    "white": np.full((192, 256, 3), 255, np.uint8),
    "flat skin": lit(np.ones((192, 256))),
    "drawn skin": draw_skin(0),
    "vignetted skin": lit(1 - 0.6 * RADIUS_SQUARED),
    "side-lit skin": lit(0.4 + 0.6 * COLUMNS / 256),
    "framed skin": lit((1 - 0.6 * RADIUS_SQUARED) * (RADIUS_SQUARED < 0.5)),
    "noise": noise(192, 256),
    "coarse noise": noise(64, 64),
    "fine noise": noise(900, 1200),
}


@pytest.mark.parametrize("name", NOTHING)
def test_a_picture_without_a_lesion_is_refused(name):
    refusal = outline_of(NOTHING[name])
    assert isinstance(refusal, NoLesionError)
    assert str(refusal).startswith("no lesion found: ")


@pytest.mark.parametrize("seed", range(12))
def test_any_picture_gets_an_outline_or_a_refusal(seed):
    random = np.random.default_rng(seed)
    blocks = random.choice([0, 128, 255], (*random.integers(1, 6, 2), 3)).astype(np.uint8)
    size = [(256, 32), (32, 256), (200, 200)][seed % 3]
    outline = outline_of(cv2.resize(blocks, size, interpolation=seed % 2))
    assert isinstance(outline, NoLesionError) or (outline.mask.any() and 0 <= outline.confidence <= 1)


def test_an_unknown_segmenter_is_named():
    with pytest.raises(InputError, match="no file clasical"):
        load_segmenter("clasical")


def test_real_lesions_are_outlined_and_confidence_tracks_quality(data_dir):
    folder = data_dir / "isic2017"
    with (folder / "labels.csv").open() as file:
        ids = [row["image_id"] for row in csv.DictReader(file) if row["split"] != "test"][::20]
    photos = [read_photo(folder / "images" / f"{name}.jpg") for name in ids]
    scores = [
        (jaccard(outline.mask, read_mask(folder / "masks" / f"{name}_segmentation.png")), outline.confidence)
        if isinstance(outline, Outline)
        else (0, 0)
        for name, outline in zip(ids, load_segmenter().outline(photos), strict=True)
    ]
    assert np.mean(scores, axis=0)[0] > 0.76
    assert np.corrcoef(np.transpose(scores))[0, 1] > 0.5


def test_agreement_matches_brute_force():
    predicted, truth = ellipse(40, 25, angle=0.4), ellipse(50, x=110)
    found = agreement(predicted, truth)
    shared = (predicted & truth).sum()
    assert (found.precision, found.recall) == (shared / predicted.sum(), shared / truth.sum())
    assert (found.jaccard, found.dice) == pytest.approx((jaccard(predicted, truth), 2 / (1 + 1 / found.jaccard)))
    distances = cdist(*(np.argwhere(mask & ~ndimage.binary_erosion(mask)) for mask in (predicted, truth)))
    directed = distances.min(axis=0), distances.min(axis=1)
    assert found.hausdorff == pytest.approx(max(each.max() for each in directed), abs=1e-3)
    assert found.hd95 == pytest.approx(max(np.percentile(each, 95) for each in directed), abs=1e-3)


def test_empty_predictions_make_the_mean_worse_and_are_counted():
    poor, empty = agreement(ellipse(5, x=20), ellipse(40)), agreement(np.zeros((192, 256), bool), ellipse(40))
    summary = summarise([poor] * 7 + [empty] * 3)
    assert summary.mean.hd95 > poor.hd95
    assert (summary.images, summary.empty, summary.failures) == (10, 3, 10)
