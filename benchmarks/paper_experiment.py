"""The paper's experiment on other images: leave-one-out over 980 nevi and 168 melanomas from isic2017's train split.

    AFINN_DATA=... python benchmarks/paper_experiment.py [--table FILE] [--models paper,default,baselines]

Every fold selects its own features. The baselines get the features that the paper recipe kept in the same fold, so
they need it to have run. Each finished fold is saved under --saved, and a second run goes on from there; delete that
folder after changing the code.
"""

import hashlib
import json
import time
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from afinn_features.files import write_text
from afinn_features.parallel import Workers
from afinn_torch.evaluation.answers import Answers, RuleFacts
from afinn_torch.evaluation.assessment import assess
from afinn_torch.evaluation.baselines import baselines
from afinn_torch.evaluation.cross_validation import answer_folds, learn_rules, pooled
from afinn_torch.evaluation.folds import leave_one_out
from afinn_torch.metrics import PAPER_SENSITIVITY
from afinn_torch.training import Config
from paper_recipe import (
    PAPER,
    argument_parser,
    figure_cells,
    markdown_row,
    median_and_range,
    melanomas_and_nevi,
    on_columns,
)

SIZES = {"nevus": 980, "melanoma": 168}
RECIPES = {"paper": PAPER, "default": Config(class_weight="balanced")}  # weighted, as the paper's recipe is
SEED = 0


def drawn_cases(cohort):
    """Separate lesions in a random order, so that the first folds are a fair sample too."""
    random = np.random.default_rng(SEED)
    eligible = (cohort.split == "train").to_numpy() & ~pd.Series(cohort.groups).duplicated().to_numpy()
    rows = [
        random.choice(np.flatnonzero(eligible & (cohort.target == label).to_numpy()), size, replace=False)
        for label, size in SIZES.items()
    ]
    return cohort.take(random.permutation(np.concatenate(rows)))


def resumed(name, learner, cohort, folds, folder, workers):
    """Every fold's answers, computing only those that are not saved yet."""
    paths = [folder / name.replace(" ", "-") / f"{number}.json" for number in range(len(folds))]
    missing = [number for number, path in enumerate(paths) if not path.exists()]
    start = time.perf_counter()
    computed = answer_folds(learner, cohort, [folds[number] for number in missing], workers, name)
    for number, answers in zip(missing, computed, strict=True):
        write_text(paths[number], json.dumps(asdict(replace(answers, models=())), default=np.ndarray.tolist))
    print(f"{name}: {len(missing)} of {len(folds)} folds in {(time.perf_counter() - start) / 60:.1f} min", flush=True)
    saved = [json.loads(path.read_text()) for path in paths]
    return pooled(
        Answers(np.array(fold["values"]), np.array(fold["called"]), tuple(RuleFacts(**own) for own in fold["rules"]))
        for fold in saved
    )


def on_kept_features(learner, kept_by_row, training, inputs):
    return on_columns(learner, kept_by_row[inputs.index[0]], training, inputs)


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--models", default="paper,default,baselines")
    parser.add_argument("--saved", type=Path, default=Path("runs/paper-experiment"))
    parser.add_argument("--folds", type=int, help="only the first so many, to try it out")
    args = parser.parse_args()
    models = set(args.models.split(","))
    if not models <= {*RECIPES, "baselines"} or ("baselines" in models and "paper" not in models):
        parser.error("--models takes paper, default and baselines; the baselines need paper")

    cohort = drawn_cases(melanomas_and_nevi(args.table))
    folds = leave_one_out(cohort, SEED)[: args.folds]
    scored = cohort.take(np.concatenate([fold.scored for fold in folds]))
    fingerprint = hashlib.sha256(cohort.inputs.to_numpy(dtype=float).tobytes() + repr(RECIPES).encode()).hexdigest()
    workers = Workers(args.jobs, args.scheduler)
    run = partial(resumed, cohort=cohort, folds=folds, folder=args.saved / fingerprint[:12], workers=workers)

    answers = {
        f"{name} recipe": run(name, partial(learn_rules, config)) for name, config in RECIPES.items() if name in models
    }
    if "baselines" in models:
        kept = [list(facts.inputs) for facts in answers["paper recipe"].rules]
        kept_by_row = dict(zip(scored.inputs.index, kept, strict=True))
        for name, baseline in baselines(PAPER, classify=True).items():
            answers[name] = run(name, partial(on_kept_features, baseline, kept_by_row))

    findings = assess(scored, answers, PAPER_SENSITIVITY)
    print(f"\n{findings.class_counts}\n")
    print(
        "| model | sensitivity | specificity | specificity at 81.5% sensitivity | AUC | rules |",
        "|---" * 6,
        sep="\n",
        end="|\n",
    )
    print(markdown_row("the paper, on its own images", "0.815", "0.739", "0.739", "", "88"))
    for name, figures in findings.figures.items():
        cells = figure_cells(figures, "sensitivity", "specificity", "specificity_at_paper_sensitivity", "auc")
        counts = [facts.n_rules for facts in answers[name].rules]
        print(markdown_row(name, *cells, median_and_range(counts) if counts else ""))


if __name__ == "__main__":
    main()
