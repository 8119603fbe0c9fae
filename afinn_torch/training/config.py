"""The settings of a fit, from YAML, flags or Python."""

import difflib
import pkgutil
from collections.abc import Mapping
from functools import partial
from importlib import resources
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import Field, ValidationError, field_validator

from afinn_features.errors import InputError
from afinn_features.files import StrPath
from afinn_torch.data.inputs import Record

NAMED_CONFIGS = resources.files("afinn_torch") / "configs"
EVERY_OTHER_COLUMN = "*"

Count = Annotated[int, Field(ge=1)]


class Config(Record):
    """How rules are learned. docs/extending.md explains each setting."""

    recipe: Literal["compact", "paper"] = "compact"
    membership: str | dict[str, str] = "gaussian"
    plugins: tuple[str, ...] = ()
    max_rules: Annotated[int, Field(ge=1, le=5000)] | None = None
    max_conditions: Count | None = 4
    monotonic_cst: dict[str, Literal[-1, 0, 1]] = Field(default_factory=dict)
    given_rules: tuple[str, ...] = ()
    select: Count | None = None
    select_kernel: Literal["rbf", "linear"] = "rbf"
    creation_threshold: float = Field(0.2, gt=0)
    class_weight: Literal["balanced"] | dict[str | bool | int | float, Annotated[float, Field(ge=0)]] | None = None
    sensitivity: Annotated[float, Field(gt=0, le=1)] | None = None
    folds: int = Field(5, ge=0)
    regularisation: float = Field(1.0, ge=0)
    teacher: bool = True
    loss: Any = None  # each of these three as `resolved` takes it
    penalty: Any = None
    optimizer: Any = None
    validation_share: Annotated[float, Field(ge=0, le=0.5)] | None = None
    learning_rate: float = Field(0.08, gt=0, le=10)
    epochs: Count = 10
    steps_per_epoch: Count | None = None
    batch_size: Count | None = None
    seed: int = Field(0, ge=0, lt=1 << 32)
    trainer: dict[str, Any] = Field(default_factory=dict)  # arguments of Lightning's Trainer
    data: dict[str, Any] = Field(default_factory=dict)  # the table and its column roles, for the command line

    @field_validator("given_rules", mode="before")
    @classmethod
    def _as_lines(cls, rules: Any) -> Any:
        return () if rules is None else rules.splitlines() if isinstance(rules, str) else rules

    @classmethod
    def load(cls, source: StrPath | None) -> Self:
        """A named config ("paper", "default"), a YAML file, or the defaults for None."""
        if source is None:
            return cls()
        named = NAMED_CONFIGS / f"{source}.yaml"
        file = named if str(source).isidentifier() and named.is_file() else Path(source)
        if not file.is_file():
            raise InputError(f"config {str(source)!r} is neither a file nor one of 'paper' and 'default'")
        try:
            settings = yaml.safe_load(file.read_bytes()) or {}
        except yaml.YAMLError as error:
            raise InputError(f"{source} is not valid YAML: {error}") from None
        if not isinstance(settings, dict):
            raise InputError(f"{source} must hold settings, one 'name: value' a line")
        base = cls.load("paper") if settings.get("recipe") == "paper" and file is not named else cls()
        return base.changed(settings, origin=str(source))

    def changed(self, settings: Mapping[str, Any], origin: str = "settings") -> Self:
        """A validated copy with other values."""
        for name in settings.keys() - type(self).model_fields.keys():
            raise InputError(f"{origin}: {unknown_setting(str(name), list(type(self).model_fields))}")
        try:
            return type(self)(**{**dict(self), **settings})
        except ValidationError as error:
            first = error.errors()[0]
            raise InputError(f"{origin}: {first['loc'][0]} is {first['input']!r}. {first['msg']}") from None

    def family_of(self, column: str) -> str:
        """The name of a column's membership family."""
        if isinstance(self.membership, str):
            return self.membership
        return self.membership.get(column, self.membership.get(EVERY_OTHER_COLUMN, "gaussian"))

    def to_yaml(self) -> str:
        """Every setting, as `load` reads it."""
        return yaml.safe_dump(self.model_dump(mode="json"), sort_keys=False, allow_unicode=True)


def resolved(given: Any, setting: str, *, later: bool = False) -> Any:
    """An object as it is, the one that a dotted name stands for, or one made from `class_path` and `init_args`.

    With `later`, the class is not called yet, as an optimiser has to be given its parameters first.
    """
    try:
        if isinstance(given, str):
            return pkgutil.resolve_name(given)
        if isinstance(given, Mapping):
            make = partial(pkgutil.resolve_name(given["class_path"]), **given.get("init_args", {}))
            return make if later else make()
    except (ImportError, AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{setting}: cannot make {given!r} from a name, or class_path and init_args: {error}"
        ) from error
    return given


def unknown_setting(name: str, known: list[str]) -> str:
    """A message that offers the nearest known name."""
    near = difflib.get_close_matches(name, known, n=1)
    return f"unknown setting {name!r}; " + (f"did you mean {near[0]!r}?" if near else f"known: {', '.join(known)}")
