"""What the catalogue records about one feature."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Feature:
    """A measurement, and the words in which a rule speaks of it.

    `name` is the table's column and `family` the key of the function that measures it. `label` is a plain noun
    phrase, and `low` and `high` complete "<label> is ...". `grades`, where given, replace the five steps from
    "very small" to "very large". `unit` is empty for a pure number. `counts` marks a whole number of things and holds
    their plural noun, so that wording is made from the number ("three colours").

    A clinical feature also has a `group` of features that are measured together, and its `definition` is in a
    clinician's words, with any technical detail in `method`. `melanoma` and `carcinoma` say what dermoscopy expects
    of a higher value: 1 for more risk, -1 for less, and 0 for nothing.
    """

    name: str
    family: str
    label: str
    unit: str
    definition: str
    low: str = "low"
    high: str = "high"
    grades: tuple[str, str, str, str, str] | None = None
    counts: str | None = None
    group: str = ""
    method: str = ""
    melanoma: int = 0
    carcinoma: int = 0
