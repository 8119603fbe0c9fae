"""Choosing and reading the photos that a segmenter may learn from."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from afinn_features.errors import InputError
from afinn_features.files import StrPath
from afinn_features.folders import FoundPhoto, find_masks
from afinn_features.images import ImageError, read_mask, read_photo
from afinn_features.labels import Labels, mark_identical
from afinn_features.masks import refuse_unfilled
from afinn_features.segmentation.learned.augmentation import Example
from afinn_features.tables.groups import find_groups
from afinn_features.tables.names import counted, listed
from afinn_features.tables.sides import find_split


@dataclass(frozen=True)
class Dataset:
    """Examples to learn from, others of different lesions to watch progress on, and lines to show the user."""

    training: list[Example]
    held_out: list[Example]
    held_out_ids: list[str]
    notes: list[str]


def read_dataset(files: Sequence[FoundPhoto], masks: StrPath, labels: Labels, held_out_share: float) -> Dataset:
    """Read every photo that has a mask, except the test split and photos of the same lesion, patient or pixels."""
    if not 0 <= held_out_share <= 0.5:
        raise InputError(f"the share to hold out must be from 0 to 0.5, not {held_out_share}")
    examples, digests, notes = _read(files, masks)
    table = mark_identical(labels, digests).frame
    groups = find_groups(table, table["image_id"])[0]
    usable = np.array([example is not None for example in examples])
    if split := find_split(table):
        is_test = split.is_test
        notes += split.notes
        barred = np.isin(groups, groups[is_test])
        usable &= ~barred
        linked = counted(int((barred & ~is_test).sum()), "photo")
        notes.append(f"Left out {counted(int(is_test.sum()), 'test photo')}, and {linked} in the same groups")
    if usable.sum() < 2:
        raise InputError("; ".join([f"training needs at least 2 photos with a mask, not {usable.sum()}", *notes]))

    candidates = np.random.default_rng(0).permutation(np.unique(groups[usable]))  # the same for every training seed
    is_held_out = usable & np.isin(groups, candidates[: int(held_out_share * len(candidates))])
    training = [example for example, use in zip(examples, usable & ~is_held_out, strict=True) if example and use]
    held_out = [example for example, use in zip(examples, is_held_out, strict=True) if example and use]
    notes.append(f"Training on {counted(len(training), 'photo')}, with {len(held_out):,} held out")
    return Dataset(training, held_out, table["image_id"][is_held_out].tolist(), notes)


def _read(files: Sequence[FoundPhoto], masks: StrPath) -> tuple[list[Example | None], list[str | None], list[str]]:
    """For each file its example and the digest of its pixels, where they can be had; then notes on the others."""
    mask_paths = find_masks(masks, files)
    examples: list[Example | None] = [None] * len(files)
    digests: list[str | None] = [None] * len(files)
    skipped: dict[str, list[str]] = {}
    for index, file in enumerate(files):
        try:
            photo = read_photo(file.path)
            digests[index] = hashlib.sha256(photo.pixels.tobytes()).hexdigest()
            if file.id not in mask_paths:
                raise ImageError(f"no mask in {masks}")
            mask = read_mask(mask_paths[file.id], photo)
            if not mask.any():
                raise ImageError("the mask is empty")
            refuse_unfilled(mask)
            examples[index] = Example.of(photo.pixels, mask)
        except ImageError as error:
            skipped.setdefault(str(error), []).append(file.id)
    notes = [f"Skipped {counted(len(ids), 'photo')} ({reason}): {listed(ids, 5)}" for reason, ids in skipped.items()]
    return examples, digests, notes
