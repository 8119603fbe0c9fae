"""`afinn explain`: the grounds for one row's answer."""

import argparse
from contextlib import nullcontext
from pathlib import Path

from afinn_features.errors import InputError
from afinn_torch.cli.config_options import add_model_argument, model_from_args
from afinn_torch.cli.output_options import output_file
from afinn_torch.cli.scoring import add_table_argument, table_for


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_argument(parser)
    add_table_argument(parser)
    parser.add_argument("--row", required=True, metavar="ID", help="the row's id; without ids, its number from 1")
    parser.add_argument("--out", type=Path, metavar="PAGE", help="also write an .html page with charts")
    parser.add_argument("--overwrite", action="store_true", help="replace an existing page")


def run(args: argparse.Namespace) -> None:
    if args.out and args.out.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{args.out}: the page is a file whose name ends in .html")
    with output_file(args) if args.out else nullcontext():
        rules = model_from_args(args)
        table, cases = table_for(rules, args)
        row = cases.position(args.row)
        if not cases.measured[row]:
            raise InputError(f"{args.row} could not be measured ({cases.status.iloc[row]}), so it has no answer")
        # All rows, as in `afinn predict`: a column in other units may show only in its values together.
        explanation = rules.explain(table.set_axis(cases.ids)[cases.measured])[int(cases.measured[:row].sum())]
        if args.out:
            explanation.to_html(args.out)
    print(explanation)
    if args.out:
        print(f"\nWrote {args.out}")
