"""Renders the HTML pages. Every value is escaped, and no page loads anything."""

from functools import cache
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from afinn_torch.plots.bands import BandChart
from afinn_torch.rules.explanation import text
from afinn_torch.rules.numerals import percent
from afinn_torch.rules.page import PrintedTable


@cache
def environment(*packages: str) -> Environment:
    """The shared templates, together with those in the `templates` folder of each named package."""
    loader = ChoiceLoader([PackageLoader(package) for package in (*packages, "afinn_torch.plots")])
    pages = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    pages.filters["percent"] = percent
    pages.globals |= {"BandChart": BandChart, "words": text, "PrintedTable": PrintedTable, "fragment": False}
    return pages


def render(template: str, **values: Any) -> str:
    """A whole page."""
    return environment().get_template(template).render(values)


def render_fragment(template: str, **values: Any) -> str:
    """The same content for a notebook, with styles that reach nothing outside it."""
    return render(template, fragment=True, **values)
