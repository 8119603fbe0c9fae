"""Applies printed rules as a reader would, from their text alone."""

import re

import numpy as np

_RANGE = re.compile(r"(.+?) is [a-z ]+ \((?:above (\S+)|below (\S+)|(\S+) to (\S+))\)")


def printed_ranges_hold(rules, frame):
    """(rows, rules with conditions): whether every printed range of the rule holds."""
    columns = []
    for line in str(rules).splitlines()[:-1]:
        holds = np.ones(len(frame), bool)
        for clause in line.split("IF ")[1].split(" THEN ")[0].split(" AND "):
            name, above, below, low, high = _RANGE.fullmatch(clause).groups()
            holds &= frame[name].between(float(above or low or "-inf"), float(below or high or "inf"))
        columns.append(holds)
    return np.column_stack(columns)
