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
    """The default recipe's form, with a categorical input last; or the paper's, with dense rules on numbers."""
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
        if isinstance(spec, CategoryInput):
            table[spec.name] = random.choice(np.array([*spec.levels, *["new", None] * messy], dtype=object), rows)
        else:
            values = spec.mean + spec.sd * random.normal(0, 1.5 if messy else 1, rows)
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
