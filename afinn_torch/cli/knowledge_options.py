"""The options that say what is known before the fit: which way inputs act, and rules to start from."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from afinn_features.errors import InputError

if TYPE_CHECKING:
    from afinn_features.tables import Cohort, ColumnRoles
    from afinn_torch.training import Config

_DIRECTIONS = {"increasing": (1, "lower"), "decreasing": (-1, "raise")}
_MAX_RULES_BYTES = 2**20


def add_knowledge_options(parser: argparse.ArgumentParser) -> None:
    options = parser.add_argument_group("what you already know")
    for name, (_, verb) in _DIRECTIONS.items():
        summary = f"inputs whose rise must never {verb} the risk or the prediction; takes wildcards"
        options.add_argument(f"--{name}", action="append", default=[], metavar="COLUMNS", help=summary)
    options.add_argument("--given-rules", type=Path, metavar="FILE", help="a text file of your own rules, one a line")


def with_knowledge(config: "Config", args: argparse.Namespace, cohort: "Cohort", roles: "ColumnRoles") -> "Config":
    """`config` with those options laid over it. Refuses to guess a positive class that a setting depends on."""
    from afinn_features.tables.roles import matching_columns
    from afinn_features.tables.targets import evident_positive

    others = set(cohort.table.columns) - set(cohort.inputs.columns)
    directions: dict[str, int] = {}
    for option, (direction, _) in _DIRECTIONS.items():
        for name in matching_columns(cohort.table, getattr(args, option), others):
            if name in others:
                raise InputError(f"--{option} names {name!r}, which is not an input")
            if directions.setdefault(name, direction) != direction:
                raise InputError(f"{name!r} is named in both --increasing and --decreasing")
    settings: dict[str, Any] = {"monotonic_cst": config.monotonic_cst | directions}
    if args.given_rules:
        settings["given_rules"] = _lines(args.given_rules)
    config = config.changed(settings, origin="flags")

    if cohort.positive is not None and not roles.positive:
        classes = sorted(map(str, set(cohort.target)))
        has_points = any("then" in rule.lower().split() for rule in config.given_rules)
        needs = {"--sensitivity": config.sensitivity, "a direction": any(config.monotonic_cst.values())}
        for setting, is_set in (needs | {"a given rule's THEN": has_points}).items():
            if is_set and evident_positive(classes) is None:
                raise InputError(f"{setting} is about one class: say with --positive which of {' and '.join(classes)}")
    return config


def _lines(path: Path) -> list[str]:
    """Blank lines stay, so that a mistake is named by its line in the file."""
    if path.stat().st_size > _MAX_RULES_BYTES:
        raise InputError(f"{path} is too large for a file of rules: the limit is {_MAX_RULES_BYTES:,} bytes")
    try:
        return path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeError as error:
        raise InputError(f"{path} is not UTF-8 text; save it as plain text in UTF-8") from error
