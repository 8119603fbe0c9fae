"""`afinn rules --format score`: finding the table and the settings that a model's card is fitted with."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from afinn_features.errors import InputError
from afinn_torch.cli.table_options import add_table_options, roles_from_args

if TYPE_CHECKING:
    from afinn_torch.rules import RuleBase
    from afinn_torch.training import Config

_ROLES = ("target", "classes", "positive", "group")
_CONFIG_NAME = "config.yaml"


def add_card_options(parser: argparse.ArgumentParser) -> None:
    options = parser.add_argument_group("for --format score", "A run's folder tells these, and its columns' roles.")
    options.add_argument("--table", metavar="TABLE", help="the table that the model was trained on")
    options.add_argument("--config", metavar="FILE", help="the settings that it was trained with")
    add_table_options(parser, _ROLES)


def refuse_card_options(args: argparse.Namespace) -> None:
    """They would do nothing for another format."""
    for name in ("table", "config", *_ROLES):
        if getattr(args, name):
            raise InputError(f"--{name} is only for --format score")


def run_config(args: argparse.Namespace) -> "Config | None":
    """The settings named, or those in the model's run folder. Fills in `args.table`, so that it counts as an input."""
    from afinn_torch.training import Config

    model = Path(args.model)
    beside = (model if model.is_dir() else model.parent) / _CONFIG_NAME
    if not args.config and not (beside.is_file() and (model.is_dir() or model.name == "rules.json")):
        return None
    config = Config.load(args.config or beside)
    # Opening someone's model must not run their code.
    names_code = config.loss, config.penalty, config.optimizer, config.trainer.get("callbacks")
    if not args.config and (any(names_code) or set(config.plugins) - set(args.plugin)):
        raise InputError(f"{beside} names Python code to run; if you trust it, pass --config {beside}")
    args.config, args.table = args.config or str(beside), args.table or config.data.get("table")
    return config


def card_from_args(rules: "RuleBase", config: "Config | None", args: argparse.Namespace) -> "RuleBase":
    """Fit the card on the rows that training may use."""
    from afinn_features.files import file_and_sheet
    from afinn_features.tables import load_cohort, make_cohort
    from afinn_features.tables.cases import columns_of
    from afinn_torch.cli.train import breast_cancer_table
    from afinn_torch.evaluation.frozen import cohort_for
    from afinn_torch.scorecard.fitting import fit_score_card, refuse_unsuited

    refuse_unsuited(rules.model)
    saved = config.data if config else {}
    roles, table = roles_from_args(args, saved), args.table and str(args.table)
    if table and file_and_sheet(table)[0].is_file():
        cohort = (load_cohort(table, roles) if saved else cohort_for(rules, table, roles)).training_part()
    elif not table and "table" in saved:  # `afinn train` with no table
        cohort = make_cohort(breast_cancer_table(), roles).training_part()
    else:
        missing = f", and {table} is not there" if table else ""
        raise InputError(f"a card is fitted to the model's training table{missing}; name it with --table")
    rows = cohort.table.loc[cohort.inputs.index].assign(**{name: cohort.inputs[name] for name in cohort.inputs.columns})
    columns = columns_of(cohort.table)
    rows = rows.rename(columns={columns.find(name) or name: name for name in rules.model.columns})
    return fit_score_card(rules, rows, cohort.target, config, groups=cohort.groups)
