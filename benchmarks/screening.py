"""The model card's figures: accuracy, two controls, steadiness and refusals. Prints Markdown.

    AFINN_DATA=... python benchmarks/screening.py runs/screening/isic2017.parquet [--parts PART ...]

The table is the one that train_screening_model.py writes. The part `test` scores the official test split, and runs
only when it is named: nothing may be chosen by it.
"""

import argparse
import os
import sys
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import pandas as pd

from afinn_features.arrays import Pixels
from afinn_features.images import Photo, read_mask, read_photo
from afinn_features.measures import Lesion, measure
from afinn_features.morphology import dilate
from afinn_features.parallel import Workers
from afinn_features.tables import Cohort, ColumnRoles, load_cohort
from afinn_torch.evaluation.answers import Answers, Sample
from afinn_torch.evaluation.assessment import RULES, Findings, assess
from afinn_torch.evaluation.baselines import baselines
from afinn_torch.evaluation.cross_validation import answer_folds, cross_validate, learn_rules, pooled
from afinn_torch.evaluation.folds import Fold
from afinn_torch.evaluation.intervals import resample
from afinn_torch.metrics import auc, binary_figures
from afinn_torch.screening import Decision, Screener, Screening
from afinn_torch.training import Config

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import other_pictures

CONFIG = Config.load(Path(__file__).with_name("screening.yaml"))
ROLES = ColumnRoles(**{role: tuple(names) for role, names in CONFIG.data.items()})
BLOCKS = 8
POSED = 400
HERE = Workers(jobs=1)  # these fits end sooner than a worker starts


class Outcome(NamedTuple):
    """A Screening without its pictures, thousands of which would fill the memory."""

    status: str
    risk: float | None
    decision: Decision

    @classmethod
    def of(cls, case: Screening) -> "Outcome":
        return cls(case.status, case.risk, case.decision)


