"""The JSON that programs get."""

import json

from pydantic import BaseModel, Field

from afinn_features.drawn import draw_lesion
from afinn_features.images import Photo
from afinn_torch.rules.terms import membership
from afinn_torch.screening import Decision, Screener, Screening, checklist, printing


class Condition(BaseModel):
    """One of a rule's conditions, set against the photo."""

    feature: str = Field(description='The feature\'s name: a key of `features`, or "age".')
    label: str = Field(description="The feature in plain words.")
    asks: str = Field(description="What the rule asks for.")
    found: str = Field(description="What the photo shows.")
    holds: bool = Field(description="Whether the value lies in the rule's range.")
    membership: float = Field(description="How far the condition holds, from 0 to 1.")

    @classmethod
    def of(cls, sign: checklist.Sign) -> "Condition":
        return cls(
            feature=sign.clause.input.name,
            label=sign.clause.input.label,
            asks=printing.asks(sign.clause),
            found=printing.found(sign),
            holds=sign.met,
            membership=float(membership(sign.clause, [sign.value])[0]),
        )


class Rule(BaseModel):
    """One finding's part in a total."""

    name: str = Field(description='"Rule 3", or "Otherwise".')
    conclusion: str = Field(description="The class that the rule's points speak for.")
    fitness: float = Field(description="The share of its full points that it gives, from 0 to 1.")
    points: float = Field(description="What it adds to the total.")
    conditions: list[Condition] = Field(description="All of its conditions.")

    @classmethod
    def of(cls, finding: checklist.Finding, owner: checklist.Checklist) -> "Rule":
        return cls(
            name=f"Rule {finding.sentence.number}" if finding.sentence.number else "Otherwise",
            conclusion=str(owner.concern if finding.full_points > 0 else owner.rival),
            fitness=finding.share,
            points=finding.points,
            conditions=list(map(Condition.of, finding.signs)),
        )


class Checklist(BaseModel):
    """One set of rules, applied to the photo."""

    concern: str = Field(description='"melanoma" or "carcinoma", or your own model\'s positive class.')
    risk: float = Field(description="From 0 to 1.")
    flagged: bool = Field(description="Whether the total reaches the threshold, which makes the photo suspicious.")
    total: float = Field(description="The sum of the rules' points.")
    threshold: float = Field(description="In points.")
    rules: list[Rule] = Field(description="Every rule, those that give most first.")

    @classmethod
    def of(cls, own: checklist.Checklist) -> "Checklist":
        return cls(
            concern=str(own.concern),
            risk=own.risk,
            flagged=own.flagged,
            total=own.total,
            threshold=own.threshold,
            rules=[Rule.of(finding, own) for finding in own.findings],
        )


class Result(BaseModel):
    """What screening says about one photo. It is not a diagnosis."""

    image_id: str = Field(description="The file's name without its extension.")
    status: str = Field(description='"ok", or why the photo cannot be assessed.')
    decision: Decision = Field(description='"inconclusive" is a low score with a doubt, which `cautions` names.')
    suspicious_for: list[str] = Field(description="The concern of each checklist that is flagged.")
    risk: float | None = Field(description="Of melanoma, from 0 to 1; null if the photo cannot be assessed.")
    carcinoma_risk: float | None = Field(
        description="Of basal or squamous cell carcinoma; null also for your own model."
    )
    threshold: float | None = Field(None, description='The `risk` from which the decision is "suspicious".')
    age: float | None = Field(description="The age that was given.")
    version: str = Field(description="The model's. It changes with any number in the rules.")
    cautions: list[str] = Field(description="What weakens the result.")
    outline_confidence: float | None = Field(None, description="From 0 to 1; null for a mask of your own.")
    features: dict[str, float] = Field({}, description="The measurements that the model uses.")
    checklists: list[Checklist] = Field(description="The grounds for `risk`, then for `carcinoma_risk`.")
    rules: list[Rule] = Field([], description="The first checklist's rules.")

    @classmethod
    def of(cls, case: Screening) -> "Result":
        result = cls(
            image_id=case.image_id,
            status=case.status,
            decision=case.decision,
            suspicious_for=list(case.suspicious_for),
            risk=case.risk,
            carcinoma_risk=case.carcinoma_risk,
            age=case.age,
            version=case.model.version,
            cautions=list(case.cautions),
            checklists=list(map(Checklist.of, case.checklists)),
        )
        if grounds := case.grounds:
            result.threshold = case.model.rules.threshold
            result.outline_confidence = None if grounds.given_mask else grounds.measurement.outline.confidence
            result.features = grounds.measurement.features
            result.rules = result.checklists[0].rules
        return result


class Refusal(BaseModel):
    """A request that was not carried out."""

    detail: str = Field(description="The reason.")


def sample_answer(screener: Screener) -> str:
    """This model's answer for a drawn lesion, shortened."""
    photo = Photo.from_array(draw_lesion(2, melanoma=True).pixels)
    result = Result.of(screener.screen(photo, age=60 if screener.model.age_input else None, image_id="lesion"))
    result.rules = result.rules[:1]
    for own in result.checklists:
        own.rules = own.rules[:1]
    return json.dumps(json.loads(result.model_dump_json(), parse_float=lambda text: round(float(text), 3)), indent=1)
