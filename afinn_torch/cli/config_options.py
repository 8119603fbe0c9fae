"""The options that choose how rules are learned, and the one that loads a user's own families."""

import argparse
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from afinn_features.errors import InputError

if TYPE_CHECKING:
    from afinn_torch.rules import RuleBase
    from afinn_torch.training import Config


def add_plugin_option(parser: argparse.ArgumentParser) -> None:
    """--plugin, for any command that trains or loads a model."""
    parser.add_argument(
        "--plugin",
        action="append",
        default=[],
        metavar="FILE",
        help="a Python file or module to import first, such as one with your own membership family",
    )


def add_model_argument(parser: argparse.ArgumentParser) -> None:
    """The MODEL positional and --plugin."""
    parser.add_argument("model", metavar="MODEL", help="a rules.json, or the run folder that holds one")
    add_plugin_option(parser)


def model_from_args(args: argparse.Namespace) -> "RuleBase":
    """Load `args.model`, after its plugins."""
    from afinn_torch.membership.plugins import load_plugins
    from afinn_torch.rules import RuleBase

    load_plugins(args.plugin)
    return RuleBase.load(args.model)


def add_config_options(parser: argparse.ArgumentParser) -> None:
    """--config, --plugin, and a flag for every setting."""
    parser.add_argument("--config", metavar="paper|FILE", help="a named recipe, or a YAML file of settings")
    add_plugin_option(parser)
    parser.set_defaults(settings=[])
    parser.epilog = (
        "Any setting is also a flag: --max-rules 8, --max-conditions 3, --membership bell, --sensitivity 0.85, "
        "--class-weight balanced, --seed 1, --trainer.accelerator gpu. See docs/extending.md."
    )


def add_setting_flags(parser: argparse.ArgumentParser, argv: Sequence[str]) -> None:
    """Declare each flag in `argv` that the command lacks as a setting.

    They cannot be listed beforehand: --membership.COLUMN takes any name, and Config would load torch for --help.
    """
    for flag in {word.partition("=")[0] for word in argv if word.startswith("--")} - {"--"}:
        with suppress(argparse.ArgumentError):  # one of the command's own
            parser.add_argument(
                flag,
                action="append",
                dest="settings",
                nargs="?",
                const=flag,
                type=partial(_setting, flag),
                help=argparse.SUPPRESS,
            )


def _setting(flag: str, text: str) -> str:
    return flag if text == flag else f"{flag}={text}"


def config_from_args(args: argparse.Namespace) -> "Config":
    """The config file with the flags laid over it."""
    import yaml

    from afinn_torch.training import Config

    config = Config.load(args.config)
    settings: dict[str, Any] = {"plugins": tuple(dict.fromkeys([*config.plugins, *args.plugin]))}
    for flag, has_value, text in (setting.partition("=") for setting in args.settings):
        if not has_value:
            raise InputError(f"cannot make sense of {flag!r}; a setting is given as --name value")
        try:
            value = None if text.lower() == "none" else yaml.safe_load(text)
        except yaml.YAMLError:
            raise InputError(f"cannot read the value {text!r} of {flag}") from None
        name, _, key = flag[2:].partition(".")
        name = name.replace("-", "_")
        if key:
            section = settings.get(name, getattr(config, name, None))
            if isinstance(section, str) and name == "membership":
                section = {"*": section}
            key = key.replace("-", "_") if name == "trainer" else key
            value = {**(section if isinstance(section, dict) else {}), key: value}
        settings[name] = value
    return config.changed(settings, origin="flags")
