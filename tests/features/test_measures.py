import colorsys
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from skimage.feature import graycomatrix, graycoprops
from skimage.measure import perimeter_crofton, regionprops

from afinn_features.catalogue import CATALOGUE, FEATURE_SETS, PAPER_NINE
from afinn_features.catalogue.__main__ import catalogue_markdown
from afinn_features.drawn import draw_lesion
from afinn_features.images import Photo, read_mask, read_photo
from afinn_features.measures import Lesion, measure
from shapes import BROWN, COLUMNS, ROWS, SKIN, ellipse, painted, paper_features

pytestmark = pytest.mark.filterwarnings("error")
DISC = ellipse(60)


@pytest.fixture(scope="module")
def drawn():
    picture = draw_lesion(3, melanoma=True, size=(256, 192), hairs=0)
    lesion = Lesion(Photo.from_array(picture.pixels), picture.mask)
    return lesion, measure(lesion, FEATURE_SETS["paper"])


def test_the_catalogue_is_complete():
    assert len(set(FEATURE_SETS["paper"])) == 282
    assert set(PAPER_NINE) < set(FEATURE_SETS["paper"])
    assert len(CATALOGUE) == len(FEATURE_SETS["paper"]) + len(FEATURE_SETS["clinical"])
    assert len({feature.label for feature in CATALOGUE.values()}) == len(CATALOGUE)
    assert all(feature.definition and feature.low != feature.high for feature in CATALOGUE.values())


@pytest.mark.parametrize(("name", "features"), [("features.md", "paper"), ("clinical-features.md", "clinical")])
def test_the_catalogue_pages_are_current(name, features):
    page = Path(__file__).parents[2] / "docs" / name
    assert page.read_text(encoding="utf-8") == catalogue_markdown(features), "run python -m afinn_features.catalogue"


def test_the_catalogue_imports_no_numerical_library():
    code = "import sys, afinn_features.catalogue; print({'numpy', 'cv2'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_a_flat_disc_has_the_documented_values():
    features = paper_features(painted(DISC), DISC)
    hue, saturation, _ = colorsys.rgb_to_hsv(*BROWN)
    expected = {
        "tumour_green_min": 80,
        "periphery_red_max": 120,
        "tumour_vs_skin_green_min": -100,
        "skin_blue_mean": 160,
        "tumour_hue_mean": 360 * hue,
        "tumour_saturation_mean": saturation,
        "tumour_rgb_colours16": 1,
        "tumour_hsv_colours8": 1,
        "dark80_share": 0,  # its brightness is 90
        "dark80_circularity": 0,
        "dark105_share": 1,
        "dark105_major_sd": 25,  # half the radius
        "dark105_minor_offset": 0,
        "texture_energy8": 1,
        "texture_entropy8": 0,
        "texture_correlation8": 1,
        "border_blue_ratio10": 60 / 160,
        "border_blue_gradient10": 100 / 5,  # over half of a window of 10% of the length
    }
    assert {name: features[name] for name in expected} == pytest.approx(expected, abs=0.01)
    assert all(value == 0 for name, value in features.items() if name.endswith(("red_sd", "hue_sd", "_hue_skewness")))


def test_regions_follow_from_geometry():
    lesion = Lesion(Photo.from_array(painted(DISC)), DISC)
    radius = np.hypot(COLUMNS - 128, ROWS - 96)
    assert lesion.periphery.sum() / DISC.sum() == pytest.approx(0.3, abs=0.02)
    assert radius[lesion.interior].max() == pytest.approx(60 * 0.7**0.5, abs=1)
    assert (radius[lesion.skin].min(), radius[lesion.skin].max()) == pytest.approx((64.8, 84), abs=1)


def test_axes_match_scikit_image(drawn):
    lesion, _ = drawn
    (region,) = regionprops(lesion.mask.astype(int))
    axes = lesion.axes
    expected = (*region.centroid, region.axis_major_length, region.axis_minor_length)
    assert (axes.y, axes.x, axes.major, axes.minor) == pytest.approx(expected, abs=0.02)
    assert Lesion(lesion.photo, ellipse(60, 20, angle=0.5)).axes.angle == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize("channel", ["red", "blue", "saturation", "value"])
def test_colour_statistics_match_scipy(drawn, channel):
    lesion, features = drawn

    def statistics(region):
        rgb = lesion.photo.pixels[region].astype(float)
        planes = {"red": rgb[:, 0], "blue": rgb[:, 2], "saturation": 1 - rgb.min(1) / rgb.max(1), "value": rgb.max(1)}
        values = planes[channel]
        return np.array([values.min(), values.mean(), values.max(), values.std(), stats.skew(values)])

    for region, expected in (
        ("tumour", statistics(lesion.tumour)),
        ("periphery_vs_skin", statistics(lesion.periphery) - statistics(lesion.skin)),
    ):
        found = [features[f"{region}_{channel}_{name}"] for name in ("min", "mean", "max", "sd", "skewness")]
        assert found == pytest.approx(expected, abs=1e-3)  # float32


def test_hue_is_an_angle():
    pixels = painted(DISC, (180, 60, 80))  # 350°
    pixels[DISC & (COLUMNS > 128)] = (180, 80, 60)  # 10°
    features = paper_features(pixels, DISC)
    found = [features[f"tumour_hue_{name}"] for name in ("min", "mean", "max", "sd", "skewness")]
    assert found == pytest.approx([-10, 0, 10, 10, 0], abs=0.15)


