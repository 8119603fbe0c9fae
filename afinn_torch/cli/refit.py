"""`afinn refit`: adapt a model to another cohort."""

import argparse
from pathlib import Path

from afinn_torch.cli.config_options import add_model_argument, model_from_args
from afinn_torch.cli.output_options import output_folder
from afinn_torch.cli.printing import figure_line, rule_page
from afinn_torch.cli.table_options import add_table_options, roles_from_args

_ROLES = ("target", "classes", "positive", "group")  # the model says what the inputs and the task are


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_argument(parser)
    parser.add_argument("table", metavar="TABLE", help="the new cohort, with its true values")
    parser.add_argument("--out", required=True, type=Path, metavar="RUN", help="the adapted model's folder")
    parser.add_argument(
        "--what",
        choices=("base", "points", "all"),
        default="base",
        help="base: only where the score starts (default); points: each rule's points too; all: the terms as well",
    )
    parser.add_argument("--overwrite", action="store_true", help="replace an earlier run")
    add_table_options(parser, _ROLES)


def run(args: argparse.Namespace) -> None:
    from afinn_torch.cli.run_folder import run_contents
    from afinn_torch.evaluation.frozen import cohort_for
    from afinn_torch.evaluation.report import write_metrics
    from afinn_torch.reports import write_report
    from afinn_torch.rules.file import FILE_NAME
    from afinn_torch.runs import METRICS_VERSION

    with output_folder(args, run_contents(args.out)) as folder:
        earlier = model_from_args(args)
        cohort = cohort_for(earlier, args.table, roles_from_args(args)).training_part()
        print(*cohort.notes, sep="\n", flush=True)
        rows = cohort.table.loc[cohort.inputs.index]
        rules = earlier.refit(rows, cohort.target, args.what, groups=cohort.groups)
        refit = rules.model.refit
        assert refit is not None
        sizes = {"rows": len(cohort), "rules": len(rules), "conditions": rules.n_conditions, "folds": refit.folds}
        metrics = {
            "format_version": METRICS_VERSION,
            **sizes,
            "what": refit.what,
            "before": refit.before,
            "after": refit.after,
        }
        write_metrics(folder.work / "metrics.json", metrics)
        rules.to_csv(folder.work / "rules.csv")
        write_report(folder.work / "report.html", rules, rows, cohort.target, notes=cohort.notes, groups=cohort.groups)
        rules.save(folder.work / FILE_NAME)
    print(f"\n{rule_page(rules)}\n")
    print(f"Before the refit: {figure_line(refit.before)}")
    print(f"After, held out in {refit.folds} folds: {figure_line(refit.after)}")
    print(f"\nWrote {args.out}. Open {args.out / 'report.html'}")
