"""Works a printed page of added rules as a reader would, from its text alone."""

import re

import numpy as np

_RAMP = re.compile(r"(.+?) (?:above|below|is at least|is at most) \S+ \(from (\S+) to ([^;)]+)\)")
_BAND = re.compile(r"(.+?) around (\S+) to (\S+) \(.*\)")


def printed_rules(rules):
    """Each rule's conditions, points, cases and observed figure, for one output on numbers without blanks."""
    pattern = r"^ ?\d+\. IF (.*) THEN (\S+) +\[([\d,]+) cases, (?:mean )?([-\d.]+)"
    return [
        (premise.split(" AND "), float(points), int(cases.replace(",", "")), float(observed))
        for premise, points, cases, observed in re.findall(pattern, str(rules), re.M)
    ]


def counts(condition, frame):
    """What a condition counts, along straight lines."""
    if ramp := _RAMP.fullmatch(condition):
        start, full = float(ramp[2]), float(ramp[3])
        return ((frame[ramp[1]] - start) / (full - start)).clip(0, 1).to_numpy()
    name, low, high = _BAND.fullmatch(condition).groups()
    low, high = float(low), float(high)
    return np.interp(frame[name], [1.5 * low - high / 2, (low + high) / 2, 1.5 * high - low / 2], [0, 1, 0])


def total_by_hand(rules, frame):
    total = float(re.search(r"Start at ([-+\d.]*\d)", str(rules))[1])
    for conditions, points, *_ in printed_rules(rules):
        total += points * np.prod([counts(condition, frame) for condition in conditions], axis=0)
    return total
