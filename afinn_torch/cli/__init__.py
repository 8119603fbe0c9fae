"""The `afinn` command. Each subcommand is a module with `add_arguments(parser)` and `run(args)`."""

import argparse
import importlib
import sys
from collections.abc import Sequence
from functools import partial

from afinn_torch.cli.config_options import add_setting_flags
from afinn_torch.cli.ending import exit_code

COMMANDS = {
    "demo": "train on a real table, then take drawn lesions through the image pipeline",
    "segment": "outline the lesion in each photo",
    "extract": "measure photos into a feature table",
    "train": "learn rules from a table",
    "evaluate": "cross-validate a recipe, or score frozen rules on another cohort",
    "refit": "adapt a model to another cohort",
    "rules": "print or export a model's rules",
    "predict": "score every row of a table",
    "explain": "show the grounds for one row's answer",
    "train-segmenter": "train a learned segmenter on photos and masks",
    "screen": "go from photos to a risk, a decision and their grounds",
    "serve": "run the screening page on this computer",
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run one subcommand and return its exit code."""
    argv = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(
        prog="afinn", description="Learn readable fuzzy rules. A research tool, not a medical device."
    )
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        subparser = subparsers.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if argv[:1] == [name]:  # only the chosen command is imported
            command = importlib.import_module(f"{__name__}.{name.replace('-', '_')}")
            command.add_arguments(subparser)
            subparser.set_defaults(run=command.run)
            if subparser.get_default("settings") is not None:
                add_setting_flags(subparser, argv)

    args = parser.parse_args(argv)
    return exit_code(partial(args.run, args), f"afinn {args.command}")
