"""Outline, measure and score a photo, with the settings that the model was trained with."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from afinn_features.errors import InputError
from afinn_features.extraction import GIVEN_MASKS, ExtractionSettings, Measurement
from afinn_features.files import StrPath
from afinn_features.images import ImageError, Part, Photo, Source, read_mask, read_part, read_photo, resize_mask
from afinn_features.measures import Lesion, measure
from afinn_features.segmentation import NoLesionError, Outline
from afinn_features.segmentation.batch import SegmenterName
from afinn_features.segmentation.outline import refuse_featureless, refuse_indistinct
from afinn_torch.rules import RuleBase
from afinn_torch.screening.case import Screening
from afinn_torch.screening.checklist import Checklist
from afinn_torch.screening.cutout import cut_out, find_inner_pictures
from afinn_torch.screening.models import ScreeningModel, check_age, concern_of
from afinn_torch.screening.picture_check import Impression, UnfamiliarError, look_at, refuse_colourless
from afinn_torch.screening.result import OK, Grounds

LEAST_SHARE = 0.05  # of the picture
AGE_MAY_CANCEL = 0.15  # points past a threshold, from the photo alone


def screen(
    photo: Source | Photo,
    model: RuleBase | StrPath | None = None,
    *,
    mask: Source | None = None,
    age: float | None = None,
) -> Screening:
    """Screen one photo, a path or a file's bytes, with the shipped model or your own. For many, keep a `Screener`."""
    return Screener(model).screen(photo, mask=mask, age=age)


class _MaskError(ImageError):
    """The fault lies with the mask."""


@dataclass(frozen=True)
class _Subject:
    """The `photo` to measure: the `whole` picture, or a `part` of it."""

    whole: Photo
    part: Part | None
    photo: Photo
    impression: Impression


class Screener:
    """A model together with the way that its training photos were measured.

    `model` is a RuleBase, a rules.json or a run folder; None is the shipped one. `segmenter` names the weights file,
    if the model was trained on the outlines of a segmenter of your own. `close_ups` accepts photos taken without a
    dermoscope, for a model of your own that was trained on them.
    """

    def __init__(
        self, model: RuleBase | StrPath | None = None, *, segmenter: StrPath | None = None, close_ups: bool = False
    ) -> None:
        self.model = ScreeningModel.load(model)
        self.rules, self.close_ups = self.model.rules, close_ups
        if self.rules.extraction is None:
            raise InputError("this model cannot screen photos: it was not trained on a table from afinn extract")
        if close_ups and self.model.carcinoma is not None:
            raise InputError("the shipped model knows only dermoscopy; --close-ups needs a --model trained on them")
        self.settings = ExtractionSettings.from_dict(self.rules.extraction)
        self.concern = concern_of(self.rules)
        self._names = [name for name in self.model.inputs if name != self.model.age_input]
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

    def screen(
        self,
        photo: Source | Photo,
        *,
        mask: Source | None = None,
        age: float | None = None,
        image_id: str | None = None,
    ) -> Screening:
        """A bad photo or mask raises nothing: it gets "cannot assess" and the reason.

        `mask` replaces the outline. `age` is the patient's, in years; None or NaN if it is not known.
        """
        age = None if age is None or math.isnan(age) else float(age)
        if age is not None:
            check_age(age)
        image_id = image_id or ("photo" if isinstance(photo, bytes | Photo) else Path(photo).stem)
        result = partial(Screening, image_id, model=self.model, age=age)
        shown = None
        try:
            shown = photo if isinstance(photo, Photo) else read_photo(photo)
            subject = self._subject(shown, photo)
            shown = subject.photo
            return result(OK, photo=shown, grounds=self._grounds(subject, mask, age, image_id))
        except ImageError as error:
            return result(str(error), photo=shown, mask_refused=isinstance(error, _MaskError))

    def _subject(self, whole: Photo, source: Source | Photo) -> _Subject:
        """Raises the reason, unless the picture holds exactly one dermoscopic photo."""
        subjects = []
        parts: Sequence[Part | None] = find_inner_pictures(whole)
        for part in parts or [None]:
            photo = whole if part is None else _cut(source, part)
            impression = look_at(photo)
            subjects.append(_Subject(whole, part, photo, impression.as_dermoscopy() if self.close_ups else impression))
        accepted = [subject for subject in subjects if not subject.impression.refusal]
        if len(accepted) > 1:
            raise UnfamiliarError("the picture holds several photos; give each as a file of its own")
        subject = (accepted or subjects)[0]
        refuse_colourless(subject.photo)
        if refusal := subject.impression.refusal:
            raise refusal
        return subject

    def _grounds(self, subject: _Subject, mask: Source | None, age: float | None, image_id: str) -> Grounds:
        outline = self._found_outline(subject.photo) if mask is None else _given_outline(subject, mask)
        lesion = Lesion(subject.photo, outline.mask)
        features = measure(lesion, self._names)
        values = features | {name: math.nan if age is None else age for name in [self.model.age_input] if name}
        checklists = tuple(Checklist(concern_of(rules), rules, values, image_id) for rules in self.model.checklists)
        for name, value in features.items():
            label = self.model.inputs[name].label
            if math.isnan(value):
                raise ImageError(f"not measurable: {label} has no value for this outline")
            if any(name in checklist.outside for checklist in checklists):
                raise UnfamiliarError(f"{label} is {value:.3g}, far beyond any of them")
        return Grounds(
            Measurement(outline, lesion, features),
            checklists,
            given_mask=mask is not None,
            outline_doubt=_doubt_of_found(outline) if mask is None else _doubt_of_given(outline, lesion),
            picture_doubt=" ".join(filter(None, (self._doubt_of_size(outline), subject.impression.doubt))) or None,
            age_doubt=_doubt_of_age(checklists, self.model.age_input),
            cut_out=subject.part is not None,
        )

    def _doubt_of_size(self, outline: Outline) -> str | None:
        """The shipped checklists find little on a small lesion, whatever it is."""
        if self.model.carcinoma is None or outline.mask.mean() >= LEAST_SHARE:
            return None
        return "The lesion is too small in this picture for its structure to be seen. Zoom in, or crop the photo."

    def _found_outline(self, photo: Photo) -> Outline:
        if self._segmenter is None:
            raise _MaskError("no mask: the model was trained on given masks, so each photo needs one")
        outline = self._segmenter.load().outline([photo])[0]
        if isinstance(outline, NoLesionError):
            raise outline
        return outline


