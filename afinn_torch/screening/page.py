"""The page for one photo."""

from functools import cache, partial
from importlib import metadata

from jinja2 import Environment

from afinn_features.catalogue import CATALOGUE
from afinn_features.masks import WHAT_A_MASK_IS
from afinn_features.measures import measure
from afinn_features.measures.clinical.colours import PRESENT
from afinn_torch.pages import environment as shared_environment
from afinn_torch.rules.numerals import percent
from afinn_torch.screening import printing
from afinn_torch.screening.checklist import threshold_total
from afinn_torch.screening.pictures import evidence_url, photo_url
from afinn_torch.screening.result import Decision, ScreeningRecord

COLOURS = ("light brown", "dark brown", "black", "blue-grey", "red", "white")
_ABOUT_COLOURS = ("colour_count", "colour_variety")


@cache
def environment(*packages: str) -> Environment:
    """The screening templates, together with those of each named package. Every value is escaped."""
    pages = shared_environment(*packages, "afinn_torch.screening")
    pages.filters |= {"percent": percent, "sentence": lambda text: text[:1].upper() + text[1:]}
    pages.globals |= {
        "catalogue": CATALOGUE,
        "printing": printing,
        "threshold_total": threshold_total,
        "Decision": Decision,
        "release": metadata.version("afinn-torch"),
        "what_a_mask_is": WHAT_A_MASK_IS,
        "about_colours": _ABOUT_COLOURS,
        "all_colours": COLOURS,
    }
    return pages


def render_case(screening: ScreeningRecord, *, fragment: bool = False) -> str:
    """A whole page, or with `fragment` only its content. Pictures are inline, and carry no metadata."""
    grounds = screening.grounds
    return (
        environment()
        .get_template("case.html")
        .render(
            case=screening,
            lists=[printing.PrintedChecklist.of(checklist) for checklist in screening.checklists],
            photo=photo_url(screening),
            evidence=cache(partial(evidence_url, grounds.measurement.lesion)) if grounds else None,
            colours=_counted_colours(screening),
            fragment=fragment,
        )
    )


def _counted_colours(screening: ScreeningRecord) -> list[str]:
    if screening.grounds is None or screening.model.inputs.keys().isdisjoint(_ABOUT_COLOURS):
        return []
    names = [f"{colour.replace(' ', '_').replace('-', '_')}_area" for colour in COLOURS]
    shares = measure(screening.grounds.measurement.lesion, names).values()
    return [colour for colour, share in zip(COLOURS, shares, strict=True) if share >= PRESENT]
