"""Numbers as text, with no more digits than matter."""

import math
from collections.abc import Iterable

from afinn_torch.rules.schema import Model, StoredRule


def plain(value: float) -> str:
    """The shortest text of a number that has been rounded."""
    return f"{value + 0.0:.15g}"


def decimals(values: Iterable[float], most_digits: int = 5, scale: float | None = None) -> int:
    """The fewest decimals that show all `values` exactly; if those are too many, enough to tell them apart.

    With a `scale`, the result may be negative, and counts from that in place of the largest value.
    """
    values = list(values)
    size = scale or max(map(abs, values), default=0.0)
    if not 0 < size < math.inf:
        return 0
    first = -math.floor(math.log10(size))
    fewest = first if scale else 0
    for digits in range(fewest, max(fewest, first + (most_digits or 4) - 1) + 1):
        if all(abs(round(value, digits) - value) < 1e-6 * size for value in values):
            return digits
    return max(fewest, first + 2)


def percent(share: float) -> str:
    """To a tenth of a percent, and never rounded to none or all."""
    if 0 < share < 0.001 or 0.999 < share < 1:
        return "under 0.1%" if share < 0.5 else "over 99.9%"
    return f"{100 * share:.1f}".removesuffix(".0") + "%"


def rough_percent(share: float) -> str:
    """To a percent, and never rounded to none or all."""
    if 0 < share < 0.01:
        return "under 1%"
    return "over 99%" if 0.99 < share < 1 else f"{share:.0%}"


def rate(share: float) -> str:
    """In percent, without the sign: whole, but for the digits that keep it from reading as none or all."""
    edge = 100 * min(share, 1 - share)
    return f"{100 * share:.{0 if edge >= 0.95 or edge < 1e-9 else 1 if edge >= 0.095 else 2}f}"


def counted_cases(cases: float) -> str:
    """ "143 cases"."""
    return f"{cases:,.0f} case{'s' * (round(cases) != 1)}"


def observed_text(model: Model, rule: StoredRule, output: int) -> str:
    """A rule's rate or mean with its interval: "73% (65 to 80)"."""
    assert rule.observed is not None
    seen = rule.observed[output]
    if model.classes:
        return f"{rate(seen.value)}% ({rate(seen.low)} to {rate(seen.high)})"
    reach = (seen.high - seen.low) / 2
    digits = -math.floor(math.log10(reach / 3)) if reach > 1e-9 * abs(seen.value) else 12
    mean, low, high = (
        f"{round(v, digits):z.{digits}f}" if 0 < digits < 8 else plain(round(v, digits)) for _, v in seen
    )
    return f"mean {mean} ({low} to {high})"
