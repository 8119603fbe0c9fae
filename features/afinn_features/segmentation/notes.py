"""The lines that tell a user how a run over many photos went."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Protocol

_EXAMPLES = 3


class Outcome(Protocol):
    @property
    def status(self) -> str: ...
    @property
    def unsure(self) -> bool: ...
    @property
    def cut_off(self) -> bool: ...


def outcome_notes(outcomes: Mapping[str, Outcome], verb: str) -> list[str]:
    """Count the images by id: done, not done for each kind of reason, unsure, and cut off."""
    groups: dict[str, list[str]] = defaultdict(list)
    for image_id, outcome in outcomes.items():
        if outcome.status != "ok":
            groups[f"not {verb.lower()}, {outcome.status.partition(':')[0]}"].append(image_id)
        if outcome.unsure:
            groups["with an unsure outline"].append(image_id)
        if outcome.cut_off:
            groups["cut off by the frame"].append(image_id)
    done = sum(outcome.status == "ok" for outcome in outcomes.values())
    lines = [f"  {len(ids)} {kind}: {_examples(ids)}" for kind, ids in sorted(groups.items())]
    return [f"{verb} {done} of {len(outcomes)} images.", *lines]


def _examples(ids: Sequence[str]) -> str:
    return ", ".join(ids[:_EXAMPLES]) + (", ..." if len(ids) > _EXAMPLES else "")
