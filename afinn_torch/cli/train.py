"""`afinn train`: learn rules from a table into a run folder."""

import argparse
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING

from afinn_features.errors import InputError
from afinn_torch.cli.config_options import add_config_options, config_from_args
from afinn_torch.cli.knowledge_options import add_knowledge_options, with_knowledge
from afinn_torch.cli.printing import figure_line, rule_page
from afinn_torch.cli.table_options import add_table_options, roles_from_args

if TYPE_CHECKING:
    import pandas as pd

    from afinn_torch.runs import Run


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "table", nargs="?", metavar="TABLE", help="default: the config's table, or scikit-learn's breast-cancer data"
    )
    parser.add_argument("--out", type=Path, metavar="RUN", help="the run's folder (default: a new one in runs/)")
    parser.add_argument("--overwrite", action="store_true", help="replace an earlier run")
    parser.add_argument(
        "--resume",
        action="store_true",
        help="do nothing if this run is finished (an unfinished one always resumes)",
    )
    add_table_options(parser)
    add_knowledge_options(parser)
    add_config_options(parser)


def run(args: argparse.Namespace) -> None:
    from afinn_features.outputs import OutputFolder
    from afinn_features.tables import load_cohort, make_cohort
    from afinn_torch.cli.run_folder import claim_run, follow_run, is_first_process, run_fingerprint
    from afinn_torch.runs import train_run

    config = config_from_args(args)
    roles, table = roles_from_args(args, config.data), args.table or config.data.get("table")
    if table:
        table = str(Path(str(table)).resolve())
        cohort = load_cohort(table, roles).training_part()
    else:
        roles = replace(roles, target=roles.target or ("diagnosis",), positive=roles.positive or ("malignant",))
        cohort = make_cohort(breast_cancer_table(), roles).training_part()
    config = with_knowledge(config, args, cohort, roles).changed({"data": {"table": table, **asdict(roles)}})
    fingerprint = run_fingerprint(cohort, config)
    if args.resume and args.out:
        if OutputFolder(args.out).is_finished(fingerprint):
            print(f"{args.out} is finished")
            return
        if (args.out / "rules.json").exists() and not (args.overwrite or OutputFolder(args.out).has_begun(fingerprint)):
            raise InputError(f"{args.out} holds a run with other rows or settings, so there is nothing to resume")
    if not is_first_process(config):
        with follow_run(args.out, fingerprint) as work:
            train_run(cohort, config, work, is_first_process=False)
        return
    with claim_run(args, fingerprint, config.plugins) as folder:
        print(f"Table: {table or 'the Wisconsin breast-cancer data that scikit-learn ships'}")
        print(*cohort.notes, sep="\n", flush=True)
        finished = train_run(cohort, config, folder.work)
    if finished:
        _show(finished, config.folds)
    print(f"\nWrote {folder.path}. Open {folder.path / 'report.html'}, or run: tensorboard --logdir {folder.path}")


def breast_cancer_table() -> "pd.DataFrame":
    """569 real biopsies: 30 measurements of cell nuclei, and `diagnosis`."""
    from sklearn.datasets import load_breast_cancer

    data = load_breast_cancer(as_frame=True)
    table: pd.DataFrame = data.data.assign(diagnosis=data.target_names[data.target])
    return table


def _show(finished: "Run", folds: int) -> None:
    rules = finished.rules
    print(f"\n{len(rules)} rules, {rules.n_conditions} conditions.\n{rule_page(rules)}\n")
    titles = {"training_rows": "On its own training rows", "held_out_rows": f"Held out in {folds} folds"}
    for part, figures in finished.figures.items():
        print(f"{titles[part]}: {figure_line(figures)}")
