"""The options of commands that spread their work over cores or a cluster."""

import argparse


def add_worker_arguments(parser: argparse.ArgumentParser) -> None:
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--jobs", type=int, metavar="N", help="processes to use (default: one for each core)")
    where.add_argument(
        "--scheduler", metavar="ADDRESS", help="run on this Dask cluster, whose workers must see the same files"
    )
