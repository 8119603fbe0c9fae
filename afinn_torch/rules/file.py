"""Reading and writing rules.json. Loading never unpickles, and never imports by a name found in the file."""

import hashlib
from pathlib import Path

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from afinn_features.errors import InputError
from afinn_features.files import StrPath, write_text
from afinn_torch.rules.schema import FORMAT_VERSION, Model, StoredRule

FILE_NAME = "rules.json"
MAX_BYTES = 64 << 20
MAX_SLOTS = 20_000_000  # rules x inputs, which sizes the network

_LISTED_FAULTS = 3
_MESSAGES = {"extra_forbidden": "there is no such field", "missing": "this field is missing"}
_SINGULARS = {"rules": "rule", "conditions": "condition", "inputs": "input"}
_ALTERNATIVES = ("number", "category", "str", "bool", "int", "float")  # pydantic names the member of a union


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
        raise InputError(f"{path} is not a valid rule file: {_describe(error.errors())}") from None
    if len(model.rules) * len(model.inputs) > MAX_SLOTS:
        raise InputError(f"{path} is past the limit of {MAX_SLOTS:,} for rules times inputs")
    kept = [
        rule.model_copy(update={"seal": None}) if rule.seal in (None, seal) else rule.without_record()
        for rule, seal in zip(model.all_rules, _seals(model), strict=True)
    ]
    edited = any(rule.has_record != now.has_record for rule, now in zip(model.all_rules, kept, strict=True))
    stale = {"refit": None, "importances": None, "card": model.card and model.card.without_record()}
    return model.with_rules(kept).changed(version=FORMAT_VERSION, **(stale if edited else {}))


def write_model(model: Model, path: StrPath) -> None:
    """Write a rule file whole."""
    sealed = [
        rule.model_copy(update={"seal": seal if rule.has_record else None})
        for rule, seal in zip(model.all_rules, _seals(model), strict=True)
    ]
    write_text(path, model.with_rules(sealed).model_dump_json(indent=1, exclude_none=True) + "\n")


def _seals(model: Model) -> list[str]:
    """An added rule's record is about that rule alone; an averaged rule's is about them all."""

    def content(rule: StoredRule) -> str:
        return rule.model_dump_json(include={"conditions", "then"}, exclude_none=True)

    def digest(text: str) -> str:
        return hashlib.sha256(text.encode()).hexdigest()[:8]

    if model.added:
        return [digest(content(rule)) for rule in model.all_rules]
    return [digest("".join(sorted(map(content, model.all_rules))))] * len(model.all_rules)


def _describe(errors: list[ErrorDetails]) -> str:
    """The first few faults; a misspelt field is both an unknown one and a missing one."""
    for error in errors:
        if error["loc"] == ("version",) and isinstance(error["input"], int):  # which explains any other fault
            return f"its format version is {error['input']!r}; this release reads up to version {FORMAT_VERSION}"
    faults: dict[str, str] = {}
    for error in errors[:_LISTED_FAULTS]:
        faults.setdefault(
            _place(error["loc"]), _MESSAGES.get(error["type"], error["msg"].removeprefix("Value error, "))
        )
    return "; ".join(f"{place}: {message}" if place else message for place, message in faults.items())


def _place(location: tuple[int | str, ...]) -> str:
    """As a reader counts: "rule 2, condition 1, width"."""
    places: list[str] = []
    for part in location:
        if isinstance(part, int):
            places[-1] = f"{_SINGULARS.get(places[-1], places[-1] + ', item')} {part + 1}"
        elif not (places and part in _ALTERNATIVES):
            places.append(part)
    return ", ".join(places)
