"""What screening says about one photo."""

import datetime
from dataclasses import dataclass, field
from enum import StrEnum

from afinn_features.extraction import Measurement
from afinn_features.images import Photo
from afinn_torch.data.layout import Label
from afinn_torch.rules.explanation import Explanation
from afinn_torch.rules.numerals import percent
from afinn_torch.screening.checklist import Checklist
from afinn_torch.screening.models import ScreeningModel

OK = "ok"


class Decision(StrEnum):
    """None of these is a diagnosis."""

    SUSPICIOUS = "suspicious"
    LOW_SUSPICION = "low suspicion"
    INCONCLUSIVE = "inconclusive"  # a low score that there is reason to doubt
    CANNOT_ASSESS = "cannot assess"


@dataclass(frozen=True, eq=False)
class Grounds:
    """What lies behind the risks. `concern` and `explanation` are those of the first checklist."""

    measurement: Measurement
    checklists: tuple[Checklist, ...]
    given_mask: bool
    outline_doubt: str | None
    picture_doubt: str | None
    age_doubt: str | None
    cut_out: bool  # the photo lay inside a screenshot or a border

    @property
    def concern(self) -> Label:
        return self.checklists[0].concern

    @property
    def explanation(self) -> Explanation:
        return self.checklists[0].explanation

    @property
    def doubts(self) -> tuple[str, ...]:
        """Why a low score would be no reassurance."""
        return tuple(filter(None, (self.picture_doubt, self.outline_doubt, self.age_doubt)))


@dataclass(frozen=True, eq=False, repr=False)
class ScreeningRecord:
    """One photo's result, as its page is made from it.

    `status` is "ok", or why the photo cannot be assessed; then there are no `grounds` and no risks.
    """

    image_id: str
    status: str
    model: ScreeningModel
    photo: Photo | None = None  # None if the file could not be read
    grounds: Grounds | None = None
    age: float | None = None
    mask_refused: bool = False  # the status is about the mask, not the photo
    date: datetime.date = field(default_factory=datetime.date.today)

    @property
    def checklists(self) -> tuple[Checklist, ...]:
        """The findings and their points: for melanoma, then for carcinoma if the model has that checklist."""
        return self.grounds.checklists if self.grounds else ()

    @property
    def risk(self) -> float | None:
        """The probability of melanoma, or of your own model's class of concern."""
        return self.checklists[0].risk if self.checklists else None

    @property
    def carcinoma_risk(self) -> float | None:
        """The probability of basal or squamous cell carcinoma."""
        return self.checklists[1].risk if len(self.checklists) > 1 else None

    @property
    def suspicious_for(self) -> tuple[str, ...]:
        """The concern of each checklist that reaches its threshold."""
        return tuple(str(checklist.concern) for checklist in self.checklists if checklist.flagged)

    @property
    def decision(self) -> Decision:
        """A doubtful score can raise an alarm, but never reassure."""
        if self.grounds is None:
            return Decision.CANNOT_ASSESS
        if self.suspicious_for:
            return Decision.SUSPICIOUS
        return Decision.INCONCLUSIVE if self.grounds.doubts else Decision.LOW_SUSPICION

    @property
    def cautions(self) -> tuple[str, ...]:
        """Sentences on what weakens the result, the gravest first."""
        if self.grounds is None:
            return ()
        outline, cautions = self.grounds.measurement.outline, list(self.grounds.doubts)
        cautions += [f"{note[0].upper()}{note[1:]}." for note in outline.notes]
        if outline.cut_off:
            cautions.append("The lesion runs out of the picture, so only the visible part was measured.")
        if self.grounds.cut_out:
            cautions.append("The photo was cut out of a screenshot or a border. Check that it is whole.")
        if self.age is not None and self.model.age_input is None:
            cautions.append("This model does not use the age.")
        if any(self.model.age_input in checklist.outside for checklist in self.checklists):
            cautions.append("The model was not trained on patients of this age.")
        return tuple(cautions)

    @property
    def summary(self) -> str:
        """The decision with its risks, or with the reason for having none."""
        if not self.checklists:
            return f"{self.decision} ({self.status})"
        risks = ", ".join(f"{checklist.concern} risk {percent(checklist.risk)}" for checklist in self.checklists)
        named = f" for {' and '.join(self.suspicious_for)}" if self.suspicious_for else ""
        return f"{self.decision}{named} ({risks})"

    def __str__(self) -> str:
        return f"{self.image_id}: {self.summary}"

    def __repr__(self) -> str:
        return f"<Screening {self}>"
