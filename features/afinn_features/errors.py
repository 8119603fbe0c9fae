"""Errors that a user can act on."""

import importlib
from types import ModuleType


class InputError(ValueError):
    """A file, value or setting is unusable. The message names it; the command line prints it without a traceback."""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InputError(
            f"this needs {module}, from the '{extra}' extra: run pip install '.[{extra}]' in the afinn-torch checkout"
        ) from error
