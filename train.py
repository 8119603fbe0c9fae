"""`python train.py ...` is `afinn train ...`."""

import sys

from afinn_torch.cli import main

if __name__ == "__main__":
    raise SystemExit(main(["train", *sys.argv[1:]]))
