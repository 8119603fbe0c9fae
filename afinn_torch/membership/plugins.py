"""Running a user's own Python, which the user has named, so that the families in it register."""

import importlib.util
import sys
from collections.abc import Iterable
from pathlib import Path

from afinn_features.errors import InputError


def load_plugins(plugins: Iterable[str]) -> None:
    """Import each .py file or module name, once."""
    for plugin in plugins:
        path = Path(plugin).resolve()
        if path.suffix != ".py":
            try:
                importlib.import_module(plugin)
            except ImportError as error:
                raise InputError(f"cannot import the plugin {plugin!r}: {error}") from error
            continue
        spec = importlib.util.spec_from_file_location(path.stem, path)
        if spec is None or spec.loader is None or not path.is_file():
            raise InputError(f"the plugin {plugin} does not exist")
        if path.stem not in sys.modules:
            sys.modules[path.stem] = module = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(module)
        elif getattr(sys.modules[path.stem], "__file__", None) != str(path):
            raise InputError(f"the plugin {plugin} has the name of a module that is already loaded; rename the file")