def print_table(headings: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    headings = list(headings)
    lines = (headings, ["---"] * len(headings), *rows)
    print(*(f"| {' | '.join(map(str, line))} |" for line in lines), "", sep="\n", flush=True)


def print_findings(title: str, findings: Findings) -> None:
    rows = []
    for name, figures in findings.figures.items():
        lead = f"{findings.differences[name]['auc']:+.3f}" if name in findings.differences else ""
        rows.append(
            [name, f"{figures['auc']:.3f}", lead, *(f"{figures[k]:.2f}" for k in ("sensitivity", "specificity"))]
        )
    print_table([f"{title}, {findings.rows:,} photos", "AUC", "rules ahead by", "sensitivity", "specificity"], rows)


def print_decisions(groups: Mapping[str, Iterable[Outcome]]) -> None:
    counts = {name: Counter(case.decision for case in cases) for name, cases in groups.items()}
    rows = ([name, own.total(), *(own[decision] for decision in Decision)] for name, own in counts.items())
    print_table(["pictures", "all", *Decision], rows)


class Benchmark:
    def __init__(self, table: Path, data: Path) -> None:
        self.table, self.data, self.screener = table, data, Screener()
        self.learners = {RULES: partial(learn_rules, CONFIG), **baselines(CONFIG, classify=True)}
        self.labels = pd.read_csv(data / "isic2017" / "labels.csv", index_col="image_id")

    def cohort(self, *classes: str) -> Cohort:
        return load_cohort(self.table, replace(ROLES, classes=classes)).training_part()

    def path(self, name: str) -> Path:
        return self.data / "isic2017" / "images" / f"{name}.jpg"

    def screened(self, paths: Iterable[Path]) -> dict[str, Outcome]:
        cases = map(self.screener.screen, paths)
        return {case.image_id: Outcome.of(case) for case in cases}

    def screened_pixels(self, pictures: Iterable[Pixels]) -> list[Outcome]:
        photos = (Photo.from_array(np.ascontiguousarray(pixels)) for pixels in pictures)
        return [Outcome.of(self.screener.screen(photo)) for photo in photos]

    @cached_property
    def training(self) -> dict[str, Outcome]:
        return self.screened(map(self.path, self.labels.index[self.labels["split"] != "test"]))

    @cached_property
    def originals(self) -> dict[str, dict[str, Outcome]]:
        return {name: self.screened(sorted((self.data / name / "images").iterdir())) for name in ("uda1", "full-size")}

    def folds(self) -> None:
        """What `afinn evaluate --compare` gives with the model's config."""
        for title, classes in {"melanoma against nevus": ("melanoma", "nevus"), "against the rest": ()}.items():
            print_findings(title, cross_validate(self.cohort(*classes), self.learners, workers=HERE).report.overall)

    def blocks(self) -> None:
        """Neighbouring ids come from one source, so a block that is held out is roughly an unseen clinic."""
        cohort = self.cohort("melanoma", "nevus")
        sample, blocks = Sample.of(cohort), np.array_split(np.argsort(cohort.ids.to_numpy()), BLOCKS)
        folds = [Fold(rows, np.flatnonzero(np.isin(cohort.groups, cohort.groups[rows]))) for rows in blocks]
        parts = {name: list(answer_folds(learner, sample, folds, HERE)) for name, learner in self.learners.items()}
        answers = {name: pooled(own) for name, own in parts.items()}
        print_findings("id blocks held out", assess(sample.take(np.concatenate(blocks)), answers))
        within = [self._auc(sample.take(rows), own) for rows, own in zip(blocks, parts[RULES], strict=True)]
        print(f"The rules' AUC within each block: {', '.join(f'{value:.2f}' for value in within)}\n")

    @staticmethod
    def _auc(sample: Sample, answers: Answers) -> float:
        positive = sample.classes.index(sample.positive)
        return float(auc(sample.truth == positive, answers.values[:, positive]))

    def blanked(self) -> None:
        """Paint each lesion over with one colour, and measure a disc, the same in every photo, in its place."""
        cohort = self.cohort("melanoma", "nevus")
        rows, columns = np.indices((192, 256))
        disc, values = np.hypot(rows - 96, columns - 128) < 60, []
        for name in cohort.ids:
            photo = read_photo(self.path(name))
            mask = read_mask(self.data / "isic2017" / "masks" / f"{name}_segmentation.png", photo)
            pixels = photo.pixels.copy()
            pixels[dilate(mask, 8) | dilate(disc, 4)] = np.median(pixels[Lesion(photo, mask).skin], axis=0)
            values.append(measure(Lesion(Photo.from_array(pixels), disc), list(cohort.inputs)))
        blank = pd.DataFrame(values, index=cohort.inputs.index)
        truth, rules = (cohort.target == "melanoma").to_numpy(), self.screener.rules
        with warnings.catch_warnings(action="ignore"):  # these rows are meant to be unlike the training rows
            frozen = auc(truth, rules.predict_proba(blank)[:, rules.classes.index("melanoma")])
        print(f"The shipped rules on blanked photos: AUC {frozen:.3f}\n")
        relearned = cross_validate(replace(cohort, inputs=blank), {RULES: self.learners[RULES]}, workers=HERE)
        print_findings("trained again on blanked photos", relearned.report.overall)

    def steadiness(self) -> None:
        """The same lesion in another file or pose. A refusal on one side only counts as a change of decision."""
        sample = [str(name) for name in np.random.default_rng(0).choice(list(self.training), POSED, replace=False)]
        others = dict(self.originals)
        for title, pose in {"flipped": np.fliplr, "turned a quarter": np.rot90}.items():
            cases = self.screened_pixels(pose(read_photo(self.path(name)).pixels) for name in sample)
            others[title] = dict(zip(sample, cases, strict=True))
        rows = []
        for title, cases in others.items():
            pairs = [(self.training[name], case) for name, case in cases.items() if name in self.training]
            risks = pd.DataFrame([(first.risk, second.risk) for first, second in pairs]).dropna()
            same = np.mean([first.decision == second.decision for first, second in pairs])
            change = (risks[1] - risks[0]).mean()
            rows.append([title, len(pairs), f"{risks.corr('spearman')[0][1]:.3f}", f"{change:+.3f}", f"{same:.1%}"])
        print_table(["compared with", "lesions", "rank correlation", "mean change of risk", "same decision"], rows)

    def refusals(self) -> None:
        """Dermoscopy should be assessed, and nothing else."""
        groups = {"isic2017, train and validation": self.training.values()}
        groups |= {name: cases.values() for name, cases in self.originals.items()}
        photos = [*other_pictures.portraits()[::2], *other_pictures.everyday()]
        pictures = {
            **{kind: make() for kind, make in other_pictures.KINDS.items()},
            "crops of portraits and everyday photos": other_pictures.close_ups(photos, 180, seed=1),
            "skin beside uda1's lesions": self._skin(),
        }
        print_decisions(groups | {kind: self.screened_pixels(own) for kind, own in pictures.items()})
        reasons = Counter(case.status[:70] for cases in groups.values() for case in cases if case.risk is None)
        print(*(f"{count} x {reason}" for reason, count in reasons.most_common()), "", sep="\n")

    def _skin(self) -> Iterable[Pixels]:
        """The top left corner, where it is well clear of the lesion and the frame."""
        for path in sorted((self.data / "uda1" / "masks").iterdir()):
            photo = read_photo(self.data / "uda1" / "images" / f"{path.stem.removesuffix('_segmentation')}.jpg")
            if not (dilate(read_mask(path, photo), 10) | photo.frame)[10:70, 10:90].any():
                yield photo.detail[20:140, 20:180]

    def test(self) -> None:
        """The whole of `afinn screen`, frozen, on the official test split."""
        labels = self.labels[self.labels["split"] == "test"]
        cases = self.screened(map(self.path, labels.index))
        print_decisions({name: [cases[id_] for id_ in own.index] for name, own in labels.groupby("diagnosis")})
        truth, groups = (labels["diagnosis"] == "melanoma").to_numpy(), pd.factorize(labels["lesion_id"])[0]
        risk = np.array([case.risk for case in cases.values()], dtype=float)
        called = np.array([case.decision == Decision.SUSPICIOUS for case in cases.values()])
        rows = []
        for title, kept in {"assessed": ~np.isnan(risk), "all; a refusal as no risk": np.ones_like(truth)}.items():
            measured = partial(binary_figures, truth[kept], np.nan_to_num(risk[kept]), called[kept])
            figures = resample({RULES: measured}, groups[kept])[RULES].estimates()
            rows.append([title, kept.sum(), *(f"{figures[k]:.3f}" for k in ("auc", "sensitivity", "specificity"))])
        print_table(["melanoma against the rest", "photos", "AUC", "sensitivity", "specificity"], rows)


def main() -> None:
    usual = ["folds", "blocks", "blanked", "steadiness", "refusals"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("--parts", nargs="+", choices=[*usual, "test"], default=usual)
    args = parser.parse_args()
    cv2.setNumThreads(1)
    benchmark = Benchmark(args.table, Path(os.environ["AFINN_DATA"]))
    for part in args.parts:
        getattr(benchmark, part)()


if __name__ == "__main__":
    main()
