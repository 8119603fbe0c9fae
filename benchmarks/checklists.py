"""How the two shipped checklists are learned. docs/model-card.md gives the reasons."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold

from afinn_features.catalogue import CATALOGUE
from afinn_features.tables import read_table
from afinn_torch import AFINNClassifier, RuleBase
from afinn_torch.rules.schema import StoredRule

MELANOMA, CARCINOMA, NEVUS, HARMLESS = "melanoma", "carcinoma", "nevus", "harmless"
CLEAN, SMALL = "milk10k", "isic2017"
FINDINGS = {MELANOMA: 9, CARCINOMA: 8}
SENSITIVITY = {MELANOMA: 0.89, CARCINOMA: 0.88}  # of each checklist alone; the other one catches some of its misses
FOLDS = 5
AGE_RULE = "IF age above 50 (from 20 to 80)"
SPAN = (0.03, 0.97)  # the quantiles between which a finding rises: their effects are nearly straight lines
LEFT_OUT = {
    *("red_mottling", "red_scatter", "red_asymmetry"),  # JPEG noise inflates these
    *("lesion_size", "dot_count", "streak_count", "network_area"),  # and these follow the magnification
    "abrupt_sectors",  # a coarse count of what border_sharpness measures
}
_KINDS = {
    "melanoma": MELANOMA,
    "nevus": NEVUS,
    "basal_cell_carcinoma": CARCINOMA,
    "squamous_cell_carcinoma": CARCINOMA,
}


def read_lesions(work: Path, data: Path) -> pd.DataFrame:
    """Both feature tables without ISIC 2017's test lesions, with `source`, `kind` and each row's `fold`."""
    clean, small = (read_table(work / f"{name}.parquet") for name in (CLEAN, SMALL))
    extraction = clean.attrs["extraction"]
    small = small[~small["lesion_id"].isin(small["lesion_id"][small["split"] == "test"])].drop_duplicates("lesion_id")
    ages = pd.read_csv(data / "label-files" / "ISIC-2017_Training_Data_metadata.csv", index_col="image_id")
    small["age"] = small["image_id"].map(pd.to_numeric(ages["age_approximate"], errors="coerce"))
    lesions = pd.concat([clean.assign(source=CLEAN), small.assign(source=SMALL)], ignore_index=True)
    lesions["kind"] = lesions["diagnosis"].map(_KINDS).fillna(HARMLESS)
    folds = StratifiedKFold(FOLDS, shuffle=True, random_state=0).split(lesions, lesions["source"] + lesions["kind"])
    for number, (_, rows) in enumerate(folds):
        lesions.loc[rows, "fold"] = number
    lesions.attrs = {"extraction": extraction}
    return lesions


def learn_checklist(lesions: pd.DataFrame, concern: str) -> RuleBase:
    """`concern` against its rivals, calibrated on the clean photos with the age and without it."""
    rows = lesions[(lesions["status"] == "ok") & in_contrast(lesions, concern)]
    directions = {name: getattr(feature, concern) for name, feature in CATALOGUE.items() if name not in LEFT_OUT}
    directions = {name: direction for name, direction in directions.items() if direction}
    while (surplus := len(directions) - FINDINGS[concern]) > 0:
        weakest = _strengths(_fitted(rows, concern, directions, with_age=False), rows).reindex(directions).fillna(0)
        dropped = weakest.nsmallest(max(1, surplus // 2, min(surplus, (weakest == 0).sum()))).index
        directions = {name: direction for name, direction in directions.items() if name not in dropped}
    rules = _without_source(_fitted(rows, concern, directions, with_age=True))
    return _calibrated(rules, rows[rows["source"] == CLEAN], concern)


def in_contrast(lesions: pd.DataFrame, concern: str) -> pd.Series:
    """Melanomas are set against nevi, and in ISIC 2017 keratoses too; carcinomas, which it lacks, against all."""
    clean, kind = lesions["source"] == CLEAN, lesions["kind"]
    return ~clean | kind.isin([MELANOMA, NEVUS]) if concern == MELANOMA else clean & (kind != MELANOMA)


def risks(rules: RuleBase, lesions: pd.DataFrame, with_age: bool) -> pd.Series:
    """NaN for a photo that could not be measured."""
    measured = lesions[lesions["status"] == "ok"]
    outputs = rules.infer(measured if with_age else measured.assign(age=np.nan)).outputs[:, 0]
    return pd.Series(1 / (1 + np.exp(-outputs)), measured.index).reindex(lesions.index)


def held_out_risks(lesions: pd.DataFrame) -> pd.DataFrame:
    """`<concern>` and `<concern>_with_age`, each from rules that were chosen and fitted without that row's fold."""
    columns: dict[str, list[pd.Series]] = {}
    for fold, own in lesions.groupby("fold"):
        for concern in FINDINGS:
            rules = learn_checklist(lesions[lesions["fold"] != fold], concern)
            for with_age in (False, True):
                columns.setdefault(risk_column(concern, with_age), []).append(risks(rules, own, with_age))
    return pd.DataFrame({name: pd.concat(parts) for name, parts in columns.items()})


