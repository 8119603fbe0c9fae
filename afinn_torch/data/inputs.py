"""What a model remembers about each input column."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator


class Record(BaseModel):
    """An immutable, validated value that refuses unknown fields and non-finite numbers."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Interval(Record):
    """From `low` to `high`, both included."""

    low: float
    high: float

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.low > self.high:
            raise ValueError(f"low ({self.low}) is above high ({self.high})")
        return self


class Spread(Record):
    """A mean and a standard deviation."""

    mean: float
    sd: float = Field(ge=0)


class NumberInput(Record):
    """A numeric column, in its own units; or an ordered category, whose `levels` count from 0."""

    kind: Literal["number"] = "number"
    name: str
    label: str
    unit: str = ""
    membership: str = "gaussian"
    levels: tuple[str, ...] | None = None
    clip: Interval | None = None  # averaged rules see inputs clipped to this
    fill: float | None = None  # and this, the training median, in place of a blank
    blanks: bool = False  # some training cells were blank
    middle: Interval | None = None  # holds all but the outer 2% of the training values at each end
    usual: Interval  # a value beyond this is far outside the training data
    mean: float
    sd: float = Field(gt=0)
    whole: bool = False  # every training value was a whole number
    grades: tuple[str, str, str, str, str] | None = None  # words in place of "very small" to "very large"
    counts: str | None = None  # the plural noun, where the value counts things
    by_class: tuple[Spread, ...] = ()  # in the order of the model's classes


class CategoryInput(Record):
    """A categorical or boolean column. The level `None` is a missing cell, where training saw some."""

    kind: Literal["category"] = "category"
    name: str
    label: str
    levels: tuple[str | None, ...] = Field(min_length=1)
    by_class: tuple[tuple[float, ...], ...] = ()  # for each class, the share of its cases at each level

    @property
    def blanks(self) -> bool:
        """Whether some training cells were blank."""
        return None in self.levels


Input = Annotated[NumberInput | CategoryInput, Field(discriminator="kind")]
