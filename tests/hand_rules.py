"""Rule bases written by hand, tables for them, and their answers worked out from the formulas in plain Python."""

import math

import numpy as np
import pandas as pd

from afinn_torch import RuleBase
from afinn_torch.data.inputs import CategoryInput, Interval, NumberInput, Spread
from afinn_torch.rules.schema import Model, StoredCondition, StoredRule

SHAPES = {
    "gaussian": None,
    "two_sided_gaussian": {"skew": 0.7},
    "bell": {"slope": 2.5},
    "triangular": None,
    "trapezoidal": {"plateau": 0.3},
    "sigmoid": None,
}
TASKS = {"binary": ("nevus", "melanoma"), "multiclass": ("a", "b", "c"), "regression": ()}
AWKWARD = (
    "=cmd|' /C calc'!A0",
    '<script>alert("x")</script>',
    "a_b & c|d *e* `f` [g](h)",
    "腫瘍の直径",
    r"$x^2$ \input{y} 50% #1 ~--",
    "_max",
    "max",
)


def number(name, n_classes=2, family="gaussian", mean=10.0, sd=2.0, **fields):
    limits = {"clip": Interval(low=mean - 2 * sd, high=mean + 2 * sd)}
    limits["usual"] = Interval(low=mean - 6 * sd, high=mean + 6 * sd)
    by_class = tuple(Spread(mean=mean + sd * (k - 0.5), sd=sd / 2) for k in range(n_classes))
    known = {"label": name, "membership": family, "fill": mean + sd / 4, "mean": mean, "sd": sd, "by_class": by_class}
    return NumberInput(name=name, **known | limits | fields)


def category(name, levels, n_classes=2):
    shares = np.random.default_rng(0).dirichlet(np.ones(len(levels)), n_classes)
    return CategoryInput(name=name, label=name, levels=levels, by_class=tuple(map(tuple, shares.tolist())))


def rule(then, **conditions):
    """Conditions are (centre, width), or a list of levels."""
    stored = [
        StoredCondition(input=name, levels=tuple(term))
        if isinstance(term, list)
        else StoredCondition(input=name, centre=term[0], width=term[1])
        for name, term in conditions.items()
    ]
    return StoredRule(conditions=tuple(stored), then=(then,))


def lesions():
    """Two rules on size, tone and site, whose numbers are easy to follow."""
    inputs = (number("size", unit="mm"), number("tone"), category("site", ("arm", "back", "face")))
    rules = (rule(4.0, size=(13, 2), tone=(10, 2)), rule(-3.0, size=(7, 2), site=["arm", "face"]))
    classes = {"classes": TASKS["binary"], "positive": "melanoma", "threshold": 0.3, "link": "logistic"}
    columns = ("size", "age", "tone", "site")
    return RuleBase(
        Model(targets=("diagnosis",), rules=rules, otherwise=rule(-1.0), inputs=inputs, columns=columns, **classes)
    )


def random_rules(task="binary", paper=False, families=("gaussian",), *, seed=0, n_rules=5, names=None, classes=None):
    """Averaged rules: short, with "otherwise" and a category last; or the paper's, which are dense."""
    random = np.random.default_rng(seed)
    classes = TASKS[task] if classes is None else classes
    names = names or [f"x{i}" for i in range(7)]
    inputs = [
        number(
            name,
            len(classes),
            families[i % len(families)],
            mean=random.normal(0, 3) * 10.0 ** (i % 5 - 2),
            sd=10.0 ** (i % 5 - 2),
        )
        for i, name in enumerate(names)
    ]
    if not paper:
        inputs[-1] = category(names[-1], ("high", "low", "mid", None), len(classes))

    def condition(spec):
        if isinstance(spec, CategoryInput):
            return StoredCondition(input=spec.name, levels=tuple(random.permutation(spec.levels)[:2].tolist()))
        centre, width = spec.mean + spec.sd * random.normal(), spec.sd * random.uniform(0.8, 3) * random.choice([-1, 1])
        return StoredCondition(input=spec.name, centre=centre, width=width, shape=SHAPES.get(spec.membership))

    def then():
        if paper and classes:
            return tuple(random.dirichlet(np.ones(len(classes)))[: 1 if len(classes) == 2 else None].tolist())
        return tuple(random.normal(0, 4 if classes else 100, 1 if len(classes) == 2 else len(classes) or 2).tolist())

    rules = []
    for j in range(n_rules):
        chosen = inputs if paper else [inputs[(2 * j + k) % len(inputs)] for k in range(1 + j % 3)]
        rules.append(StoredRule(conditions=tuple(map(condition, chosen)), then=then(), decides=1 / (j + 2) ** 2))
    binary = {"positive": classes[seed % 2], "threshold": 0.4} if len(classes) == 2 else {}
    model = Model(
        targets=("y",) if classes else ("height", "weight"),
        classes=classes,
        link="identity" if paper or not classes else "logistic" if binary else "softmax",
        root=len(names) / 4 if paper else 1,
        rules=tuple(rules),
        otherwise=None if paper else StoredRule(then=then()),
        inputs=tuple(inputs),
        columns=("unused", *reversed(names)),
        **binary,
    )
    return RuleBase(model)


