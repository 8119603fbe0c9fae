"""A screening model: its checklists, its version, and how often it is known to be wrong."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from pydantic import Field

from afinn_features.errors import InputError
from afinn_features.files import StrPath
from afinn_features.tables.names import snake
from afinn_torch.data.inputs import Input, NumberInput, Record
from afinn_torch.data.layout import Label
from afinn_torch.rules import RuleBase

SHIPPED_MODEL = Path(__file__).parent / "model" / "rules.json"
SHIPPED_CARCINOMA = SHIPPED_MODEL.with_name("carcinoma.json")
SHIPPED_ERRORS = SHIPPED_MODEL.with_name("errors.json")
AGE = "age"
OLDEST = 120
_CONCERNS = ("melanoma", "mel", "malignant")


class ErrorRates(Record):
    """Shares of held-out lesions: cancers that got "low suspicion", and harmless ones that did not."""

    melanomas_missed: float = Field(ge=0, le=1)
    melanomas_missed_in_small_copies: float = Field(ge=0, le=1)  # ISIC 2017's; the rest are of MILK10k
    carcinomas_missed: float = Field(ge=0, le=1)
    nevi_referred: float = Field(ge=0, le=1)
    other_harmless_referred: float = Field(ge=0, le=1)


class Errors(Record):
    """The content of errors.json."""

    lesions: int
    without_age: ErrorRates
    with_age: ErrorRates


@dataclass(frozen=True, eq=False)
class ScreeningModel:
    """`rules` give the risk. Only the shipped model has a `carcinoma` checklist and measured `errors`."""

    rules: RuleBase
    carcinoma: RuleBase | None = None
    errors: Errors | None = None

    @classmethod
    def load(cls, model: RuleBase | StrPath | None) -> Self:
        """The shipped rules bring their other files along, however they are named."""
        shipped = RuleBase.load(SHIPPED_MODEL)
        rules = shipped if model is None else model if isinstance(model, RuleBase) else RuleBase.load(model)
        if rules != shipped:
            return cls(rules)
        return cls(rules, RuleBase.load(SHIPPED_CARCINOMA), Errors.model_validate_json(SHIPPED_ERRORS.read_bytes()))

    @property
    def checklists(self) -> tuple[RuleBase, ...]:
        return (self.rules,) if self.carcinoma is None else (self.rules, self.carcinoma)

    @cached_property
    def inputs(self) -> dict[str, Input]:
        """What any checklist asks for, by name."""
        return {spec.name: spec for rules in self.checklists for spec in rules.inputs}

    @cached_property
    def age_input(self) -> str | None:
        """The name under which the rules ask for the age, if they do."""
        numbers = (name for name, spec in self.inputs.items() if isinstance(spec, NumberInput) and not spec.levels)
        return next(filter(is_age, numbers), None)

    @cached_property
    def version(self) -> str:
        """Eight digits of a hash, which change with any number in the rules."""
        content = "".join(rules.model.model_dump_json(exclude_defaults=True) for rules in self.checklists)
        return hashlib.sha256(content.encode()).hexdigest()[:8]


def is_age(column: str) -> bool:
    """Whether a column's name is "age" or one of ISIC's names for it."""
    return snake(column) in (AGE, "age_years", "age_approx", "age_approximate")


def check_age(age: float) -> None:
    if not 0 <= age <= OLDEST:
        raise InputError(f"the age must be a number of years from 0 to {OLDEST}, not {age:g}")


def concern_of(rules: RuleBase) -> Label:
    """The class that a high risk stands for."""
    named = [label for label in rules.classes if str(label).casefold() in _CONCERNS]
    concern = rules.positive if rules.positive is not None else named[0] if len(named) == 1 else None
    if concern is None or (named and concern not in named):
        raise InputError("screening needs a model whose positive class is the worrying one: train with --positive")
    return concern
