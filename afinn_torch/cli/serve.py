"""`afinn serve`: the screening page, on this computer."""

import argparse
from contextlib import suppress

from afinn_features.errors import import_extra
from afinn_torch.cli.screen import add_screener_options, screener_from_args


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_screener_options(parser)
    parser.add_argument("--port", type=int, default=8000, metavar="N", help="default: 8000; 0 takes any free port")
    parser.add_argument("--host", default="127.0.0.1", help="default: 127.0.0.1, which only this computer can reach")


def run(args: argparse.Namespace) -> None:
    for module in ("fastapi", "uvicorn", "python_multipart"):
        import_extra(module, "web")
    from afinn_torch.web.server import serve

    screener = screener_from_args(args)
    with suppress(KeyboardInterrupt):  # the usual way to stop a server
        serve(screener, args.host, args.port)
