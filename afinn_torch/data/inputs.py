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
    """A numeric column. All values are in its own units."""

    kind: Literal["number"] = "number"
    name: str
    label: str
    unit: str = ""
    membership: str = "gaussian"
    clip: Interval | None = None  # inputs are clipped to this before any rule sees them
    fill: float  # stands in for a missing cell: the training median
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


Input = Annotated[NumberInput | CategoryInput, Field(discriminator="kind")]
