import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from afinn_features.drawn import draw_lesion, draw_skin
from afinn_features.errors import InputError
from afinn_features.extraction import ExtractionSettings, measure_photo
from afinn_features.images import Photo, read_photo
from afinn_features.segmentation import ClassicalSegmenter
from afinn_torch.rules.schema import StoredCondition, StoredRule
from afinn_torch.screening import Decision, Screener, screen
from screening_models import disc, encoded, one_rule, pictures_in, risk_of_size

LESION = draw_lesion(1, size=(256, 192))
PHOTO = encoded(LESION.pixels)


@pytest.fixture(scope="module")
def shipped():
    return Screener()


@pytest.mark.parametrize(("radius", "decision"), [(25, Decision.LOW_SUSPICION), (70, Decision.SUSPICIOUS)])
def test_the_risk_follows_from_the_mask_and_the_formulas(radius, decision):
    photo = np.where(disc(radius)[..., None], draw_skin(0, (256, 192)) // 2, draw_skin(0, (256, 192)))
    case = screen(encoded(photo), one_rule(), mask=encoded(disc(radius)))
    assert (case.status, case.decision) == ("ok", decision)
    assert case.risk == pytest.approx(risk_of_size(disc(radius)), abs=1e-3)


@pytest.mark.parametrize("feature", ["rim_raggedness", "tumour_red_sd", "periphery_red_min", "dark130_share"])
def test_any_feature_is_measured_as_in_training_and_drawn(feature):
    trained_on = measure_photo(read_photo(PHOTO), ExtractionSettings("all", "classical")).features
    case = screen(PHOTO, one_rule(feature, centre=trained_on[feature], usual=(0, 255)))
    assert case.grounds.measurement.features == {feature: trained_on[feature]}
    assert len(pictures_in(case.to_html())) == 2


def test_a_path_its_bytes_and_a_photo_give_one_result(tmp_path, shipped):
    (path := tmp_path / "arm.png").write_bytes(PHOTO)
    assert shipped.screen(path).image_id == "arm"
    assert screen(str(path)).risk == shipped.screen(PHOTO).risk == shipped.screen(Photo.from_array(LESION.pixels)).risk


@pytest.mark.parametrize(("centre", "decision"), [(95.0, Decision.INCONCLUSIVE), (35.0, Decision.SUSPICIOUS)])
def test_an_unsure_outline_can_alarm_but_not_reassure(monkeypatch, centre, decision):
    outline = ClassicalSegmenter.outline
    monkeypatch.setattr(ClassicalSegmenter, "outline", lambda *given: [replace(outline(*given)[0], confidence=0.5)])
    case = screen(PHOTO, one_rule(centre=centre))
    page = case.to_html()
    assert case.decision == decision
    assert page.index("The outline is unsure") < page.index("Melanoma checklist")
    assert "Low suspicion" not in page


def test_a_mask_beside_the_lesion_does_not_reassure():
    beside = np.roll(disc(12), (-70, -100), (0, 1))
    assert screen(PHOTO, one_rule(), mask=encoded(beside)).decision == Decision.INCONCLUSIVE


def test_a_mask_of_the_whole_frame_is_noted_and_does_not_reassure():
    case = screen(PHOTO, one_rule(centre=10.0), mask=encoded(disc(400)))
    assert case.decision == Decision.INCONCLUSIVE
    assert "covers the whole picture" in " ".join(case.cautions)


def test_an_inverted_mask_does_not_reassure():
    case = screen(PHOTO, one_rule(centre=10.0), mask=encoded(~LESION.mask))
    assert case.decision == Decision.CANNOT_ASSESS
    assert "white" in case.status


def test_a_measurement_far_outside_the_training_data_gets_no_score():
    case = screen(PHOTO, one_rule(usual=(70, 100)))
    assert (case.risk, case.decision) == (None, Decision.CANNOT_ASSESS)
    assert case.status.startswith("unlike the training images: lesion size is")


@pytest.mark.parametrize(
    ("photo", "mask", "reason"),
    [
        (b"", None, "unreadable image"),
        (encoded(LESION.pixels, "JPEG")[:3000], None, "unreadable image"),
        ("no-such-file.jpg", None, "unreadable image"),
        (encoded(LESION.pixels[:8, :8]), None, "image too small"),
        (encoded(np.zeros((192, 256, 3), np.uint8)), None, "no lesion found"),
        (encoded(draw_skin(0)), None, "no lesion found"),
        (encoded(draw_skin(0)), encoded(disc(40)), "no lesion found"),
        (encoded(LESION.pixels[..., 1]), None, "no colour"),
        (encoded(LESION.pixels[..., 1]), encoded(LESION.mask), "no colour"),
        (PHOTO, b"not a mask", "unreadable mask"),
        (PHOTO, encoded(disc(0)), "no lesion found"),
        (PHOTO, encoded(disc(40, (200, 200))), "mask does not fit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_measured_gets_the_reason_and_no_score(shipped, photo, mask, reason):
    case = shipped.screen(photo, mask=mask)
    assert (case.risk, case.decision) == (None, Decision.CANNOT_ASSESS)
    assert reason in case.status
    assert not re.search("benign|low suspicion", case.to_html(), re.IGNORECASE)


def test_flips_and_quarter_turns_keep_the_risk(shipped):
    pixels = draw_lesion(2, melanoma=True, size=(256, 192)).pixels
    risks = [shipped.screen(encoded(pose)).risk for pose in (pixels, pixels[::-1], np.rot90(pixels))]
    assert np.ptp(risks) < 0.03  # measured on a grid that does not turn with the photo


def test_a_model_of_several_classes_gives_the_risk_of_melanoma():
    conditions = (StoredCondition(input="lesion_size", centre=35, width=1e4),)  # always fires
    rules = one_rule(
        classes=("keratosis", "melanoma", "nevus"),
        positive=None,
        threshold=None,
        link="softmax",
        rules=(StoredRule(conditions=conditions, then=tuple(np.log([0.1, 0.7, 0.2]))),),
        otherwise=None,
    )
    case = screen(PHOTO, rules)
    assert (case.risk, case.decision) == (pytest.approx(0.7), Decision.SUSPICIOUS)
    assert "no screening threshold" in case.to_html()


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        (one_rule(extraction=None), "not trained on a table from afinn extract"),
        (one_rule("weight"), "also ask for weight"),
        (one_rule(positive="nevus"), "--positive"),
        (one_rule(classes=(), positive=None, threshold=None, link="identity"), "--positive"),
        (one_rule(extraction={**ExtractionSettings().to_dict(), "version": 0}), "extract and train again"),
        (one_rule(extraction=ExtractionSettings("all", "learned", "0" * 64).to_dict()), "--segmenter"),
    ],
)
def test_an_unsuitable_model_is_refused(rules, message):
    with pytest.raises(InputError, match=message):
        Screener(rules)


def test_a_model_trained_on_masks_is_never_given_an_automatic_outline():
    screener = Screener(one_rule(segmenter="masks"))
    assert screener.screen(PHOTO).status.startswith("no mask")
    assert screener.screen(PHOTO, mask=encoded(LESION.mask)).status == "ok"


def test_the_model_that_release_0_1_0_shipped_gives_the_risks_that_it_gave():
    here = Path(__file__).parent
    released = Screener(here / "shipped-0.1.0.json")
    cases = [released.screen(here / f"probes/{n}.jpg", mask=here / f"probes/{n}_mask.png") for n in (0, 3)]
    assert [case.risk for case in cases] == pytest.approx([0.030443305314908513, 0.13829324403106052], abs=2e-3)
    assert "rules are averaged" in cases[1].to_html()
