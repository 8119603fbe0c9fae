"""`afinn evaluate`: cross-validate a recipe, or score frozen rules on another cohort."""

import argparse
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from afinn_features.errors import InputError
from afinn_torch.cli.config_options import add_config_options, config_from_args, model_from_args
from afinn_torch.cli.knowledge_options import add_knowledge_options, with_knowledge
from afinn_torch.cli.output_options import output_folder
from afinn_torch.cli.table_options import add_table_options, roles_from_args
from afinn_torch.cli.workers import add_worker_arguments

if TYPE_CHECKING:
    from afinn_torch.evaluation.report import Evaluation

_ONLY_FOR_FITS = ("cv", "compare", "config", "settings", "inputs", "exclude", "categories", "task")
_KNOWLEDGE = ("ordered", "increasing", "decreasing", "given_rules")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("table", metavar="TABLE", help="a .csv, .tsv, .parquet or .xlsx file")
    parser.add_argument("--out", required=True, type=Path, metavar="DIR", help="for its figures, predictions and page")
    parser.add_argument(
        "--cv", type=_scheme, metavar="5|loo|split", help="folds, leave-one-out, or the table's own split (default: 5)"
    )
    parser.add_argument("--compare", action="store_true", help="add four standard models on the same folds")
    parser.add_argument("--model", metavar="MODEL", help="score these rules as they are, and fit nothing")
    parser.add_argument("--by", action="append", default=[], metavar="COLUMN", help="also give figures for each level")
    parser.add_argument("--overwrite", action="store_true", help="replace an earlier evaluation")
    add_table_options(parser)
    add_knowledge_options(parser)
    add_config_options(parser)
    add_worker_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from afinn_features.outputs import Contents
    from afinn_torch.evaluation.summary import summarise
    from afinn_torch.reports.evaluation import write_evaluation

    contents = Contents(
        "an evaluation",
        ("predictions.csv", "folds.csv", "evaluation.html", "metrics.json"),
        ("metrics.json", '"protocol"'),
    )
    if (args.out / "rules.json").exists():
        raise InputError(f"{args.out} is a run's folder; give the evaluation a folder of its own")
    with output_folder(args, contents) as folder:
        evaluation, settings = _frozen(args) if args.model else _cross_validated(args)
        write_evaluation(folder.work / "evaluation.html", evaluation)
        evaluation.save(folder.work, {"table": args.table, **settings})
    print(f"\n{summarise(evaluation.report)}\n")
    print(f"Wrote metrics.json and predictions.csv to {args.out}. Open {args.out / 'evaluation.html'}")


def _scheme(text: str) -> int | str:
    if text.lower() in ("loo", "split"):
        return text.lower()
    if not text.isdecimal() or int(text) < 2:
        raise argparse.ArgumentTypeError(f"expected 2 or more folds, loo or split, not {text!r}")
    return int(text)


def _cross_validated(args: argparse.Namespace) -> "tuple[Evaluation, dict[str, Any]]":
    from afinn_features.parallel import Workers
    from afinn_features.tables import load_cohort
    from afinn_torch.evaluation.answers import Learner
    from afinn_torch.evaluation.assessment import RULES
    from afinn_torch.evaluation.baselines import baselines
    from afinn_torch.evaluation.cross_validation import asked_sensitivity, cross_validate, learn_rules
    from afinn_torch.training.trainer import on_one_device

    config, scheme, workers = config_from_args(args), args.cv or 5, Workers(args.jobs, args.scheduler)
    if not on_one_device(config) and config.trainer.get("devices") != "auto":
        raise InputError("each fold trains on one device; pass --trainer.devices 1, and spread the folds with --jobs")
    roles = roles_from_args(args, config.data)
    cohort = load_cohort(args.table, roles)
    config = with_knowledge(config, args, cohort, roles)
    print(*cohort.training_part().notes, sep="\n", flush=True)
    learners: dict[str, Learner] = {RULES: partial(learn_rules, config)}
    if args.compare:
        learners |= baselines(config, cohort.task == "classification")
    evaluation = cross_validate(
        cohort,
        learners,
        scheme,
        by=args.by,
        seed=config.seed,
        at_sensitivity=asked_sensitivity(config),
        workers=workers,
    )
    return evaluation, {
        "cv": scheme,
        "columns": asdict(roles),
        "config": config.model_dump(mode="json", exclude={"data"}),
    }


def _frozen(args: argparse.Namespace) -> "tuple[Evaluation, dict[str, Any]]":
    from afinn_torch.evaluation.frozen import score_frozen

    for name in (*_ONLY_FOR_FITS, *_KNOWLEDGE):
        if given := getattr(args, name):
            flag = given[0] if name == "settings" else f"--{name.replace('_', '-')}"
            raise InputError(f"--model fits nothing, so drop {flag}")
    roles = roles_from_args(args)
    evaluation = score_frozen(model_from_args(args), args.table, roles, args.by)
    print(*evaluation.report.notes, sep="\n")
    return evaluation, {"model": args.model, "columns": asdict(roles)}