def random_table(rules, rows=60, seed=0, messy=True):
    """All training columns. Messy tables have missing cells, unseen levels and values beyond the clip range."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(0.0, index=range(rows), columns=list(rules.model.columns))
    for spec in rules.inputs:
        if spec.levels:
            table[spec.name] = random.choice(np.array([*spec.levels, *["new", None] * messy], dtype=object), rows)
        else:
            values = spec.mean + spec.sd * random.normal(0, 1.5 if messy else 1, rows)
            values = values.round() if spec.whole else values
            table[spec.name] = np.where(random.random(rows) < 0.1 * messy, np.nan, values)
    return table


def gaussian_fitness(model, case):
    """Each rule's share of the firing, for a model whose numbers all have Gaussian terms."""
    inputs, firings = {spec.name: spec for spec in model.inputs}, []
    for stored in model.rules:
        product = 1.0
        for term in stored.conditions:
            spec, value = inputs[term.input], case[term.input]
            if term.levels:
                product *= (None if pd.isna(value) else value) in term.levels
            else:
                value = spec.fill if pd.isna(value) else min(max(value, spec.clip.low), spec.clip.high)
                product *= math.exp(-(((value - term.centre) / term.width) ** 2))
        firings.append(product ** (1 / model.root))
    firings += [0.5] * (model.otherwise is not None)
    return np.array(firings) / sum(firings)


def plain_number(name, n_classes=2, family="gaussian", mean=10.0, sd=2.0, **fields):
    """An input of added rules, whose training values ran 3 SDs either side of the mean."""
    middle = Interval(low=mean - 2 * sd, high=mean + 2 * sd)
    return number(name, n_classes, family, mean, sd, **{"clip": None, "fill": None, "middle": middle} | fields)


def added_rule(then, **conditions):
    stored = tuple(StoredCondition(input=name, **fields) for name, fields in conditions.items())
    return StoredRule(conditions=stored, then=then if isinstance(then, tuple) else (then,))


def hearts():
    """Added rules with every kind of condition, whose numbers are easy to follow."""
    inputs = (
        plain_number("age", mean=60, sd=10, unit="years"),
        plain_number("pulse", mean=150, sd=20, blanks=True),
        plain_number("vessels", mean=1.5, sd=0.5, whole=True),
        plain_number("pain", mean=1, sd=1 / 3, whole=True, levels=("none", "mild", "severe")),
        category("site", ("arm", "back", "chest")),
    )
    rules = (
        added_rule(2.0, age={"centre": 70, "width": 10, "side": "above", "blank": 0.4}),
        added_rule(1.5, vessels={"low": 1, "blank": 0.6}, site={"levels": ("arm",), "negated": True, "blank": 0.7}),
        added_rule(1.0, pain={"low": 2, "blank": 0.2}),
        added_rule(0.5, pulse={"is_blank": True}),
        added_rule(-1.2, pulse={"centre": 150, "width": 20, "blank": 0.0}),
    )
    classes = {"classes": ("ill", "well"), "positive": "ill", "threshold": 0.3, "link": "logistic"}
    columns = ("age", "weight", "pulse", "vessels", "pain", "site")
    return RuleBase(
        Model(targets=("heart",), rules=rules, base=added_rule(-2.0), inputs=inputs, columns=columns, **classes)
    )


