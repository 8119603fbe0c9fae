"""Outline, measure and score a photo, with the settings that the model was trained with."""

import os
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from afinn_features.errors import InputError
from afinn_features.extraction import GIVEN_MASKS, ExtractionSettings, Measurement
from afinn_features.files import StrPath
from afinn_features.images import ImageError, Photo, Source, read_mask, read_photo
from afinn_features.measures import Lesion, measure
from afinn_features.morphology import picture_edge
from afinn_features.segmentation import NoLesionError, Outline
from afinn_features.segmentation.batch import SegmenterName
from afinn_features.segmentation.outline import refuse_featureless, refuse_indistinct
from afinn_torch.data.layout import Label
from afinn_torch.rules import RuleBase
from afinn_torch.rules.explanation import Explanation
from afinn_torch.screening.familiarity import UnfamiliarError, refuse_unfamiliar_picture, refuse_unfamiliar_scene
from afinn_torch.screening.result import OK, Grounds, Screening

SHIPPED_MODEL = Path(__file__).parent / "model" / "rules.json"
_MOST_OF_THE_EDGE = 0.9  # a mask that covers more of the picture's edge is inverted, or leaves no skin
_CONCERNS = ("melanoma", "mel", "malignant")


def screen(photo: Source | Photo, model: RuleBase | StrPath | None = None, *, mask: Source | None = None) -> Screening:
    """Screen one photo, a path or a file's bytes, with the shipped model or your own. For many, keep a `Screener`."""
    return Screener(model).screen(photo, mask=mask)


class Screener:
    """A model together with the way that its training photos were measured.

    `model` is a RuleBase, a rules.json or a run folder; None is the shipped one. `segmenter` names the weights file,
    if the model was trained on the outlines of a segmenter of your own.
    """

    def __init__(self, model: RuleBase | StrPath | None = None, *, segmenter: StrPath | None = None) -> None:
        self.rules = model if isinstance(model, RuleBase) else RuleBase.load(SHIPPED_MODEL if model is None else model)
        if self.rules.extraction is None:
            raise InputError("this model cannot screen photos: it was not trained on a table from afinn extract")
        self.settings = ExtractionSettings.from_dict(self.rules.extraction)
        self.concern = _concern(self.rules)
        self._names = [spec.name for spec in self.rules.inputs]
        if others := [name for name in self._names if name not in self.settings.feature_names]:
            raise InputError(
                f"this model's rules also ask for {', '.join(others)}, which a photo does not show; "
                "use afinn extract --like and afinn predict"
            )
        self._segmenter = None  # by name, so that a Screener travels to workers without the weights
        if segmenter is not None or not self.needs_masks:
            choice = os.fspath(segmenter or self.settings.segmenter)
            self._segmenter = SegmenterName.of(choice, self.settings.load_segmenter(choice))

    @property
    def needs_masks(self) -> bool:
        """Whether the model was trained on given masks, and so has no segmenter."""
        return self.settings.segmenter == GIVEN_MASKS

    def screen(self, photo: Source | Photo, *, mask: Source | None = None, image_id: str | None = None) -> Screening:
        """A bad photo or mask raises nothing: it gets "cannot assess" and the reason. `mask` replaces the outline."""
        image_id = image_id or ("photo" if isinstance(photo, bytes | Photo) else Path(photo).stem)
        try:
            photo = photo if isinstance(photo, Photo) else read_photo(photo)
            return Screening(image_id, OK, photo, self._grounds(photo, mask, image_id))
        except ImageError as error:
            return Screening(image_id, str(error), photo if isinstance(photo, Photo) else None)

    def _grounds(self, photo: Photo, mask: Source | None, image_id: str) -> Grounds:
        refuse_unfamiliar_picture(photo)
        outline = self._outline(photo, mask)
        refuse_unfamiliar_scene(photo, outline)
        lesion = Lesion(photo, outline.mask)
        features = measure(lesion, self._names)
        explanation = self._explain(features, image_id)
        doubt = _doubt_of_found(outline) if mask is None else _doubt_of_given(lesion)
        return Grounds(self.concern, Measurement(outline, lesion, features), explanation, mask is not None, doubt)

    def _outline(self, photo: Photo, mask: Source | None) -> Outline:
        if mask is not None:
            return _given_outline(photo, mask)
        if self._segmenter is None:
            raise ImageError("no mask: the model was trained on given masks, so each photo needs one")
        outline = self._segmenter.load().outline([photo])[0]
        if isinstance(outline, NoLesionError):
            raise outline
        return outline

    def _explain(self, features: Mapping[str, float], image_id: str) -> Explanation:
        explanation = self.rules.explain(pd.DataFrame([features], index=[image_id]))[0]
        for reading in explanation.readings:
            if reading.missing:
                raise ImageError(f"not measurable: {reading.input.label} has no value for this outline")
            if reading.outside:
                raise UnfamiliarError(f"{reading.input.label} is {reading.text}, far beyond any of them")
        return explanation


def _concern(rules: RuleBase) -> Label:
    """The class that a high risk stands for."""
    named = [label for label in rules.classes if str(label).casefold() in _CONCERNS]
    concern = rules.positive if rules.positive is not None else named[0] if len(named) == 1 else None
    if concern is None or (named and concern not in named):
        raise InputError("screening needs a model whose positive class is the worrying one: train with --positive")
    return concern


def _given_outline(photo: Photo, source: Source) -> Outline:
    refuse_featureless(photo)
    mask = read_mask(source, photo)
    if mask[picture_edge(mask.shape)].mean() > _MOST_OF_THE_EDGE:
        raise ImageError("mask is white all around: it should be white on the lesion and black on the skin")
    return Outline.of(photo, mask)


def _doubt_of_found(outline: Outline) -> str | None:
    if not outline.unsure:
        return None
    return "The outline is unsure, and every measurement depends on it. Check it by eye, or give a mask of your own."


def _doubt_of_given(lesion: Lesion) -> str | None:
    try:
        refuse_indistinct(lesion.photo, lesion.mask)
    except NoLesionError:
        return "What the mask covers hardly differs from the skin around it. Check that it is this photo's mask."
    return None