def test_colour_counts_match_counting(drawn):
    lesion, features = drawn
    assert features["tumour_rgb_colours8"] == len(np.unique(lesion.photo.pixels[lesion.tumour] // 32, axis=0))
    assert features["periphery_rgb_colours16"] == len(np.unique(lesion.photo.pixels[lesion.periphery] // 16, axis=0))


def test_an_off_centre_blotch_is_located():
    mask, blotch = ellipse(80, 50), ellipse(20, x=168)
    pixels = painted(mask)
    pixels[blotch] = 50
    features = paper_features(pixels, mask)
    found = [features[f"dark55_{name}"] for name in ("share", "major_offset", "minor_offset", "minor_sd")]
    assert found == pytest.approx([20**2 / (80 * 50), 100 * 40 / 160, 0, 100 * 10 / 160], rel=0.01, abs=1e-6)


def test_symmetry_matches_scikit_image_and_scipy(drawn):
    lesion, features = drawn
    part = lesion.mask & (lesion.photo.luminance <= 105)
    assert 0.1 < part.sum() / lesion.area < 0.9
    assert features["dark105_circularity"] == pytest.approx(4 * np.pi * part.sum() / perimeter_crofton(part) ** 2)
    along, _ = lesion.axes.project(COLUMNS[part], ROWS[part])
    assert features["dark105_major_skewness"] == pytest.approx(abs(stats.skew(along)))


def test_discs_of_any_size_are_round():
    def circularity(radius):
        disc = np.hypot(*np.ogrid[-256:256, -256:256]) <= radius if radius > 90 else ellipse(radius)
        photo = Photo.from_array(painted(disc))
        mask = cv2.resize(disc.astype(np.float32), photo.pixels.shape[1::-1], interpolation=cv2.INTER_AREA) > 0.5
        return paper_features(photo.pixels, mask)["dark230_circularity"]

    small, large = [circularity(2), circularity(5)], [circularity(20), circularity(80), circularity(200)]
    assert max(small + large) <= 1
    assert min(large) > 0.96


def test_texture_matches_scikit_image(drawn):
    lesion, features = drawn
    grey = np.where(lesion.tumour, lesion.photo.luminance // 8, 32).astype(np.uint8)
    pairs = graycomatrix(grey, [lesion.axes.major / 8], np.arange(4) * np.pi / 4, levels=33, symmetric=True)[:32, :32]
    for name in ("energy", "contrast", "homogeneity", "entropy", "correlation"):
        assert features[f"texture_{name}8"] == pytest.approx(graycoprops(pairs, name).mean())


def test_a_border_that_fades_linearly_has_its_slope():
    radius = np.hypot(COLUMNS - 128, ROWS - 96)
    pixels = np.repeat(np.clip(140 + 3 * (radius - 60), 90, 190)[..., None], 3, axis=2).round().astype(np.uint8)
    features = paper_features(pixels, DISC)
    for divisor in (10, 20):  # 3 levels a pixel, and 1% of the length is 1.2 pixels; a square is not a disc
        assert features[f"border_luminance_gradient{divisor}"] == pytest.approx(3.6, rel=0.08)


def test_hair_glare_and_the_frame_set_no_statistic():
    mask = ellipse(80)
    pixels = painted(mask)
    cv2.line(pixels, (20, 30), (230, 170), (20, 15, 10), 2)
    cv2.circle(pixels, (140, 60), 2, (255, 255, 255), -1)
    pixels[~ellipse(108)] = 5
    features = paper_features(pixels, mask)
    assert (features["tumour_green_min"], features["tumour_red_max"], features["skin_red_mean"]) == (80, 120, SKIN[0])
    assert features["dark80_share"] == 0


def test_turning_the_camera_changes_little(drawn):
    lesion, features = drawn
    turned = paper_features(np.rot90(lesion.photo.pixels).copy(), np.rot90(lesion.mask).copy())
    assert turned == pytest.approx(features, rel=0.05, abs=1e-3)  # border windows fall on other points


@settings(max_examples=25)
@given(st.integers(0, 255), st.integers(0, 191), st.integers(1, 300), st.integers(1, 300), st.integers(0, 255))
def test_any_mask_gives_finite_features(x, y, a, b, level):
    mask = ellipse(a, b, x, y)
    assert np.isfinite(list(paper_features(painted(mask, (level,) * 3), mask).values())).all()


def test_real_photos_agree_across_resolutions(data_dir):
    large, small = [], []
    for path in sorted((data_dir / "full-size" / "images").iterdir())[:6]:
        photo = read_photo(path)
        mask = read_mask(data_dir / "full-size" / "masks" / f"{path.stem}_segmentation.png", photo)
        reduced = cv2.resize(cv2.imread(path)[..., ::-1], photo.pixels.shape[1::-1], interpolation=cv2.INTER_AREA)
        large.append(list(paper_features(photo.pixels, mask).values()))
        small.append(list(paper_features(reduced, mask).values()))
    spread = np.std(large, axis=0)
    assert np.median(np.abs(np.subtract(large, small)).mean(axis=0)[spread > 0] / spread[spread > 0]) < 0.1
