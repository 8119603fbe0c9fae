"""Templates and colours for the HTML pages. Every value is escaped, and no page loads anything."""

import re
from functools import cache
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

# They stay apart for colour-blind readers; templates/style.css holds the same.
RED, BLUE, AMBER, GREY, INK, LINE = "#c4402f", "#2b6cb0", "#d99a00", "#8a94a0", "#1c2430", "#dde2e8"


@cache
def environment(*packages: str) -> Environment:
    """The shared templates, together with those in the `templates` folder of each named package."""
    loader = ChoiceLoader([PackageLoader(package) for package in (*packages, __name__)])
    pages = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    pages.globals["fragment"] = False
    pages.filters["each_output"] = each_output
    return pages


def render(template: str, **values: Any) -> str:
    """A whole page; with `fragment=True`, its content for a notebook, with styles that reach nothing outside it."""
    return environment().get_template(template).render(values)


def each_output(figures: str) -> list[str]:
    """Where a cell such as "a +1.2, b -0.4" is best broken into lines."""
    return re.split(r"(?<=[\d)]), ", figures)


def shortened(line: str, longest: int) -> str:
    """With its middle left out, if it is too long."""
    return line if len(line) <= longest else f"{line[: longest * 2 // 3]}…{line[1 - longest // 3 :]}"
