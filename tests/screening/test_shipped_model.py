"""The shipped rules must be the ones learned from the features as they are measured today."""

import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from afinn_features.catalogue import CATALOGUE
from afinn_features.drawn import draw_lesion, draw_skin
from afinn_torch import RuleBase
from afinn_torch.screening import Screener
from afinn_torch.screening.models import ScreeningModel
from pages import Page
from screening_models import encoded

PROBES = Path(__file__).with_name("probes")
RECORD = json.loads((PROBES / "measured.json").read_text())
RETRAIN = "retrain the shipped model: python benchmarks/train_screening_model.py"


@pytest.fixture(scope="module")
def screener():
    return Screener()  # refuses other weights of the segmenter, or another version of the features


def measured_inputs(screener):
    return [spec for name, spec in screener.model.inputs.items() if name != "age"]


def test_the_record_was_made_with_these_rules(screener):
    assert screener.model.version == RECORD["version"], RETRAIN


@pytest.mark.parametrize("name", RECORD["probes"])
def test_features_have_the_values_that_the_model_was_trained_with(screener, name):
    features = screener.screen(PROBES / f"{name}.jpg", mask=PROBES / f"{name}_mask.png").grounds.measurement.features
    for spec in measured_inputs(screener):
        # Another processor rounds otherwise, and may tip a pixel across a cut; a changed definition moves far more.
        recorded = pytest.approx(RECORD["probes"][name]["features"][spec.name], abs=0.02 * spec.sd)
        assert features[spec.name] == recorded, f"{spec.name} has changed; {RETRAIN}"


@pytest.mark.parametrize("name", RECORD["probes"])
def test_outlines_are_those_that_the_model_was_trained_with(screener, name):
    area = screener.screen(PROBES / f"{name}.jpg").grounds.measurement.lesion.area
    # The network runs in bfloat16 on some processors, and in float32 on the rest.
    assert area == pytest.approx(RECORD["probes"][name]["outline_area"], rel=0.01), RETRAIN


def test_the_checklists_fit_a_page_and_point_the_way_that_dermoscopy_expects(screener):
    for rules in screener.model.checklists:
        assert rules.model.added and len(rules) <= 12
        for rule in rules.model.rules:
            (condition,) = rule.conditions
            expected = 1 if condition.input == "age" else getattr(CATALOGUE[condition.input], rules.positive)
            assert rule.then[0] > 0 and condition.side == {1: "above", -1: "below"}[expected]
    for spec in measured_inputs(screener):
        assert (CATALOGUE[spec.name].family, CATALOGUE[spec.name].label) == ("clinical", spec.label), RETRAIN


def test_the_model_card_quotes_these_rules_and_error_rates(screener):
    card = (Path(__file__).parents[2] / "docs" / "model-card.md").read_text(encoding="utf-8")
    assert screener.model.version in card and f"{screener.model.errors.without_age.melanomas_missed:.1%}" in card
    for rules in screener.model.checklists:
        assert all(f"| {sentence.premise} | {sentence.conclusion} |" in card for sentence in rules.sentences[:-1])


@pytest.mark.parametrize("age", [None, 25, 80])
def test_each_risk_follows_from_the_printed_ramps(screener, age):
    case = screener.screen(PROBES / "3.jpg", age=age)
    values = case.grounds.measurement.features | {"age": age}
    for rules, risk in zip(screener.model.checklists, (case.risk, case.carcinoma_risk), strict=True):
        total, (degrees,) = rules.model.base.then[0], rules.fitness(pd.DataFrame([values], dtype=float))
        for sentence, degree in zip(rules.sentences[:-1], degrees[:-1], strict=True):
            (clause,) = sentence.clauses
            value = values[clause.input.name]
            ramp = clause.condition.blank if value is None else (value - clause.start) / (clause.full - clause.start)
            assert degree == pytest.approx(np.clip(ramp, 0, 1), abs=0.1)  # the manual's bound for each straight line
            total += sentence.rule.then[0] * degree
        assert np.log(risk / (1 - risk)) == pytest.approx(total)


def test_either_checklist_makes_a_photo_suspicious_and_the_page_says_which():
    def page(melanoma, carcinoma):
        own = Screener()
        lists = (
            RuleBase(r.model.changed(threshold=t))
            for r, t in zip(own.model.checklists, (melanoma, carcinoma), strict=True)
        )
        own.model = ScreeningModel(*lists, own.model.errors)
        return Page(own.screen(PROBES / "3.jpg").to_html()).text

    assert "Suspicious for carcinoma The" in page(0.999, 0.0001)
    assert "Suspicious for melanoma The" in page(0.0001, 0.999)
    assert "Low suspicion" in page(0.999, 0.999)


def test_the_page_states_the_errors_and_uses_no_jargon(screener):
    for age, rates in ((None, screener.model.errors.without_age), (50, screener.model.errors.with_age)):
        html = screener.screen(PROBES / "3.jpg", age=age).to_html()
        text = Page(html[html.index("<main") :]).text
        assert f"misses {round(100 * rates.melanomas_missed)} in 100 melanomas" in text
        assert not re.search(r"\b(fires|CIELAB|membership|convex|logit)\b|“other”", text)


def test_a_lesion_too_small_to_show_its_structure_does_not_reassure(screener):
    nevus = draw_lesion(0, size=(256, 192))
    assert screener.screen(encoded(nevus.pixels)).decision == "low suspicion"
    far = draw_skin(0, (512, 384))
    far[96:288, 128:384][nevus.mask] = nevus.pixels[nevus.mask]
    case = screener.screen(encoded(far))
    assert case.decision == "inconclusive" and "too small" in case.cautions[0]


def test_youth_alone_does_not_clear_a_suspicious_photo():
    own, photo = Screener(), PROBES / "3.jpg"
    between = own.screen(photo, age=20).risk + 1e-6
    own.model = replace(own.model, rules=RuleBase(own.rules.model.changed(threshold=between)))
    assert own.screen(photo).decision == "suspicious"
    young = own.screen(photo, age=20)
    assert young.decision == "inconclusive" and "only the age" in young.cautions[0]
