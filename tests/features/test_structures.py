"""Dermoscopic structures and unevenness: each on a drawing that shows it, beside one that only resembles it."""

import io
import json
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from afinn_features.catalogue import CATALOGUE, FEATURE_SETS, directions
from afinn_features.catalogue.structures import STRUCTURE_FEATURES
from afinn_features.images import read_photo
from afinn_features.measures import Lesion, measure
from afinn_features.measures.clinical import FINDERS, draw_feature, measure_group
from painting import (
    ANGLE,
    BLACK,
    BLUE,
    BROWN,
    DISC,
    RED,
    SKIN,
    TAN,
    WHITE,
    R,
    X,
    Y,
    disc,
    faded,
    features,
    lesion_of,
    painted,
    spots,
)


def mesh(pitch):
    """Wavy, because long straight lines are taken for hair."""
    x, y = pitch * X + 2 * np.sin(pitch * Y / 2.3), pitch * Y + 2 * np.sin(pitch * X / 2.7)
    return DISC & (sum(np.cos(x * np.cos(turn) + y * np.sin(turn)) for turn in np.arange(3) * np.pi / 3) < 0)


PINK, BLOOD, NAVY, SLATE, CHALK = (215, 150, 150), (150, 35, 40), (30, 30, 45), (120, 115, 125), (245, 225, 210)
TANNED, PINKISH = (faded(6), TAN), (faded(6), PINK)
MESH = mesh(0.8), (160, 110, 78)
DOTS = spots(2.2, 14) & (R < 52)
SPOKES = (abs(np.sin(6 * ANGLE)) * R / 6 < 1.5) & (R > 40) & DISC
DASHES = (abs(Y % 16 - 8) < 1) & (X % 24 < 14) & (R < 50)
PATCHES = spots(8, 24) & DISC
LEFT = X < 0
EVERYTHING = [
    (0.4 * (spots(12, 36) & ~DISC), TAN),
    TANNED,
    (MESH[0] & LEFT & (Y < 0), MESH[1]),
    (SPOKES & LEFT & (Y > 0), BROWN),
    (disc(-15, 20, 20), BROWN),
    (disc(-15, 20, 9), WHITE),
    (disc(28, -12, 30), PINK),
    (disc(28, -12, 26) & DASHES & (Y < -12), RED),
    (disc(28, -12, 26) & DOTS & (X > 40), CHALK),
    (disc(20, -2, 7), BLOOD),
    (disc(22, 35, 16), BLUE),
    (disc(22, 35, 14) & DASHES, (165, 160, 170)),
    (disc(-5, -40, 9), NAVY),
]


def value(name, *layers):
    return measure(lesion_of(painted(*layers)), [name])[name]


def test_a_plain_brown_mole_shows_no_structure():
    found = features(TANNED, (1 - R / 60, BROWN))
    shares = [feature.name for feature in STRUCTURE_FEATURES if feature.unit == "%"]
    assert [name for name in shares if found[name] > 0.5] == ["unpigmented_area"]  # its fading edge
    assert found["unpigmented_area"] < 10


@pytest.mark.parametrize(
    ("name", "ground", "colour", "radius"),
    [
        ("blue_white_area", TAN, BLUE, 30),
        ("blue_black_area", TAN, NAVY, 30),
        ("scar_area", BROWN, WHITE, 24),
        ("pink_area", TAN, PINK, 30),
        ("pearly_area", TAN, WHITE, 30),
        ("unpigmented_area", TAN, SKIN, 30),
        ("ovoid_nest_area", PINK, BLUE, 12),
        ("ulcer_area", PINK, BLOOD, 12),
    ],
)
def test_a_patch_is_measured_at_its_share_of_the_area(name, ground, colour, radius):
    found = value(name, (DISC, ground), (disc(10, 0, radius), colour))
    assert 60 * np.sqrt(found / 100) == pytest.approx(radius, abs=3.5)  # blur moves the patch's edge