def risk_column(concern: str, with_age: bool) -> str:
    return f"{concern}_with_age" if with_age else concern


def threshold(scored: pd.DataFrame, concern: str) -> float:
    """The risk that finds enough of the clean photos of `concern`, by their held-out risks without the age."""
    own = scored[(scored["source"] == CLEAN) & (scored["kind"] == concern)]
    return own[concern].quantile(1 - SENSITIVITY[concern])


def _fitted(rows: pd.DataFrame, concern: str, directions: Mapping[str, int], with_age: bool) -> RuleBase:
    """A finding for each feature, with points that cannot be negative. The source gets a rule, to absorb its mix."""
    findings = {name: _finding(rows[name], direction) for name, direction in directions.items()}
    given = {name: finding for name, finding in findings.items() if finding} | ({"age": AGE_RULE} if with_age else {})
    signs = {name: directions.get(name, 1) for name in given}
    if rows["source"].nunique() > 1:
        given["source"] = f"IF source is {SMALL}"
    rows = _twice(rows) if with_age else rows.assign(weight=1.0)
    model = AFINNClassifier(
        given_rules=list(given.values()),
        max_rules=len(given),
        monotonic_cst=signs,
        positive=concern,
        config=Path(__file__).with_name("screening.yaml"),
    )
    return model.fit(rows[list(given)], _target(rows, concern), sample_weight=rows["weight"]).rules_


def _finding(values: pd.Series, direction: int) -> str | None:
    """None for a feature that nearly all lesions lack."""
    low, high = values.quantile(SPAN)
    if low == high:
        return None
    step = 2 * 10 ** np.floor(np.log10((high - low) / 10))  # even, so that the middle is round too
    start, full = (step * round(end / step) for end in (low, high)[::direction])
    return (
        f"IF {values.name} {'above' if direction > 0 else 'below'} {(start + full) / 2:g} (from {start:g} to {full:g})"
    )


def _twice(rows: pd.DataFrame) -> pd.DataFrame:
    """Each lesion with its age and without, at half weight."""
    return pd.concat([rows, rows.assign(age=np.nan)], ignore_index=True).assign(weight=0.5)


def _target(rows: pd.DataFrame, concern: str) -> pd.Series:
    return rows["kind"].where(rows["kind"] == concern, NEVUS if concern == MELANOMA else HARMLESS).rename("diagnosis")


def _strengths(rules: RuleBase, rows: pd.DataFrame) -> pd.Series:
    """The SD of each finding's points."""
    points = rules.fitness(rows) * rules.model.consequents[:, 0]
    return pd.Series(points.std(axis=0)[:-1], [rule.conditions[0].input for rule in rules.model.rules])


def _without_source(rules: RuleBase) -> RuleBase:
    """The rest, as learned rules: nobody wrote them."""
    model = rules.model
    kept = [rule for rule in model.rules if rule.conditions[0].input != "source" and rule.then[0]]
    names = tuple(rule.conditions[0].input for rule in kept)
    return RuleBase(
        model.changed(
            rules=tuple(rule.model_copy(update={"given": None}) for rule in sorted(kept, key=lambda own: -own.then[0])),
            inputs=tuple(spec for spec in model.inputs if spec.name in names),
            columns=names,
            directions={name: model.directions[name] for name in names},
            importances=None,
        )
    )


def _calibrated(rules: RuleBase, rows: pd.DataFrame, concern: str) -> RuleBase:
    """One factor on all points, the blank age's degree that leaves the mean risk as it is, and the base, for `rows`."""
    both = _twice(rows)
    line = LogisticRegression(C=1e6).fit(rules.infer(both).outputs, both["kind"] == concern)
    factor, base = line.coef_[0, 0], rules.model.base
    base = base.model_copy(update={"then": (float(factor * base.then[0] + line.intercept_[0]),)})

    def with_blank(degree: float) -> RuleBase:
        def changed(rule: StoredRule) -> StoredRule:
            term = rule.conditions[0]
            term = term.model_copy(update={"blank": degree}) if term.input == "age" else term
            return rule.model_copy(update={"conditions": (term,), "then": (round(float(factor * rule.then[0]), 2),)})

        return RuleBase(rules.model.changed(rules=tuple(map(changed, rules.model.rules)), base=base))

    def gap(degree: float) -> float:
        return (risks(with_blank(degree), rows, False) - risks(with_blank(degree), rows, True)).mean()

    blanked = with_blank(round(brentq(gap, 0, 1, xtol=1e-3), 2))
    fitted = blanked.refit(rows[list(blanked.model.columns)], _target(rows, concern), what="base")
    return RuleBase(fitted.model.changed(refit=None))
