"""The JSON that programs get."""

from pydantic import BaseModel, Field

from afinn_torch.rules.explanation.case import Ground
from afinn_torch.screening import Decision, Screening


class Condition(BaseModel):
    """One of a rule's conditions, set against the photo."""

    feature: str = Field(description="The feature's name, a key of `features`.")
    label: str = Field(description="The feature in plain words.")
    asks: str = Field(description="What the rule asks for.")
    found: str = Field(description="What the photo shows.")
    holds: bool = Field(description="Whether the value lies in the rule's range.")
    membership: float = Field(description="How well it matches, from 0 to 1.")


class Rule(BaseModel):
    """One rule's part in the answer."""

    name: str = Field(description='"Rule 3", or "Otherwise".')
    conclusion: str = Field(description="The class that the rule speaks for.")
    fitness: float = Field(description="Its share of all the firing, from 0 to 1.")
    conditions: list[Condition] = Field(description="All of its conditions.")

    @classmethod
    def of(cls, ground: Ground) -> "Rule":
        conditions = [
            Condition(
                feature=check.clause.input.name,
                label=check.clause.input.label,
                asks=check.asks,
                found=check.found,
                holds=check.holds,
                membership=check.membership,
            )
            for check in ground.checks
        ]
        conclusion = ground.sentence.conclusion
        return cls(name=ground.name, conclusion=conclusion, fitness=ground.fitness, conditions=conditions)


class Result(BaseModel):
    """What screening says about one photo. It is not a diagnosis."""

    image_id: str = Field(description="The file's name without its extension.")
    status: str = Field(description='"ok", or why the photo cannot be assessed.')
    decision: Decision = Field(description='"inconclusive" is a low score on a doubtful outline.')
    risk: float | None = Field(description="From 0 to 1; null if the photo cannot be assessed.")
    threshold: float | None = Field(None, description='The risk from which the decision is "suspicious".')
    cautions: list[str] = Field(description="What weakens the result.")
    outline_confidence: float | None = Field(None, description="From 0 to 1; null for a mask of your own.")
    features: dict[str, float] = Field({}, description="The measurements that the model uses.")
    rules: list[Rule] = Field([], description="The rules that decided, the strongest first.")

    @classmethod
    def of(cls, case: Screening) -> "Result":
        result = cls(
            image_id=case.image_id,
            status=case.status,
            decision=case.decision,
            risk=case.risk,
            cautions=list(case.cautions),
        )
        if grounds := case.grounds:
            result.threshold = grounds.explanation.model.threshold
            result.outline_confidence = None if grounds.given_mask else grounds.measurement.outline.confidence
            result.features = grounds.measurement.features
            result.rules = [Rule.of(ground) for ground in grounds.explanation.deciding]
        return result


class Refusal(BaseModel):
    """A request that was not carried out."""

    detail: str = Field(description="The reason.")