@pytest.mark.parametrize(
    ("name", "shown", "decoy"),
    [
        ("blue_white_area", [TANNED, (R < 25, BLUE)], [TANNED, (R < 25, BROWN)]),
        ("blue_black_area", [TANNED, (R < 25, NAVY)], [TANNED, (R < 25, (75, 42, 22))]),
        ("scar_area", [(DISC, BROWN), (R < 24, WHITE)], [(DISC, WHITE)]),
        ("ovoid_nest_area", [PINKISH, (R < 12, BLUE)], [(DISC, BROWN), (R < 12, BLACK)]),
        ("ulcer_area", [PINKISH, (R < 12, BLOOD)], [PINKISH, (R < 12, BROWN)]),
        ("network_cover", [TANNED, MESH], [TANNED, (DOTS, BROWN)]),
        ("globule_cover", [TANNED, (DOTS, BROWN)], [TANNED, MESH]),
        ("globule_cover", [TANNED, (DOTS, BROWN)], [PINKISH, (DOTS, RED)]),
        ("grey_dot_cover", [(faded(6), (190, 170, 165)), (DOTS, SLATE)], [TANNED, (DOTS, BROWN)]),
        ("streak_cover", [TANNED, (SPOKES, BROWN)], [TANNED, (abs(R - 52) < 1.5, BROWN)]),
        ("vessel_cover", [PINKISH, (DASHES, RED)], [TANNED, (DASHES, BROWN)]),
        ("vessel_cover", [PINKISH, (DASHES, RED)], [PINKISH, (R < 35, RED)]),
        ("shiny_line_cover", [(faded(6), SLATE), (DASHES, (165, 160, 170))], [(faded(6), BROWN), (DASHES, TAN)]),
        ("scale_cover", [PINKISH, (DOTS, CHALK)], [PINKISH, (R < 35, CHALK)]),
        ("network_asymmetry", [TANNED, (MESH[0] & LEFT, MESH[1])], [TANNED, MESH]),
        ("globule_asymmetry", [TANNED, (DOTS & LEFT, BROWN)], [TANNED, (DOTS, BROWN)]),
        ("streak_asymmetry", [TANNED, (SPOKES & LEFT, BROWN)], [TANNED, (SPOKES, BROWN)]),
        ("redness_patchiness", [TANNED, (PATCHES, RED)], [TANNED, (R < 35, RED)]),
        ("rim_redness_patchiness", [TANNED, (PATCHES & (R > 40), RED)], [TANNED, (PATCHES & (R < 28), RED)]),
        ("redness_asymmetry", [TANNED, (disc(25, 15, 18) | disc(-5, -35, 14), RED)], [TANNED, (R < 35, RED)]),
        ("depth_asymmetry", [TANNED, (disc(25, 15, 18) | disc(-5, -35, 14), BLACK)], [TANNED, (R < 35, BLACK)]),
        ("shade_scatter", [TANNED, (PATCHES, BROWN)], [TANNED, (R < 35, BROWN)]),
        ("sun_damage", [(0.4 * (spots(12, 36) & ~DISC), TAN), TANNED], [(disc(100, 60, 14), BROWN), TANNED]),
        ("sun_damage", [(0.4 * (spots(12, 36) & ~DISC), TAN), TANNED], [TANNED, (PATCHES, BROWN)]),
    ],
)
def test_a_feature_answers_to_its_label_and_not_to_a_decoy(name, shown, decoy):
    assert value(name, *shown) > 3 * value(name, *decoy) + 0.4


def test_a_network_is_thick_where_its_mesh_is_coarse():
    fine, coarse = (features(TANNED, (mesh(pitch), MESH[1])) for pitch in (1.3, 0.6))
    assert min(fine["network_cover"], coarse["network_cover"]) > 50
    assert coarse["thick_network_cover"] > max(40, 3 * fine["thick_network_cover"])


def test_brown_in_one_half_is_wholly_one_sided():
    assert value("brown_lopsidedness", (DISC, PINK), (DISC & LEFT, TAN)) == pytest.approx(100, abs=8)
    assert value("brown_lopsidedness", (DISC, PINK), (DISC & (X * Y > 0), TAN)) < 1


@pytest.mark.parametrize("scale", [1, 2])
def test_the_picture_tints_a_dot_where_it_lies(scale):
    pixels = cv2.resize(painted(TANNED, (disc(30, -20, 3), BROWN)), None, fx=scale, fy=scale)
    lesion = lesion_of(pixels)
    tint = draw_feature(lesion, "globule_cover").astype(int) - draw_feature(lesion, "white_area")
    rows, columns = np.nonzero(tint[..., 2] > 60)
    zoom = 384 / (1.25 * 120)  # the close-up is a quarter wider than the lesion
    assert (columns.mean(), rows.mean()) == pytest.approx((191.5 + 30 * zoom, 191.5 - 20 * zoom), abs=1)


def test_a_small_jpeg_copy_measures_like_its_original():
    pixels = painted(TANNED, (MESH[0] & LEFT, MESH[1]), (disc(25, 20, 22), PINK), (DOTS & (Y < 0) & ~LEFT, BROWN))
    original = cv2.GaussianBlur(cv2.resize(pixels, None, fx=4, fy=4), (0, 0), 2)
    Image.fromarray(original).resize((256, 192), Image.Resampling.LANCZOS).save(copy := io.BytesIO(), "JPEG")
    names = [feature.name for feature in STRUCTURE_FEATURES]
    expected = measure(lesion_of(original), names)
    assert measure(Lesion(read_photo(copy.getvalue()), DISC), names) == pytest.approx(expected, rel=0.15, abs=0.7)


def test_each_group_measures_its_own_features_and_only_wanted_groups_run(monkeypatch):
    lesion = lesion_of(painted(TANNED))
    for group in FINDERS:
        assert set(measure_group(lesion, group)) == {name for name, each in CATALOGUE.items() if each.group == group}
    monkeypatch.setitem(FINDERS, "fine structures", None)
    assert list(measure(lesion_of(painted(TANNED)), ["pink_area"])) == ["pink_area"]


def test_directions_name_only_clinical_features():
    named = f"{directions._FOR_MELANOMA} {directions._FOR_CARCINOMA} {directions._AGAINST_CARCINOMA}".split()
    assert set(named) <= set(FEATURE_SETS["clinical"])
    assert (CATALOGUE["network_cover"].melanoma, CATALOGUE["network_cover"].carcinoma) == (0, -1)


def test_a_stored_model_still_gets_the_values_that_it_was_trained_on():
    """A measure that changes needs a new name. Add a new feature's value to the file, and alter none."""
    stored = json.loads(Path(__file__).with_name("clinical_values.json").read_text())
    assert features(*EVERYTHING) == pytest.approx(stored, rel=0.01, abs=0.005)  # OpenCV rounds differently by processor
