"""Outlining many photos into a folder of masks, scored against true masks where there are some."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from afinn_features.arrays import Mask
from afinn_features.images import ImageError, line_up, read_mask, resize_mask, write_mask
from afinn_features.parallel import ALL_CORES, Workers, map_batches
from afinn_features.segmentation.batch import CRASHED, Outlined, PhotoFile, SegmenterName, outline_files
from afinn_features.segmentation.metrics import Agreement, agreement
from afinn_features.segmentation.outline import Outline
from afinn_features.segmentation.overlays import TRUTH_COLOUR, contact_sheet, draw_outline, write_picture

CONTACT_SHEET = "contact_sheet_overlay.jpg"
SHEET_TILES = 60


@dataclass(frozen=True)
class Segmented:
    """What became of one photo. `agreement` is None without a true mask, and `truth_problem` then says why."""

    status: str
    confidence: float | None = None
    unsure: bool = False
    cut_off: bool = False
    agreement: Agreement | None = None
    truth_problem: str | None = None


def segment_folder(
    files: Mapping[str, PhotoFile],
    segmenter: SegmenterName,
    out: Path,
    overlays: bool = False,
    workers: Workers = ALL_CORES,
) -> dict[str, Segmented]:
    """Write `<id>_segmentation.png` for each file by id. A file's `mask` is its truth."""
    segment = partial(_segment_batch, segmenter=segmenter, out=out.absolute(), overlays=overlays)
    done = map_batches(segment, list(files.items()), workers, "Outlining", on_crash=lambda _: Segmented(CRASHED))
    results = dict(zip(files, done, strict=True))
    if overlays:
        _write_contact_sheet(results, out)
    return results


def written_names(ids: Iterable[str], overlays: bool) -> list[str]:
    """The files that `segment_folder` may write for these photos."""
    kinds = (_mask_path, _overlay_path) if overlays else (_mask_path,)
    return [kind(Path(), image_id).as_posix() for image_id in ids for kind in kinds] + [CONTACT_SHEET] * overlays


def _segment_batch(
    batch: Sequence[tuple[str, PhotoFile]], segmenter: SegmenterName, out: Path, overlays: bool
) -> list[Segmented]:
    results = []
    for (image_id, file), outlined in zip(batch, outline_files([file for _, file in batch], segmenter), strict=True):
        photo, outline = outlined.photo, outlined.outline
        result, truth = _scored(outlined, file.mask)
        if photo and isinstance(outline, Outline):
            write_mask(_mask_path(out, image_id), resize_mask(outline.mask, photo.size))
        if photo and overlays:
            picture = photo.detail if truth is None else draw_outline(photo.detail, truth, TRUTH_COLOUR)
            picture = draw_outline(picture, outline.mask) if isinstance(outline, Outline) else picture
            write_picture(_overlay_path(out, image_id), picture)
        results.append(result)
    return results


def _scored(outlined: Outlined, truth_path: Path | None) -> tuple[Segmented, Mask | None]:
    """Compare at the true mask's own size. No outline scores as an empty one."""
    outline = outlined.outline
    result = (
        Segmented("ok", outline.confidence, outline.unsure, outline.cut_off)
        if isinstance(outline, Outline)
        else Segmented(str(outline))
    )
    if truth_path is None:
        return replace(result, truth_problem="no true mask"), None
    try:
        truth = line_up(read_mask(truth_path), outlined.photo) if outlined.photo else read_mask(truth_path)
    except ImageError as error:
        return replace(result, truth_problem=str(error)), None
    size = (truth.shape[1], truth.shape[0])
    predicted = resize_mask(outline.mask, size) if isinstance(outline, Outline) else np.zeros_like(truth)
    return replace(result, agreement=agreement(predicted, truth)), truth


def _write_contact_sheet(results: Mapping[str, Segmented], out: Path) -> None:
    """The refused photos, then the least certain."""
    shown = [image_id for image_id in results if _overlay_path(out, image_id).exists()]
    shown.sort(key=lambda image_id: results[image_id].confidence or -1)
    tiles = [(_overlay_path(out, name), f"{name}\n{_caption(results[name])}") for name in shown[:SHEET_TILES]]
    if tiles:
        write_picture(out / CONTACT_SHEET, contact_sheet(tiles))


def _caption(result: Segmented) -> str:
    if result.confidence is None:
        return f"refused: {result.status.partition(': ')[2]}"
    return f"confidence {result.confidence:.2f}" + ", unsure" * result.unsure + ", cut off" * result.cut_off


def _mask_path(out: Path, image_id: str) -> Path:
    return out / f"{image_id}_segmentation.png"


def _overlay_path(out: Path, image_id: str) -> Path:
    return out / f"{image_id}_overlay.jpg"
