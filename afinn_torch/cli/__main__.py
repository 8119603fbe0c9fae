"""`python -m afinn_torch.cli` is the `afinn` command."""

from afinn_torch.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
