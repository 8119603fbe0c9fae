"""`afinn rules`: print or export a model's rules."""

import argparse
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from afinn_features.errors import InputError
from afinn_features.files import write_text
from afinn_torch.cli.config_options import add_model_argument, model_from_args
from afinn_torch.cli.output_options import output_file
from afinn_torch.cli.score_card import add_card_options, card_from_args, refuse_card_options, run_config

if TYPE_CHECKING:
    from afinn_torch.rules import RuleBase

_FORMATS = ("text", "table", "csv", "markdown", "latex", "html", "fll", "onnx", "score")
_BY_SUFFIX = {"txt": "text", "md": "markdown", "tex": "latex"} | {name: name for name in ("csv", "html", "fll", "onnx")}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_argument(parser)
    parser.add_argument(
        "--format",
        choices=_FORMATS,
        help="text: sentences; table: each term's centre; fll: FuzzyLite Language; score: fit a card of whole points, "
        "which --out saves as a rule file, or as its suffix says (default: by --out, or text)",
    )
    parser.add_argument("--out", type=Path, metavar="FILE", help="write here, in place of printing")
    parser.add_argument("--overwrite", action="store_true", help="replace an existing file")
    add_card_options(parser)


def run(args: argparse.Namespace) -> None:
    by_name = _BY_SUFFIX.get(args.out.suffix[1:].lower()) if args.out else "text"
    if args.out and args.out.is_dir():
        raise InputError(f"{args.out} is a folder; name a file")
    if args.format == "score":
        return _score(args, by_name)
    refuse_card_options(args)
    if (chosen := args.format or by_name) is None:
        raise InputError(f"the name {args.out} tells no format; give --format, one of {', '.join(_FORMATS)}")
    if not args.out:
        if chosen == "onnx":
            raise InputError("ONNX is not text; name a file with --out")
        return print(_text(model_from_args(args), chosen), end="")
    with output_file(args):
        written = _write(model_from_args(args), chosen, args.out)
    return print(written)


def _score(args: argparse.Namespace, export: str | None) -> None:
    rules = model_from_args(args)
    is_ready = rules.model.card and not args.table
    config = None if is_ready else run_config(args)
    with output_file(args) if args.out else nullcontext():
        card = rules if is_ready else card_from_args(rules, config, args)
        written = args.out and _write(card, export, args.out)
    print(card.to_text(), end="")
    if written:
        print(f"\n{written}")
    elif not is_ready:
        print("\nTo keep this card as a rule file, add --out card.json", file=sys.stderr)


def _write(rules: "RuleBase", chosen: str | None, out: Path) -> str:
    """Write an export, or for None the rule file, and say so."""
    if chosen == "onnx":
        from afinn_torch.rules.exports.onnx import needs_float64

        rules.to_onnx(out)
        kind = "float64" if needs_float64(rules.model) else "float32"
        return f"Wrote {out}. It takes a {kind} matrix of the {len(rules.model.columns)} training columns, in order."
    if chosen:
        write_text(out, _text(rules, chosen))
    else:
        rules.save(out)
    return f"Wrote {out}"


def _text(rules: "RuleBase", chosen: str) -> str:
    from afinn_torch.rules.frames import centre_grid
    from afinn_torch.rules.page import how_to_read

    if chosen == "text" and rules.model.added:
        return rules.to_text()
    if chosen in ("text", "table"):
        body = rules if chosen == "text" else centre_grid(rules.model, rules.sentences)
        return f"{body}\n\n{how_to_read(rules.model)}\n"
    return str(getattr(rules, f"to_{chosen}")())
