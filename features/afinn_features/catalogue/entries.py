"""The kinds of clinical feature, and the words for their grades."""

from collections.abc import Iterator
from dataclasses import replace

from afinn_features.catalogue.feature import Feature

Grades = tuple[str, str, str, str, str]

DEGREE = ("very slight", "slight", "moderate", "marked", "very marked")
LEVEL = ("very low", "low", "moderate", "high", "very high")
SIZE = ("very small", "small", "medium", "large", "very large")
# Most lesions have none of these, so the grade around the mean starts at zero and must be true of zero.
PATCH = ("negligible", "minimal", "scant", "noticeable", "conspicuous")


def graded(name: str, label: str, unit: str, definition: str, grades: Grades = DEGREE, method: str = "") -> Feature:
    return Feature(name, "clinical", label, unit, definition, grades[1], grades[3], grades, method=method)


def doubled(name: str, label: str, definition: str, grades: Grades = DEGREE, method: str = "") -> Feature:
    return graded(name, label, "", f"{definition} One more on its scale is about twice as much.", grades, method)


def counted(name: str, label: str, noun: str, definition: str) -> Feature:
    return Feature(name, "clinical", label, "", definition, grades=LEVEL, counts=noun)


def share(name: str, label: str, what: str, method: str = "", grades: Grades = PATCH) -> Feature:
    return graded(name, label, "%", f"Share of the lesion {what}.", grades, method)


def group(name: str, *features: Feature) -> Iterator[Feature]:
    return (replace(feature, group=name) for feature in features)
