"""Reading a table for a model to score."""

import argparse
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

    from afinn_features.tables import Roster
    from afinn_torch.rules import RuleBase


def add_table_argument(parser: argparse.ArgumentParser) -> None:
    """The TABLE positional and --id."""
    parser.add_argument("table", metavar="TABLE", help="a .csv, .tsv, .parquet or .xlsx file")
    parser.add_argument("--id", metavar="COLUMN", help="the column of ids (default: found by its name)")


def table_for(rules: "RuleBase", args: argparse.Namespace) -> "tuple[pd.DataFrame, Roster]":
    """`args.table` with the rules' inputs read as the rules expect them, and its ids and statuses."""
    from dataclasses import replace

    from afinn_features.tables import find_cases
    from afinn_torch.data.inputs import NumberInput
    from afinn_torch.rules.reading import read_table_for

    table = read_table_for(rules.model, args.table, args.id)
    numbers = [spec.name for spec in rules.inputs if isinstance(spec, NumberInput)]
    cases = find_cases(table, args.id)
    if rules.extraction is not None and numbers:  # even without its status column, a blank photo gets no answer
        blank = table[numbers].isna().all(axis=1) & cases.measured
        cases = replace(cases, status=cases.status.mask(blank, "no measurements"))
    return table, cases
