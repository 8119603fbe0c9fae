"""The shipped rules must be the ones learned from the features as they are measured today."""

import hashlib
import json
from pathlib import Path

import pytest

from afinn_features.catalogue import CATALOGUE
from afinn_torch.screening import SHIPPED_MODEL, Screener

PROBES = Path(__file__).with_name("probes")
RECORD = json.loads((PROBES / "measured.json").read_text())
RETRAIN = "retrain the shipped model: python benchmarks/train_screening_model.py"


@pytest.fixture(scope="module")
def screener():
    return Screener()  # refuses other weights of the segmenter, or another version of the features


def test_the_record_was_made_with_these_rules():
    assert hashlib.sha256(SHIPPED_MODEL.read_text("utf-8").encode()).hexdigest() == RECORD["rules_sha256"], RETRAIN


@pytest.mark.parametrize("name", RECORD["probes"])
def test_features_have_the_values_that_the_model_was_trained_with(screener, name):
    features = screener.screen(PROBES / f"{name}.jpg", mask=PROBES / f"{name}_mask.png").grounds.measurement.features
    for spec in screener.rules.inputs:
        # Another processor rounds otherwise, and may tip a pixel across a cut; a changed definition moves far more.
        recorded = pytest.approx(RECORD["probes"][name]["features"][spec.name], abs=0.02 * spec.sd)
        assert features[spec.name] == recorded, f"{spec.name} has changed; {RETRAIN}"


@pytest.mark.parametrize("name", RECORD["probes"])
def test_outlines_are_those_that_the_model_was_trained_with(screener, name):
    area = screener.screen(PROBES / f"{name}.jpg").grounds.measurement.lesion.area
    # The network runs in bfloat16 on some processors, and in float32 on the rest.
    assert area == pytest.approx(RECORD["probes"][name]["outline_area"], rel=0.01), RETRAIN


def test_the_probes_exercise_every_feature(screener):
    for spec in screener.rules.inputs:
        values = [probe["features"][spec.name] for probe in RECORD["probes"].values()]
        assert max(values) - min(values) > 0.2 * spec.sd, f"draw a probe that shows {spec.label}"


def test_the_rules_fit_a_page_and_speak_in_clinical_words(screener):
    rules = screener.rules
    assert len(rules) <= 12 and max(len(rule.conditions) for rule in rules.model.rules) <= 4
    assert rules.positive == "melanoma"
    for spec in rules.inputs:
        assert (CATALOGUE[spec.name].family, CATALOGUE[spec.name].label) == ("clinical", spec.label), RETRAIN


def test_the_model_card_quotes_these_rules(screener):
    card = (Path(__file__).parents[2] / "docs" / "model-card.md").read_text(encoding="utf-8")
    assert screener.rules.to_markdown().strip() in card, "paste in the output of afinn rules --format markdown"
