"""`afinn rules`: print or export a model's rules."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from afinn_features.errors import InputError
from afinn_features.files import write_text
from afinn_torch.cli.config_options import add_model_argument, model_from_args
from afinn_torch.cli.output_options import output_file

if TYPE_CHECKING:
    from afinn_torch.rules import RuleBase

_FORMATS = ("text", "table", "csv", "markdown", "latex", "html", "fll", "onnx")
_BY_SUFFIX = {"txt": "text", "md": "markdown", "tex": "latex"} | {name: name for name in ("csv", "html", "fll", "onnx")}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_argument(parser)
    parser.add_argument(
        "--format",
        choices=_FORMATS,
        help="text: sentences; table: each term's centre; fll: FuzzyLite Language (default: by --out, or text)",
    )
    parser.add_argument("--out", type=Path, metavar="FILE", help="write here, in place of printing")
    parser.add_argument("--overwrite", action="store_true", help="replace an existing file")


def run(args: argparse.Namespace) -> None:
    chosen = args.format or (_BY_SUFFIX.get(args.out.suffix[1:].lower()) if args.out else "text")
    if args.out and args.out.is_dir():
        raise InputError(f"{args.out} is a folder; name a file")
    if chosen is None:
        raise InputError(f"the name {args.out} tells no format; give --format, one of {', '.join(_FORMATS)}")
    if not args.out:
        if chosen == "onnx":
            raise InputError("ONNX is not text; name a file with --out")
        print(_text(model_from_args(args), chosen), end="")
        return
    with output_file(args):
        rules = model_from_args(args)
        if chosen == "onnx":
            from afinn_torch.rules.exports.onnx import needs_float64

            rules.to_onnx(args.out)
            kind = "float64" if needs_float64(rules.model) else "float32"
            remark = f". It takes a {kind} matrix of the {len(rules.model.columns)} training columns, in order."
        else:
            write_text(args.out, _text(rules, chosen))
            remark = ""
    print(f"Wrote {args.out}{remark}")


def _text(rules: "RuleBase", chosen: str) -> str:
    from afinn_torch.rules.frames import centre_grid
    from afinn_torch.rules.page import how_to_read

    if chosen == "text" and rules.model.added:
        return rules.to_text()
    if chosen in ("text", "table"):
        body = rules if chosen == "text" else centre_grid(rules.model, rules.sentences)
        return f"{body}\n\n{how_to_read(rules.model)}\n"
    return str(getattr(rules, f"to_{chosen}")())
