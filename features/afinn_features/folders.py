"""Finding photos and masks in folders as data sets and clinics lay them out, and giving each photo an id."""

import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from afinn_features.decoding import RAW_SUFFIXES
from afinn_features.errors import InputError
from afinn_features.files import StrPath
from afinn_features.tables.names import counted, folded, listed
from afinn_features.tables.sides import means_test, means_training

IMAGE_SUFFIXES = frozenset({".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".bmp", ".tif", ".tiff", ".webp"})
# Listed as photos, so that each gets a row that says why it could not be read
_OTHER_PHOTO_SUFFIXES = frozenset({".heic", ".heif", ".avif", ".gif", ".dcm"}) | RAW_SUFFIXES

_MASK_ENDING = re.compile(r"[_-](segmentation|mask|seg|lesion)$", re.IGNORECASE)
_OVERLAY_ENDING = re.compile(r"_(superpixels|overlay|attribute_\w+)$", re.IGNORECASE)
_MASK_FOLDER = re.compile(r"(.*[_ -])?(masks?|segmentations?|ground_?truth)", re.IGNORECASE)
_PHOTO_WORD = re.compile(r"(^|[_ -])(images?|imgs?|photos?|data|input|jpe?g|png|raw)$", re.IGNORECASE)
_NUMBERED_FOLDER = re.compile(r"(?!class|label|grade).*\D.*\d.*|\d{3,}", re.IGNORECASE)  # a batch, a patient, a date
_DATA_SET_PREFIX = re.compile(r"^isic[\d_ -]*((part|task)[\w-]*?_)?", re.IGNORECASE)
_FORMAT_FOLDER = re.compile(r"jpe?g|png|dicom|dcm|heic|raw", re.IGNORECASE)
_MOST_CLASS_FOLDERS = 30


@dataclass(frozen=True)
class FoundPhoto:
    """A photo, with the class and split that its folders name, if they do."""

    id: str
    path: Path
    diagnosis: str | None = None
    split: str | None = None


@dataclass(frozen=True)
class Found:
    """The photos in order of their paths, and lines that tell the user what was skipped or renamed."""

    photos: tuple[FoundPhoto, ...]
    notes: tuple[str, ...]


def find_photos(paths: Sequence[StrPath]) -> Found:
    """Search folders recursively, passing over masks, overlays and hidden files. A file named outright is taken.

    A photo's id is its file name without the extension. Where two share that, theirs also hold their folders.
    """
    found: dict[Path, tuple[Path, tuple[str, ...]]] = {}
    skipped: list[Path] = []
    for path in map(Path, paths):
        if path.is_file():
            found.setdefault(path.absolute(), (path, ()))
        elif path.is_dir():
            files = list(_walk(path))
            stems = {name_key(file.stem) for file in files}
            for file in files:
                folders = file.relative_to(path).parts[:-1]
                if _is_photo(file, folders, stems):
                    found.setdefault(file.absolute(), (file, (path.name, *folders) if len(paths) > 1 else folders))
                else:
                    skipped.append(file)
        else:
            raise InputError(f"there is no file or folder {path}")
    if not found:
        others = f", only masks or overlays such as {skipped[0].name}" if skipped else ""
        raise InputError(f"no photos in {', '.join(map(str, paths))}{others}")

    twins = _drop_twins(found)
    ids, notes = _ids(list(found))
    if twins:
        notes.append(f"Skipped {counted(len(twins), 'file')} with a copy that can be read: {listed(_names(twins), 3)}")
    if skipped:
        notes.append(f"Skipped {counted(len(skipped), 'file')} as masks or overlays: {listed(_names(skipped), 3)}")
    folder_lists = [[_PHOTO_WORD.sub("", _text(name)) for name in folders] for _, folders in found.values()]
    splits = _splits(folder_lists)
    sides = [_split_of(folders, splits) for folders in folder_lists]
    photos = zip(ids, found.values(), _classes(folder_lists, splits), sides, strict=True)
    return Found(tuple(FoundPhoto(id_, file, name, split) for id_, (file, _), name, split in photos), tuple(notes))


def find_masks(folder: StrPath, photos: Sequence[FoundPhoto]) -> dict[str, Path]:
    """Each photo's mask, by id: `<id>_segmentation`, `_mask`, `_seg`, `_lesion`, or else the photo's own name."""
    folder = Path(folder)
    if not folder.is_dir():
        raise InputError(f"there is no folder of masks {folder}")
    own = {photo.path.resolve() for photo in photos}
    by_name: dict[str, list[Path]] = defaultdict(list)
    for file in _walk(folder):
        if file.resolve() not in own:
            for key in {name_key(file.stem), name_key(_MASK_ENDING.sub("", file.stem))}:
                by_name[key].append(file)

    masks = {}
    for photo in photos:
        key = name_key(photo.path.stem)
        candidates = by_name[key]
        if photo.id != _text(photo.path.stem):  # the name is shared, so the mask must bear the whole id
            candidates = [file for file in candidates if _bears(file, photo.id)]
        candidates = [file for file in candidates if name_key(file.stem) != key] or candidates
        if len(candidates) > 1:
            raise InputError(f"{photo.id} has {len(candidates)} masks: {', '.join(map(str, candidates))}; keep one")
        if candidates:
            masks[photo.id] = candidates[0]
    return masks


def name_key(name: str) -> str:
    """The form in which a photo's name is matched: no case, no image extension, no `_downsampled`."""
    name = folded(name).replace("\\", "/")
    stem, dot, extension = name.rpartition(".")
    if dot + extension in IMAGE_SUFFIXES | _OTHER_PHOTO_SUFFIXES:
        name = stem
    return name.removesuffix("_downsampled")


def _walk(folder: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise error

    seen = set()
    for root, folders, files in os.walk(folder, onerror=refuse, followlinks=True):
        seen.add(Path(root).resolve())
        visible = (name for name in folders if not name.startswith(".") and name not in ("__MACOSX", "@eaDir"))
        folders[:] = sorted(name for name in visible if Path(root, name).resolve() not in seen)
        for file in (Path(root, name) for name in sorted(files) if not name.startswith(".")):
            if file.suffix.lower() in IMAGE_SUFFIXES or file.suffix.lower() in _OTHER_PHOTO_SUFFIXES:
                yield file


def _is_photo(file: Path, folders: Sequence[str], stems: set[str]) -> bool:
    if _OVERLAY_ENDING.search(file.stem) or any(_MASK_FOLDER.fullmatch(name) for name in folders):
        return False
    if folders and folders[-1].endswith("_roi") and folders[-1].removesuffix("_roi") in file.stem:  # PH2
        return False
    ending = _MASK_ENDING.search(file.stem)
    if ending is None:
        return True
    # `arm_lesion.jpg` is a photo, unless there is an `arm.jpg` for it to outline
    return ending[1].lower() in ("lesion", "seg") and name_key(file.stem[: ending.start()]) not in stems


def _text(name: str) -> str:
    """A file name as text that any table can hold."""
    return unicodedata.normalize("NFC", os.fsencode(name).decode(errors="replace")).strip()


def _names(files: Sequence[Path]) -> list[str]:
    return [_text(file.name) for file in files]


def _ids(files: Sequence[Path]) -> tuple[list[str], list[str]]:
    ids = [_text(file.stem) for file in files]
    sharing: dict[str, list[int]] = defaultdict(list)
    for index, name in enumerate(ids):
        sharing[folded(name)].append(index)
    renamed = []
    for indices in (indices for indices in sharing.values() if len(indices) > 1):
        paths = [Path(os.path.normpath(files[index])) for index in indices]
        common = Path(os.path.commonpath([path.parent for path in paths]))
        names = [path.relative_to(common).with_suffix("").as_posix() for path in paths]
        counts = Counter(map(folded, names))
        for index, path, name in zip(indices, paths, names, strict=True):
            ids[index] = _text(name if counts[folded(name)] == 1 else name + path.suffix)
            renamed.append(ids[index])
    if repeated := [name for name, count in Counter(ids).items() if count > 1]:
        raise InputError(f"several photos would have the id {repeated[0]!r}; rename one")
    note = f"Warning: {len(renamed):,} photos share a name (duplicate ids), so their ids hold more: {listed(renamed)}"
    return ids, [note] if renamed else []


def _bears(mask: Path, photo_id: str) -> bool:
    name = (mask.parent / _MASK_ENDING.sub("", mask.stem)).as_posix()
    return f"/{folded(name)}".endswith(f"/{folded(photo_id)}")


def _drop_twins(found: dict[Path, tuple[Path, tuple[str, ...]]]) -> list[Path]:
    """Take out each unreadable file that has a readable twin, beside it or in a folder named for its format."""

    def place(file: Path) -> tuple[str, ...]:
        return *(part for part in file.parent.parts if not _FORMAT_FOLDER.fullmatch(part)), name_key(file.stem)

    readable = {place(file) for file in found if file.suffix.lower() in IMAGE_SUFFIXES}
    twins = [file for file in found if file.suffix.lower() not in IMAGE_SUFFIXES and place(file) in readable]
    return [found.pop(file)[0] for file in twins]


def _splits(folder_lists: Sequence[Sequence[str]]) -> dict[tuple[str, ...], str]:
    """The side of each folder that is a split. Whatever its name, a folder beside `train` is one."""
    paths = {tuple(folders[: depth + 1]) for folders in folder_lists for depth in range(len(folders))}
    training = {path: _side(path[-1]) for path in paths if means_training(_DATA_SET_PREFIX.sub("", path[-1]))}
    parents = {path[:-1] for path in training}
    others = {path: folded(path[-1]) for path in paths if path[-1] and path[:-1] in parents}
    return others | {path: "test" for path in paths if means_test(path[-1])} | training


def _side(name: str) -> str:
    return "train" if "train" in folded(name) else "validation"


def _split_of(folders: Sequence[str], splits: Mapping[tuple[str, ...], str]) -> str | None:
    """A test folder inside a training folder is still a test folder."""
    sides = [side for depth in range(len(folders)) if (side := splits.get(tuple(folders[: depth + 1])))]
    return min(sides, key=means_training, default=None)


def _classes(folder_lists: Sequence[Sequence[str]], splits: Collection[tuple[str, ...]]) -> list[str | None]:
    """A photo's class is its outermost folder whose name is no split, batch number or word for pictures."""
    names = [
        [
            name
            for depth, name in enumerate(folders)
            if name and tuple(folders[: depth + 1]) not in splits and not _NUMBERED_FOLDER.fullmatch(name)
        ]
        for folders in folder_lists
    ]
    for depth in range(max(map(len, names))):
        classes = [own[depth] if depth < len(own) else None for own in names]
        if (count := len(set(classes) - {None})) > 1:  # a folder that holds everything names no class
            return classes if count <= _MOST_CLASS_FOLDERS else [None] * len(names)
    return [None] * len(names)
