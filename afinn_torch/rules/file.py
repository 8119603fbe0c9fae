"""Reading and writing rules.json. Loading never unpickles, and never imports by a name found in the file."""

from pathlib import Path

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from afinn_features.errors import InputError
from afinn_features.files import StrPath, write_text
from afinn_torch.rules.schema import FORMAT_VERSION, Model

FILE_NAME = "rules.json"
MAX_BYTES = 64 << 20
MAX_SLOTS = 20_000_000  # rules x inputs, which sizes the network


def read_model(path: StrPath) -> Model:
    """Read a rule file, or the one in a run folder."""
    path = Path(path)
    if path.is_dir():
        path /= FILE_NAME
    if not path.is_file():
        raise InputError(f"{path} does not exist; a model is a {FILE_NAME} or the run folder that holds one")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is larger than the {MAX_BYTES >> 20} MB limit for a rule file")
    try:
        model = Model.model_validate_json(path.read_text(encoding="utf-8-sig"), strict=True)
    except UnicodeDecodeError:
        raise InputError(f"{path} is not a rule file: it is not UTF-8 text") from None
    except ValidationError as error:
        raise InputError(f"{path} is not a valid rule file: {_describe(error.errors()[0])}") from None
    if len(model.rules) * len(model.inputs) > MAX_SLOTS:
        raise InputError(f"{path} is past the limit of {MAX_SLOTS:,} for rules times inputs")
    return model


def write_model(model: Model, path: StrPath) -> None:
    """Write a rule file whole."""
    write_text(path, model.model_dump_json(indent=1, exclude_none=True) + "\n")


def _describe(error: ErrorDetails) -> str:
    """Name the place as a reader counts it: "rule 2, condition 1, width"."""
    if error["loc"] == ("version",):
        return f"its format version is {error['input']!r}; this release reads version {FORMAT_VERSION}"
    places: list[str] = []
    for part in error["loc"]:
        if isinstance(part, int):
            places[-1] = f"{places[-1].removesuffix('s')} {part + 1}"
        else:
            places.append(part)
    message = error["msg"].removeprefix("Value error, ")
    return f"{', '.join(places)}: {message}" if places else message
