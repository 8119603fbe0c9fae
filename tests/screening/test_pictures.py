"""Screening knows what it was shown."""

import numpy as np
import pytest
from PIL import Image

import other_pictures
from afinn_features.drawn import draw_lesion
from afinn_features.errors import InputError
from afinn_features.images import Photo, read_photo
from afinn_torch.screening import Decision, Screener, screener
from afinn_torch.screening.cutout import find_inner_pictures
from afinn_torch.screening.picture_check import Impression
from screening_models import encoded, one_rule

LESION = draw_lesion(1, size=(256, 192))
MELANOMA = draw_lesion(2, melanoma=True, size=(400, 300))


@pytest.fixture(scope="module")
def shipped():
    return Screener()


def inside(backdrop, pixels, left, top):
    picture = np.array(backdrop)
    picture[top : top + len(pixels), left : left + pixels.shape[1]] = pixels
    return picture


def plain(colour, size=(700, 520)):
    return np.asarray(Image.new("RGB", size, colour))


@pytest.mark.parametrize("kind", other_pictures.KINDS)
def test_other_pictures_are_refused_with_either_segmenter(shipped, kind):
    for own in (shipped, Screener(one_rule())):
        cases = [own.screen(Photo.from_array(picture)) for picture in other_pictures.KINDS[kind]()]
        assert [case.decision for case in cases] == [Decision.CANNOT_ASSESS] * len(cases)


@pytest.mark.parametrize("gains", [(0.55, 0.55, 0.55), (1, 0.85, 0.65), (0.7, 0.9, 1.1), (0.5, 0.38, 0.3)])
def test_another_exposure_cast_or_skin_tone_is_still_assessed(shipped, gains):
    pixels = np.clip(LESION.pixels * np.array(gains), 0, 255).astype(np.uint8)
    assert shipped.screen(Photo.from_array(pixels)).status == "ok"


def test_real_originals_are_assessed(shipped, data_dir):
    statuses = [shipped.screen(path).status for path in sorted((data_dir / "full-size" / "images").iterdir())]
    assert statuses == ["ok"] * 11


def test_real_photos_that_hard_edges_once_ruled_out_are_assessed(shipped, data_dir):
    for name in ("ISIC_0000076", "ISIC_0000429"):
        assert shipped.screen(data_dir / "uda1" / "images" / f"{name}.jpg").status == "ok"


def test_real_close_ups_are_refused_unless_the_model_was_made_for_them(shipped, data_dir):
    paths = sorted((data_dir / "milk10k" / "close-ups").iterdir())[:12]
    assert sum("without a dermoscope" in shipped.screen(path).status for path in paths) >= 11
    assert Screener(one_rule(), close_ups=True).screen(paths[0]).status == "ok"
    with pytest.raises(InputError, match="only dermoscopy"):
        Screener(close_ups=True)


@pytest.mark.parametrize(("centre", "decision"), [(95.0, Decision.INCONCLUSIVE), (35.0, Decision.SUSPICIOUS)])
def test_a_doubtful_picture_can_alarm_but_not_reassure(monkeypatch, centre, decision):
    monkeypatch.setattr(screener, "look_at", lambda _: Impression((0.55, 0.4, 0.03, 0.02)))
    case = Screener(one_rule(centre=centre)).screen(encoded(LESION.pixels))
    assert case.decision == decision
    assert "without a dermoscope" in case.cautions[0]


@pytest.mark.parametrize("kind", ["PNG", "JPEG"])
@pytest.mark.parametrize("backdrop", ["white", "black", "grey", "#335599", 0, 1, 2])
def test_a_photo_in_a_border_or_screenshot_is_screened_as_if_alone(shipped, backdrop, kind):
    around = plain(backdrop) if isinstance(backdrop, str) else other_pictures.screenshot(backdrop)
    case = shipped.screen(encoded(inside(around, MELANOMA.pixels, 230, 130), kind))
    alone = shipped.screen(encoded(MELANOMA.pixels, kind))
    assert case.photo.size == pytest.approx((400, 300), abs=14)  # it is cut just inside the smeared edge
    assert (case.decision, case.risk) == (alone.decision, pytest.approx(alone.risk, abs=0.1))
    assert "cut out" in " ".join(case.cautions)


def test_a_mask_drawn_on_the_screenshot_is_cut_out_with_the_photo():
    picture = inside(plain("white"), MELANOMA.pixels, 40, 200)
    mask = inside(np.zeros(picture.shape[:2], bool), MELANOMA.mask, 40, 200)
    size = Screener(one_rule()).screen(encoded(picture), mask=encoded(mask)).grounds.measurement.features["lesion_size"]
    assert size == pytest.approx(100 * np.sqrt(MELANOMA.mask.mean()), rel=0.04)


def test_two_photos_in_one_picture_are_refused(shipped):
    pair = inside(inside(plain("white", (700, 300)), LESION.pixels, 30, 50), LESION.pixels[::-1], 380, 50)
    assert "several photos" in shipped.screen(encoded(pair)).status


def test_ordinary_photos_are_left_whole(data_dir):
    paths = sorted((data_dir / "uda1" / "images").iterdir())[:40]  # with dark corners, and hairlines at their edges
    assert not any(find_inner_pictures(read_photo(path)) for path in paths)