def random_added(task="binary", families=("gaussian",), *, seed=0, n_rules=12, names=None, classes=None):
    """Added rules on numbers and then, in the last four columns, a count, an order and two categories."""
    random = np.random.default_rng(seed)
    classes = TASKS[task] if classes is None else classes
    *numbers, count, order, with_blanks, without = names = names or [f"x{i}" for i in range(10)]
    k, n_outputs = len(classes), 1 if len(classes) == 2 else len(classes) or 2
    sizes = [10.0 ** (i % 5 - 2) for i in range(len(numbers))]
    inputs = [
        plain_number(name, k, families[i % len(families)], random.normal(0, 3) * size, size, blanks=bool(i % 2))
        for i, (name, size) in enumerate(zip(numbers, sizes, strict=True))
    ]
    inputs += [
        plain_number(count, k, mean=3, sd=1, whole=True),
        plain_number(order, k, mean=1.5, sd=0.5, whole=True, levels=("8", "4", "2", "1")),
        category(with_blanks, ("high", None, "low", "mid"), k),
        category(without, ("p", "q", "r"), k),
    ]

    def condition(spec, turn):
        blank = {"input": spec.name, "blank": random.choice([0, 0.3, 1])}
        if isinstance(spec, CategoryInput):
            levels = tuple(random.permutation(spec.levels)[:2].tolist())
            return StoredCondition(**blank | {"blank": None} if spec.blanks else blank, levels=levels, negated=turn % 2)
        if spec.whole and turn % 3:
            ends = [{"low": 2}, {"high": 2}, {"low": 1, "high": 3}, {"low": 2, "high": 2}][random.integers(4)]
            return StoredCondition(**blank, **ends, strict=ends.get("low") != ends.get("high") and bool(turn % 2))
        if spec.blanks and turn % 5 == 4:
            return StoredCondition(input=spec.name, is_blank=bool(turn % 2))
        term = {"centre": spec.mean + spec.sd * random.normal(), "width": spec.sd * random.uniform(0.8, 3)}
        side = ("above", "below", None)[random.integers(3)]
        return StoredCondition(**blank, **term, side=side, shape=SHAPES.get(spec.membership))

    def then():
        return tuple(random.normal(0, 2 if classes else 100, n_outputs).round(1).tolist())

    rules = []
    for j in range(n_rules):
        chosen = [inputs[(j + 3 * i) % len(inputs)] for i in range(1 + j % 3)]
        rules.append(StoredRule(conditions=tuple(condition(spec, j + seed) for spec in chosen), then=then()))
    binary = {"positive": classes[seed % 2], "threshold": 0.4} if k == 2 else {}
    model = Model(
        targets=("y",) if classes else ("height", "weight"),
        classes=classes,
        link="identity" if not classes else "logistic" if binary else "softmax",
        rules=tuple(rules),
        base=StoredRule(then=then()),
        inputs=tuple(inputs),
        columns=("unused", *reversed(names)),
        **binary,
    )
    return RuleBase(model)


def gaussian_degree(term, spec, value):
    """What one condition of an added rule counts, if its curve is a Gaussian."""
    if spec.levels and not isinstance(spec, CategoryInput):
        value = spec.levels.index(value) if value in spec.levels else None
    if term.is_blank is not None:
        return float(pd.isna(value) == term.is_blank)
    if pd.isna(value) and None not in (spec.levels or ()):
        return term.blank or 0.0
    if term.levels:
        return float(((None if pd.isna(value) else value) in term.levels) != bool(term.negated))
    if term.centre is None:
        low, high = -math.inf if term.low is None else term.low, math.inf if term.high is None else term.high
        return float(low < value < high if term.strict else low <= value <= high)
    is_full = {"above": value >= term.centre, "below": value <= term.centre, None: False}[term.side]
    return 1.0 if is_full else math.exp(-(((value - term.centre) / term.width) ** 2))


def added_firing(model, case):
    """How far each added rule holds, and then 1 for the base."""
    inputs = {spec.name: spec for spec in model.inputs}
    degrees = [[gaussian_degree(c, inputs[c.input], case[c.input]) for c in own.conditions] for own in model.all_rules]
    return np.array([math.prod(own) for own in degrees])
