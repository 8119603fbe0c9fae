"""Added rules' way from the base to the answer, in points."""

import math
from dataclasses import dataclass

import numpy as np

from afinn_torch.rules.card import first_total
from afinn_torch.rules.explanation.account import Account, Ground
from afinn_torch.rules.links import threshold_points
from afinn_torch.rules.numerals import decimals, percent
from afinn_torch.rules.wording import class_name

_CLASS_DIGITS = 2


@dataclass(frozen=True)
class Step:
    """One bar. The values are rounded as they are printed, so the page adds up to its last digit."""

    name: str
    start: float
    end: float
    ground: Ground | None = None
    working: str = ""  # "0.80 x +1.2"


@dataclass(frozen=True)
class Waterfall:
    """From `base` by `steps` to `total`. From `threshold` up, the answer is the class that the points are for."""

    title: str
    base: float
    steps: tuple[Step, ...]
    total: float
    threshold: float | None
    digits: int
    signed: bool
    outcome: str  # what the total means
    threshold_meaning: str

    @classmethod
    def all_of(cls, account: Account) -> tuple["Waterfall", ...]:
        """One for each target. With several classes, it counts the answer's lead over the runner-up."""
        return tuple(cls._of(account, k) for k in range(account.scales.shape[1]))

    @classmethod
    def _of(cls, account: Account, k: int) -> "Waterfall":
        model, scale = account.model, account.scales[:, k]
        origin = 0.0
        if model.card:  # which counts whole points from 0
            scale = scale / model.card.point
            origin = float(model.consequents[-1] @ scale)
        points = model.consequents @ scale
        size = np.abs(points[:-1]).max(initial=0) or abs(points[-1]) or 1.0
        digits = _CLASS_DIGITS if model.classes else max(0, 2 - math.floor(math.log10(size)))
        digits = 0 if model.card else digits
        base, total = (round(float(value) - origin, digits) for value in (points[-1], account.outputs @ scale))
        steps, reached, own_digits = [], base, decimals(points[:-1])
        for ground in account.deciding[:-1]:
            if worth := float(ground.sentence.rule.then @ scale):
                start, reached = reached, round(reached + round(round(ground.fitness, 2) * worth, digits), digits)
                steps.append(
                    Step(ground.name, start, reached, ground, f"{ground.fitness:.2f} x {worth:+.{own_digits}f}")
                )
        if reached != total:
            traces = round(float(account.remainder @ scale), digits)
            steps.append(Step("Faint rules, and rounding" if traces else "Rounding", reached, total))

        title, threshold, outcome, meaning = f"Points towards {model.targets[k]}", None, "the prediction", ""
        if model.positive is not None and model.threshold is not None:
            title, outcome = (
                f"Points for {class_name(model.positive)}",
                f"a risk of {percent(account.probabilities[model.positive])}",
            )
            threshold = round(cut, digits) if math.isfinite(cut := threshold_points(model)) else None
            if model.card and threshold is not None:
                threshold = first_total(model)
            meaning = f"{class_name(model.positive)} from here up, a risk of {percent(model.threshold)}"
        elif model.card:
            outcome = f"a prediction of {account.outputs[0]:.10g}"
        elif model.classes:
            first, second = map(class_name, account.compared)
            odds = f"{math.exp(total):.{2 if total < 1 else 1}f}" if total < math.log(1000) else "over 1,000"
            title, outcome = f"Points for {first} over {second}", f"{first} is {odds} times as likely"
            threshold, meaning = 0.0, f"below it, {second} would be the answer"
        return cls(title, base, tuple(steps), total, threshold, digits, bool(model.classes), outcome, meaning)

    def level(self, value: float) -> str:
        """A place on the scale, as text."""
        return f"{value:{'+' * self.signed}z.{self.digits}f}"

    def change(self, step: Step) -> str:
        """What a step adds, as text."""
        return f"{step.end - step.start:+z.{self.digits}f}"

    def place(self, value: float) -> float:
        """How far along the scale a value lies, from 0 to 100."""
        marks = [self.base, *(step.end for step in self.steps), *([] if self.threshold is None else [self.threshold])]
        low, high = min(marks), max(marks)
        return round(100 * (value - low) / (high - low), 2) if high > low else 50.0
