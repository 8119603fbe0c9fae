"""The page's numbers add up, and agree with its verdict."""

import datetime
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from afinn_features.drawn import draw_lesion
from afinn_torch.screening import Screener, screen
from afinn_torch.screening.printing import rounded_together
from pages import Page
from screening_models import encoded, one_rule, pictures_in

LESION = draw_lesion(1, size=(256, 192))
PHOTO = encoded(LESION.pixels)


@pytest.fixture(scope="module")
def shipped():
    return Screener()


def printed_checklists(page):
    """For each: the listed points, the total, the threshold, and whether it is said to be reached."""
    for part in re.findall(r'<section class="checklist.*?</section>', page.replace("−", "-"), re.DOTALL):
        points, (total,), (threshold,) = (
            [float(text) for text in re.findall(f'class="{name}">([^<]+)', part)]
            for name in ("points", "total", "threshold")
        )
        yield points, total, threshold, "points: reaches" in part


@given(st.lists(st.floats(-500, 500), max_size=12))
def test_rounded_points_keep_their_sum_and_stay_within_one_step(values):
    rounded = rounded_together(values)
    assert sum(rounded) == round(sum(values))
    assert all(abs(whole - value) <= 1 for whole, value in zip(rounded, values, strict=True))


@pytest.mark.parametrize("seed", range(8))
def test_the_listed_points_make_the_total_and_the_total_makes_the_verdict(shipped, seed):
    case = shipped.screen(encoded(draw_lesion(seed, seed % 2 == 1, (256, 192)).pixels), age=[None, 25, 70][seed % 3])
    lists = list(printed_checklists(case.to_html()))
    assert len(lists) == len(shipped.model.checklists)
    for points, total, threshold, reached in lists:
        assert sum(points) == pytest.approx(total)
        assert reached == (total >= threshold)
    assert any(reached for *_, reached in lists) == (case.decision == "suspicious")


@pytest.mark.parametrize("gap", [-1e-4, 1e-4, 1e-2])
def test_a_total_a_hair_from_the_threshold_is_printed_on_its_own_side(gap):
    case = screen(PHOTO, one_rule(threshold=screen(PHOTO, one_rule()).risk + gap))
    ((_, total, threshold, reached),) = printed_checklists(case.to_html())
    assert (total >= threshold) == reached == (gap < 0)


def test_a_value_a_hair_past_a_limit_is_printed_past_it():
    size = screen(PHOTO, one_rule()).grounds.measurement.features["lesion_size"]
    for shift in (-0.11, -0.04, 0.04, 0.11):
        text = Page(screen(PHOTO, one_rule(centre=size + shift + 20 * 0.8326)).to_html()).text
        value, negation, limit = re.search(r"size is ([\d.]+), which is (not )?([\d.]+) to", text).groups()
        assert (float(value) < float(limit)) == bool(negation)


def test_a_rule_that_gives_points_to_a_lesion_outside_its_limits_is_not_headed_as_present():
    assert "Only in part: lesion size" in Page(screen(PHOTO, one_rule(centre=60.0)).to_html()).text
    assert "Only in part" not in Page(screen(PHOTO, one_rule(centre=35.0)).to_html()).text


def test_the_page_is_dated_and_signed_and_keeps_text_as_text(shipped):
    exif = Image.Exif()
    exif[0x010E] = "patient 4711"
    html = shipped.screen(encoded(LESION.pixels, "JPEG", exif=exif), image_id='"><script>x</script>').to_html()
    page = Page(html)
    assert "script" not in page.tags and page.addresses == []
    assert all(fact in page.text for fact in ("<script>x", str(datetime.date.today()), shipped.model.version))
    assert not any(picture.getexif() for picture in pictures_in(html))


def test_the_version_changes_with_any_number():
    assert Screener(one_rule()).model.version != Screener(one_rule(width=20.001)).model.version


def test_the_page_names_the_colours_that_it_counts():
    text = Page(screen(PHOTO, one_rule("colour_count", centre=2.0)).to_html()).text
    assert re.search("Colours seen: light brown, dark brown\\.", text)


def test_a_model_of_your_own_does_not_borrow_the_shipped_one_s_record():
    case = screen(PHOTO, one_rule())
    assert "is not recorded for this model" in Page(case.to_html()).text
    assert case.carcinoma_risk is None
