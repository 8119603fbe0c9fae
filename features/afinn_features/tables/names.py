"""Matching the names that users type to the names in their files, and listing names in messages."""

import difflib
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence

from afinn_features.errors import InputError

PERSON = r"(patient|pat|pt|subject|subj|participant|person|individual|volunteer|donor)"

_ID_NAME = re.compile(
    r"(.*_)?(id|ids|uid|uuid|guid|mrn|identifier)|id_.*|[epr]id|image(_name)?|file(_?name)?|duplicate_of"
    rf"|(image|lesion|case|sample|record|user|u?{PERSON})id|({PERSON}|case|record|row)_(no|nr|num|number)"
)


def folded(name: str) -> str:
    """The form under which spellings are compared: no case, one Unicode form, single spaces."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def level_key(level: str) -> str:
    """The form under which a category's levels are compared: 'Male' is 'male', and '2.0' and '02' are '2'."""
    return re.sub(r"^0*(\d+)(\.0)?$", r"\1", folded(level))


def snake(name: str) -> str:
    """'Patient ID' and 'PatientID' as 'patient_id'."""
    return re.sub(r"[\W_]+", "_", folded(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).strip("_")


def is_id_name(name: str) -> bool:
    """Whether a column's name says that it identifies something."""
    return _ID_NAME.fullmatch(snake(name)) is not None


def listed(names: Iterable[object], most: int = 8) -> str:
    """The first few names, and how many more there are."""
    names = list(names)
    shown = ", ".join(shortened(str(name)) for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def shortened(text: str, most: int = 60) -> str:
    """Text cut to fit a message."""
    return text if len(text) <= most else f"{text[: most - 3]}..."


def counted(count: int, noun: str) -> str:
    """'1 row', '2 rows'."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def tallied(counts: Iterable[tuple[object, int]], most: int = 50) -> str:
    """'403 melanoma, 25 of class 0'."""
    return listed((f"{n:,} {'' if str(label)[:1].isalpha() else 'of class '}{label}" for label, n in counts), most)


class Names:
    """The columns or labels on offer. A request matches exactly or, failing that, by `key`."""

    def __init__(self, names: Iterable[str], kind: str, owner: str, key: Callable[[str], str] = folded) -> None:
        self.names = dict.fromkeys(names)
        self.kind, self.owner, self.key = kind, owner, key
        self._by_key: dict[str, list[str]] = {}
        for name in self.names:
            self._by_key.setdefault(key(name), []).append(name)

    def find(self, request: str) -> str | None:
        """The name meant, or None."""
        if request in self.names:
            return request
        matches = self._by_key.get(self.key(request), [])
        return matches[0] if len(matches) == 1 else None

    def get(self, request: str) -> str:
        """The name meant; otherwise an error that offers the nearest."""
        if (name := self.find(request)) is not None:
            return name
        near = difflib.get_close_matches(self.key(request), self._by_key, n=1)
        hint = f"did you mean {self._by_key[near[0]][0]!r}? " if near else ""
        raise InputError(f"{self.owner} has no {self.kind} {request!r}; {hint}it has {listed(self.names, 12)}")

    def split(self, requests: Sequence[str]) -> list[str]:
        """Cut comma-separated requests apart, except where the comma belongs to a name ('Melanoma, NOS')."""
        longest = 1 + max((name.count(",") for name in self.names), default=0)
        pieces = []
        for request in requests:
            parts = request.split(",")
            while parts:
                spans = range(min(longest, len(parts)), 1, -1)
                span = next((n for n in spans if self.find(",".join(parts[:n]).strip())), 1)
                pieces.append(",".join(parts[:span]).strip())
                parts = parts[span:]
        return [piece for piece in pieces if piece]

    def get_all(self, requests: Sequence[str]) -> list[str]:
        """The names meant by comma-separated requests, each once."""
        return list(dict.fromkeys(self.get(piece) for piece in self.split(requests)))
