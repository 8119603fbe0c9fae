"""What screening says about one photo."""

from dataclasses import dataclass
from enum import StrEnum

from afinn_features.extraction import Measurement
from afinn_features.files import StrPath, write_text
from afinn_features.images import Photo
from afinn_torch.data.layout import Label
from afinn_torch.rules.explanation import Explanation
from afinn_torch.rules.numerals import percent

OK = "ok"


class Decision(StrEnum):
    """None of these is a diagnosis."""

    SUSPICIOUS = "suspicious"
    LOW_SUSPICION = "low suspicion"
    INCONCLUSIVE = "inconclusive"  # a low score on a doubtful outline
    CANNOT_ASSESS = "cannot assess"


@dataclass(frozen=True, eq=False)
class Grounds:
    """What lies behind a risk. `concern` is the class that the risk speaks of."""

    concern: Label
    measurement: Measurement
    explanation: Explanation
    given_mask: bool
    outline_doubt: str | None


@dataclass(frozen=True, eq=False, repr=False)
class Screening:
    """One photo's result. `print` it, show it in a notebook, or call `to_html`.

    `status` is "ok", or why the photo cannot be assessed; then there are no `grounds` and no `risk`.
    """

    image_id: str
    status: str
    photo: Photo | None = None  # None if the file could not be read
    grounds: Grounds | None = None

    @property
    def risk(self) -> float | None:
        """The rules' probability for the class of concern."""
        return self.grounds.explanation.probabilities[self.grounds.concern] if self.grounds else None

    @property
    def decision(self) -> Decision:
        """A doubtful outline may have missed the worrying part, so it can raise an alarm but never reassure."""
        if self.grounds is None:
            return Decision.CANNOT_ASSESS
        if self.grounds.explanation.answer == self.grounds.concern:
            return Decision.SUSPICIOUS
        return Decision.INCONCLUSIVE if self.grounds.outline_doubt else Decision.LOW_SUSPICION

    @property
    def cautions(self) -> tuple[str, ...]:
        """Sentences on what weakens the result, the gravest first."""
        if self.grounds is None:
            return ()
        cautions = [self.grounds.outline_doubt] if self.grounds.outline_doubt else []
        if self.grounds.measurement.outline.cut_off:
            cautions.append("The lesion runs out of the picture, so only the visible part was measured.")
        return (*cautions, *self.grounds.explanation.cautions)

    def to_html(self, path: StrPath | None = None) -> str:
        """A self-contained page, also written to `path` if one is given."""
        from afinn_torch.screening.page import render_case

        page = render_case(self)
        if path is not None:
            write_text(path, page)
        return page

    def _repr_html_(self) -> str:
        from afinn_torch.screening.page import render_case

        return render_case(self, fragment=True)

    def __str__(self) -> str:
        detail = self.status if self.risk is None else f"risk {percent(self.risk)}"
        return f"{self.image_id}: {self.decision} ({detail})"

    def __repr__(self) -> str:
        return f"<Screening {self}>"
