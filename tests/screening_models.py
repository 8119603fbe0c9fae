"""A model written by hand, whose answer for a photo follows from the lesion's size, and photos to give it."""

import base64
import io
import re

import numpy as np
from PIL import Image

from afinn_features.extraction import ExtractionSettings
from afinn_torch.data.inputs import Interval, NumberInput
from afinn_torch.rules import RuleBase
from afinn_torch.rules.schema import Model, StoredCondition, StoredRule


def one_rule(feature="lesion_size", centre=60.0, width=20.0, usual=(0, 100), segmenter="classical", **fields):
    """IF `feature` is near `centre` THEN a score of 2, OTHERWISE -2."""
    limits = Interval(low=usual[0], high=usual[1])
    model = Model(
        targets=("diagnosis",),
        classes=("melanoma", "nevus"),
        positive="melanoma",
        threshold=0.5,
        link="logistic",
        rules=(StoredRule(conditions=(StoredCondition(input=feature, centre=centre, width=width),), then=(2.0,)),),
        otherwise=StoredRule(then=(-2.0,)),
        inputs=(NumberInput(name=feature, label=feature.replace("_", " "), fill=40, usual=limits, mean=40, sd=15),),
        columns=(feature,),
        extraction=ExtractionSettings("all", segmenter).to_dict(),
    )
    return RuleBase(model.changed(**fields))


def risk_of_size(mask):
    """What `one_rule()` gives, from the formulas."""
    firing = np.exp(-(((100 * np.sqrt(mask.mean()) - 60) / 20) ** 2))
    return 1 / (1 + np.exp(-(2 * firing - 2 * 0.5) / (firing + 0.5)))


def disc(radius, shape=(192, 256)):
    rows, columns = np.indices(shape)
    return np.hypot(rows - shape[0] / 2, columns - shape[1] / 2) < radius


def encoded(array, kind="PNG", **options):
    file = io.BytesIO()
    Image.fromarray(array).save(file, kind, **options)
    return file.getvalue()


def pictures_in(page):
    found = re.findall(r'src="data:image/jpeg;base64,([^"]+)"', page)
    return [Image.open(io.BytesIO(base64.b64decode(text))) for text in found]