def _cut(source: Source | Photo, part: Part) -> Photo:
    return Photo.from_array(cut_out(source.detail, part)) if isinstance(source, Photo) else read_part(source, part)


def _given_outline(subject: _Subject, source: Source) -> Outline:
    """The mask was drawn on the whole picture."""
    photo = subject.photo
    refuse_featureless(photo)
    try:
        mask = read_mask(source, subject.whole)
        if subject.part:
            mask = resize_mask(cut_out(mask, subject.part), (photo.pixels.shape[1], photo.pixels.shape[0]))
        return Outline.given(photo, mask)
    except ImageError as error:
        raise _MaskError(str(error)) from error


def _doubt_of_age(checklists: Sequence[Checklist], age_input: str | None) -> str | None:
    """Cancers are rare in the young, so their age alone would clear nearly half of the melanomas that they do have."""
    if age_input is None or any(own.flagged or math.isnan(own.values[age_input]) for own in checklists):
        return None
    ageless = (replace(own, values={**own.values, age_input: math.nan}) for own in checklists)
    if all(own.total <= own.threshold + AGE_MAY_CANCEL for own in ageless):
        return None
    return "From the photo alone this lesion is suspicious: only the age keeps it below the threshold."


def _doubt_of_found(outline: Outline) -> str | None:
    if not outline.unsure:
        return None
    return "The outline is unsure, and every measurement depends on it. Check it by eye, or give a mask of your own."


def _doubt_of_given(outline: Outline, lesion: Lesion) -> str | None:
    if outline.leaves_no_skin:
        return "The mask leaves no skin to compare the lesion with."
    try:
        refuse_indistinct(lesion.photo, lesion.mask)
    except NoLesionError:
        return "What the mask covers hardly differs from the skin around it. Check that it is this photo's mask."
    return None
