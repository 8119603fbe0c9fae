"""The options that say what a table's columns and a label file's columns are for."""

import argparse
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any

from afinn_features.errors import InputError

if TYPE_CHECKING:
    from afinn_features.tables import ColumnRoles

_TASKS = ("classification", "regression")
_LISTS = {
    "target": ("COLUMN", "the column to predict; several for regression (default in a feature table: diagnosis)"),
    "classes": ("A,B", "use only the rows with these labels"),
    "positive": ("CLASS", "the label or labels to detect, against all the others"),
    "inputs": ("COLUMNS", "use only these inputs; takes wildcards, and `features` for all the measured features"),
    "exclude": ("COLUMNS", "never use these as inputs; takes wildcards"),
    "categories": ("COLUMNS", "read these inputs as categories even where they hold numbers"),
    "group": ("COLUMN", "keep rows together that share this column's value, as any repeated id does"),
    "ordered": ("COLUMN=A<B<C", 'a category whose levels have an order, as in "grade=low<medium<high"; one at a time'),
}


def add_table_options(parser: argparse.ArgumentParser, only: Collection[str] | None = None) -> None:
    """Add the options that give columns their roles: all, or `only` some."""
    options = parser.add_argument_group("columns", "Lists are separated by commas, or given by repeating the option.")
    for name, (metavar, summary) in _LISTS.items():
        if only is None or name in only:
            options.add_argument(f"--{name}", action="append", default=[], metavar=metavar, help=summary)
    options.add_argument("--id", metavar="COLUMN", help="the column that names each row")
    if only is None:
        options.add_argument("--task", choices=_TASKS, help="default: told from the target")


def roles_from_args(args: argparse.Namespace, saved: Mapping[str, Any] | None = None) -> "ColumnRoles":
    """What those options say, laid over the roles that a config file has `saved` in its `data` section."""
    from afinn_features.tables import ColumnRoles

    saved = saved or {}
    for name in saved.keys() - {*_LISTS, "id", "task", "table"}:
        raise InputError(f"data: unknown setting {name!r}; known: table, {', '.join(_LISTS)}, id, task")
    if saved.get("task") not in (None, *_TASKS):
        raise InputError(f"data: task is {saved['task']!r}; it must be {' or '.join(_TASKS)}")
    lists = {name: tuple(getattr(args, name, ())) or _as_list(saved.get(name)) for name in _LISTS}
    return ColumnRoles(**lists, id=args.id or saved.get("id"), task=getattr(args, "task", None) or saved.get("task"))


def _as_list(value: object) -> tuple[str, ...]:
    return () if value is None else tuple(map(str, value if isinstance(value, list | tuple) else [value]))


def add_label_options(parser: argparse.ArgumentParser) -> None:
    """Add the options that join label files to photos."""
    options = parser.add_argument_group("labels")
    options.add_argument(
        "--labels", action="append", default=[], metavar="FILE", help="diagnoses or metadata; may be given twice"
    )
    options.add_argument("--id", metavar="COLUMN", help="the label file's column that names the photo")
    options.add_argument("--label", metavar="COLUMN", help="its column that holds the diagnosis")
    options.add_argument("--group", metavar="COLUMN", help="its column that names the patient or lesion")
