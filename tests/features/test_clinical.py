"""The clinical features on drawn lesions: each label against geometry, or against a drawing that shows only it."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from afinn_features.catalogue import CATALOGUE, FEATURE_SETS
from afinn_features.drawn import draw_lesion
from afinn_features.measures.clinical import draw_feature, measure_clinical
from painting import (
    ANGLE,
    BLACK,
    BLUE,
    BROWN,
    DISC,
    OVAL,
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
    honeycomb,
    lesion_of,
    painted,
    spots,
)

NAMES = FEATURE_SETS["clinical"]


@pytest.fixture(scope="module")
def orderly():
    """Round, and darkening evenly towards its centre."""
    return features((faded(4), TAN), (1 - R / 60, BROWN))


@pytest.fixture(scope="module")
def melanoma():
    drawn = draw_lesion(3, melanoma=True, size=(256, 192), hairs=0)
    return drawn.pixels, drawn.mask, measure_clinical(lesion_of(drawn.pixels, drawn.mask))


def test_the_catalogue_words_exactly_what_is_measured(orderly):
    assert set(orderly) == set(NAMES)
    assert len({CATALOGUE[name].label for name in NAMES}) == len(NAMES)
    assert all(len(set(CATALOGUE[name].grades)) == 5 for name in NAMES)


def test_an_orderly_lesion_shows_no_warning_sign(orderly):
    absent = ["shape_asymmetry", "asymmetric_axes", "dot_count", "streak_count", "network_area", "veil_area"]
    absent += ["regression_area", "black_area", "white_area", "red_area", "blue_grey_area"]
    assert {name: orderly[name] for name in absent} == dict.fromkeys(absent, 0)
    for name in ("pigment_asymmetry", "colour_asymmetry", "structure_asymmetry", "blotch_offset", "pigment_disorder"):
        assert orderly[name] < 0.1
    assert orderly["lesion_size"] == pytest.approx(100 * np.sqrt(np.pi * 60**2 / (256 * 192)), rel=0.01)


@pytest.mark.parametrize(
    ("name", "colour"),
    [("black", BLACK), ("white", WHITE), ("red", RED), ("blue_grey", BLUE), ("dark_brown", BROWN), ("veil", BLUE)],
)
def test_a_patch_of_half_the_radius_is_a_quarter_of_the_area(name, colour):
    found = features((DISC, TAN), (disc(10, 0, 30), colour))
    assert found[f"{name}_area"] == pytest.approx(25, abs=4)  # blur moves the patch's edge by up to two pixels
    assert found["light_brown_area"] == pytest.approx(75, abs=4)


@pytest.mark.parametrize("count", range(1, 7))
def test_colours_are_counted(count):
    centres = 36 * np.exp(2j * np.pi * np.arange(5) / 5)
    patches = [
        (disc(centre.real, centre.imag, 18), colour)
        for centre, colour in zip(centres, (BROWN, RED, BLUE, WHITE, BLACK), strict=True)
    ]
    assert features((DISC, TAN), *patches[: count - 1])["colour_count"] == count


def test_a_veil_is_confluent_and_regression_lies_within_pigment():
    speckled = features((DISC, TAN), (DISC & spots(4.5, 14), BLUE))
    assert speckled["blue_grey_area"] > 5
    assert speckled["veil_area"] == 0
    assert features((DISC, BROWN), (R < 24, WHITE))["regression_area"] == pytest.approx(16, abs=3)
    assert features((DISC, WHITE))["regression_area"] == 0


def test_a_triangle_overlaps_two_thirds_of_its_reflection():
    triangle = cv2.fillConvexPoly(np.zeros(R.shape, np.uint8), np.array([(50, 30), (210, 60), (100, 170)]), 1) > 0
    found = features((triangle, TAN), mask=triangle)
    assert found["shape_asymmetry"] == pytest.approx(100 / 3, abs=1.5)
    assert found["border_notching"] < 1.3  # convex but for the pixel steps


def test_a_cross_leaves_two_sevenths_of_its_hull_empty():
    cross = (np.maximum(abs(X), abs(Y)) < 75) & (np.minimum(abs(X), abs(Y)) < 25)
    assert 2 ** features((cross, TAN), mask=cross)["border_notching"] - 1 == pytest.approx(200 / 7, abs=1)


@pytest.mark.parametrize(("blotch", "axes"), [(disc(0, 0, 24), 0), (disc(35, 0, 24), 1), (disc(28, 20, 24), 2)])
def test_asymmetric_axes(blotch, axes):
    assert features((OVAL, TAN), (blotch, BLACK), mask=OVAL)["asymmetric_axes"] == axes


@pytest.mark.parametrize("offset", [15, 30, 42])
def test_the_darkest_blotch_is_located(offset):
    found = features((DISC, TAN), (disc(0.6 * offset, 0.8 * offset, 16), BLACK))
    assert found["blotch_offset"] == pytest.approx(100 * offset / 60, abs=2)
    assert found["dark_area_irregularity"] == pytest.approx(1, abs=0.1)
    flared = (np.array(BLACK) + 0.02 * np.array(SKIN)) / 1.02
    lightness = cv2.cvtColor(np.float32([[SKIN, flared]]) / 255, cv2.COLOR_RGB2Lab)[0, :, 0]
    assert found["darkest_pigment"] == pytest.approx(lightness[0] - lightness[1], abs=3)  # blur lightens a small blotch


def test_abrupt_sectors_are_counted():
    reach = 60 * (1 - np.hypot(X / 70, Y / 50))
    sharp, soft = reach > 0, reach / 50 + 0.3
    found = [features((cover, BROWN), mask=OVAL) for cover in (soft, np.where(ANGLE > 0, sharp, soft), sharp)]
    assert [each["abrupt_sectors"] for each in found] == [0, 4, 8]
    assert found[0]["border_sharpness"] < found[1]["border_sharpness"] < found[2]["border_sharpness"]


def test_dots_network_and_streaks_are_told_apart():
    places = [(x, y) for x in (-30, -10, 10, 30) for y in (-20, 0, 20)]
    dots = features((faded(10), TAN), *((disc(x + 0.5, y + 0.5, 2.5), BLACK) for x, y in places))
    assert (dots["dot_count"], dots["network_area"], dots["streak_count"]) == (12, 0, 0)
    # The mesh is faint, because a bold and perfectly regular one is painted out as hair.
    assert features((DISC, TAN), (DISC & honeycomb(1.2), (160, 112, 80)))["network_area"] < 10
    assert features((DISC, (170, 122, 88)), (DISC & honeycomb(0), TAN))["network_area"] > 70
    spokes = (abs(np.sin(5 * ANGLE)) * R / 5 < 1.5) & (R > 44) & DISC
    assert features((faded(10), TAN), (spokes, BROWN))["streak_count"] == 10
    assert features((faded(10), TAN), (abs(R - 52) < 1.5, BROWN))["streak_count"] == 0


LOBES = (np.cos(9 * ANGLE) > 0) & (R > 40) & DISC
PATCHES = spots(7, 22) & (R < 55)
GREY = (150, 135, 130)


@pytest.mark.parametrize(
    ("name", "shown", "decoy"),
    [
        ("pigment_asymmetry", (DISC & (X > 0), BROWN), (DISC & (X * Y > 0), BROWN)),
        ("colour_asymmetry", (DISC & (X > 0), GREY), (R < 42, GREY)),
        ("structure_asymmetry", (PATCHES & (X > 0), BROWN), (PATCHES, BROWN)),
        ("red_asymmetry", (PATCHES & (X > 0), RED), (PATCHES, RED)),
        ("rim_raggedness", (LOBES, SKIN), (PATCHES & (R < 30), SKIN)),
        ("red_mottling", (PATCHES, RED), (PATCHES, (160, 112, 80))),
        ("red_mottling", (PATCHES, RED), (R < 35, BLACK)),
        ("grey_mottling", (PATCHES, GREY), (PATCHES, (160, 112, 80))),
        ("red_scatter", (spots(11, 34) & DISC, RED), (R < 35, RED)),
        ("pigment_disorder", (PATCHES, BROWN), (R < 35, BROWN)),
        ("ring_departure", (PATCHES, BROWN), (R < 30, BROWN)),
        ("pigment_patchiness", (PATCHES, SKIN), (R < 35, BROWN)),
        ("dark_area_irregularity", (PATCHES, BROWN), (R < 35, BROWN)),
    ],
)
def test_a_feature_answers_to_its_label_and_not_to_a_decoy(name, shown, decoy):
    assert features((faded(10), TAN), shown)[name] > 1.25 * features((faded(10), TAN), decoy)[name] + 0.1


def test_variety_means_other_colours_not_darker_shades():
    left, right = disc(-22, 0, 20), disc(22, 0, 20)
    shades = features((DISC, TAN), (left, BROWN), (right, (145, 100, 70)))["colour_variety"]
    assert features((DISC, TAN), (left, RED), (right, BLUE))["colour_variety"] > shades + 1.5


@pytest.mark.parametrize("move", [np.fliplr, np.flipud, np.rot90])
def test_flips_and_quarter_turns_change_nothing(melanoma, move):
    pixels, mask, expected = melanoma
    assert measure_clinical(lesion_of(move(pixels), move(mask))) == pytest.approx(expected, rel=0.02, abs=0.01)


def assert_close(found, expected, tolerance):
    """Counts and areas step as a pixel crosses a threshold, so they get a few units more, and marks half a one."""
    for name in NAMES:
        stepped = CATALOGUE[name].counts or name.endswith(("_area", "_lopsidedness"))
        slack = 3 if stepped else 0.5 if CATALOGUE[name].group == "fine structures" else tolerance
        assert found[name] == pytest.approx(expected[name], rel=tolerance, abs=slack), name


@given(st.tuples(*[st.floats(0.7, 1)] * 3))
def test_exposure_and_colour_cast_cancel(melanoma, gains):
    pixels, mask, expected = melanoma
    assert_close(measure_clinical(lesion_of(np.rint(pixels * gains).astype(np.uint8), mask)), expected, 0.1)


def test_resolution_changes_little(melanoma):
    pixels, mask, expected = melanoma
    larger = cv2.resize(pixels, (1024, 768), interpolation=cv2.INTER_CUBIC)
    assert_close(measure_clinical(lesion_of(larger, mask)), expected, 0.05)


@pytest.mark.parametrize(
    ("cover", "colour"),
    [
        ((abs(Y - 0.3 * X - 8) < 0.7) | (abs(X + 20) < 0.7), (50, 38, 32)),
        ((abs(R - 76) < 6) & (X < 30), (120, 80, 155)),
        ((abs(Y - 70) < 0.7) & (abs(X) < 60), (40, 40, 40)),
        (disc(128, 0, 55), (70, 170, 165)),
        (R > 85, (5, 5, 5)),
    ],
    ids=["hair", "ink", "ruler", "sticker", "frame"],
)
def test_what_is_not_skin_is_ignored(cover, colour):
    layers = (faded(6), TAN), (disc(15, 10, 25), BROWN), (disc(-25, -15, 15), RED)
    assert_close(features(*layers, (cover, colour)), features(*layers), 0.15)  # a quarter of a typical SD


def test_a_blue_patch_at_the_edge_is_not_taken_for_ink():
    assert features((DISC, TAN), (disc(38, 0, 26), BLUE))["blue_grey_area"] > 12


@pytest.mark.parametrize("colour", [None, (0, 0, 0), (255, 255, 255), (0, 0, 255)])
@pytest.mark.parametrize(
    "mask",
    [R < 999, disc(0.5, 0.5, 0.5), Y == 0.5, X == Y, disc(-128, -96, 9), disc(-99, 0, 4) | disc(99, 50, 4), ~DISC],
    ids=["everything", "pixel", "row", "diagonal", "corner", "two specks", "ring"],
)
def test_odd_masks_give_finite_values_and_no_warning(mask, colour, recwarn):
    noise = np.random.default_rng(0).integers(0, 256, (192, 256, 3), np.uint8)
    found = measure_clinical(lesion_of(noise if colour is None else np.full_like(noise, colour), mask))
    assert np.isfinite(list(found.values())).all()
    assert not recwarn


def test_counts_are_whole_and_every_feature_has_a_picture(melanoma):
    pixels, mask, found = melanoma
    lesion = lesion_of(pixels, mask)
    for name in NAMES:
        assert not CATALOGUE[name].counts or found[name].is_integer()
        picture = draw_feature(lesion, name)
        assert (picture.shape, picture.dtype) == ((384, 384, 3), np.uint8)


@pytest.mark.parametrize("name", ["black_area", "blotch_offset", "darkest_pigment"])
@pytest.mark.parametrize("scale", [1, 2])
def test_the_picture_tints_the_patch_where_it_lies(name, scale):
    pixels = painted((OVAL, TAN), (disc(30, -20, 16), BLACK))
    lesion = lesion_of(cv2.resize(pixels, None, fx=scale, fy=scale), OVAL)
    tint = draw_feature(lesion, name).astype(int) - draw_feature(lesion, "white_area")
    rows, columns = np.nonzero(tint[..., 2] > 60)
    zoom = 384 / (1.25 * 140)  # the close-up is a quarter wider than the lesion
    assert (columns.mean(), rows.mean()) == pytest.approx((191.5 + 30 * zoom, 191.5 - 20 * zoom), abs=2)
