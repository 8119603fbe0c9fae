"""The options that say what a table's columns and a label file's columns are for."""

import argparse
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from afinn_features.tables import Cohort, ColumnRoles

_LISTS = {
    "target": ("COLUMN", "the column to predict; several for regression (default in a feature table: diagnosis)"),
    "classes": ("A,B", "use only the rows with these labels"),
    "positive": ("CLASS", "the label or labels to detect, against all the others"),
    "inputs": ("COLUMNS", "use only these inputs; takes wildcards, and `features` for all the measured features"),
    "exclude": ("COLUMNS", "never use these as inputs; takes wildcards"),
    "categories": ("COLUMNS", "read these inputs as categories even where they hold numbers"),
    "group": ("COLUMN", "keep rows together that share this column's value, as lesion_id and patient_id do"),
}


def add_table_options(parser: argparse.ArgumentParser) -> None:
    """Add the options of `train` and `evaluate` that give columns their roles."""
    options = parser.add_argument_group("columns", "Lists are separated by commas, or given by repeating the option.")
    for name, (metavar, summary) in _LISTS.items():
        options.add_argument(f"--{name}", action="append", default=[], metavar=metavar, help=summary)
    options.add_argument("--id", metavar="COLUMN", help="the column that names each row")
    options.add_argument("--task", choices=["classification", "regression"], help="default: told from the target")


def roles_from_args(args: argparse.Namespace) -> "ColumnRoles":
    """What those options say."""
    from afinn_features.tables import ColumnRoles

    lists = {name: tuple(getattr(args, name)) for name in _LISTS}
    return ColumnRoles(**lists, id=args.id, task=args.task)


def cohort_from_args(args: argparse.Namespace) -> "Cohort":
    """Read `args.table` with those roles."""
    from afinn_features.tables import load_cohort

    return load_cohort(args.table, roles_from_args(args))


def add_label_options(parser: argparse.ArgumentParser) -> None:
    """Add the options that join label files to photos."""
    options = parser.add_argument_group("labels")
    options.add_argument(
        "--labels", action="append", default=[], metavar="FILE", help="diagnoses or metadata; may be given twice"
    )
    options.add_argument("--id", metavar="COLUMN", help="the label file's column that names the photo")
    options.add_argument("--label", metavar="COLUMN", help="its column that holds the diagnosis")
    options.add_argument("--group", metavar="COLUMN", help="its column that names the patient or lesion")
