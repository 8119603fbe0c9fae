"""The one owner of what commands write. A command claims its file or folder before its work, and holds it to the end.

A claim proves that the place can be written, shuts other runs out, and refuses to replace an input by any name. A
folder is filled out of sight and published only when whole, so a run that fails leaves an earlier one as it was. Its
record holds a digest of each published file: nothing else in the folder is ever replaced or deleted.
"""

import hashlib
import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError

from afinn_features.errors import InputError
from afinn_features.files import PARTIAL, StrPath, write_text

HIDDEN = ".afinn"


class OutputTakenError(InputError):
    """Another run is writing there, or something is there already."""


@dataclass(frozen=True)
class Contents:
    """What a command puts in its folder.

    `kind` names it in messages, as in "a training run". `names` are its files, as far as they are known beforehand;
    the last is the result, which must be written and is published last. A folder that has no record, such as a copy
    of the visible files, is known by `signature`: a file's name, and some text that only this kind puts in it. Its
    `names` then count as this command's, with `also_signed`.
    """

    kind: str
    names: Sequence[str]
    signature: tuple[str, str] | None = None
    also_signed: Sequence[str] = ()


@dataclass(frozen=True)
class OutputFolder:
    """Files written under `work` are published to `path`. Those under `scratch` last only until then."""

    path: Path

    @property
    def work(self) -> Path:
        return self.path.absolute() / HIDDEN / "unfinished"

    @property
    def scratch(self) -> Path:
        return self.path.absolute() / HIDDEN / "scratch"

    def is_finished(self, fingerprint: str) -> bool:
        """Whether every file of a run with this fingerprint is there, and no later run has begun."""
        record = _read_record(self.path)
        if record is None or (record.finished, record.unfinished) != (fingerprint, None):
            return False
        return all((self.path / name).is_file() for name, _ in record.files)

    def has_begun(self, fingerprint: str) -> bool:
        """Whether `work` belongs to a run with this fingerprint."""
        record = _read_record(self.path)
        return record is not None and record.unfinished == fingerprint


@contextmanager
def claim_file(path: Path, *, overwrite: bool, inputs: Iterable[StrPath] = ()) -> Iterator[Path]:
    """Hold `path` for a block that writes it with `written_whole`."""
    if path.is_dir():
        raise InputError(f"{path} is a folder; name a file")
    if path.exists() and not (path.is_file() and os.access(path, os.W_OK)):
        raise InputError(f"{path} is read-only, or no ordinary file; choose another name")
    _refuse_inputs([path], inputs)
    tag = hashlib.sha256(os.fsencode(path.name.casefold())).hexdigest()[:12]
    with _locked(path.parent / f"{HIDDEN}-{tag}.lock", path):
        if path.exists() and not overwrite:
            raise OutputTakenError(f"{path} already exists; choose another name or pass --overwrite")
        yield path
        if not path.is_file():
            raise InputError(f"the command ended without writing {path}")


@contextmanager
def claim_folder(
    path: Path, contents: Contents, *, overwrite: bool, inputs: Iterable[StrPath] = (), fingerprint: str | None = None
) -> Iterator[OutputFolder]:
    """Hold `path` for a block that fills `work`, and publish that in place of the earlier run if the block succeeds.

    With a `fingerprint` of its inputs and settings, a run that was cut short finds `work` and `scratch` as it left
    them, and needs no `overwrite`.
    """
    if path.exists() and not path.is_dir():
        raise OutputTakenError(f"{path} is a file; --out names a folder")
    inputs, folder = list(inputs), OutputFolder(path)
    _refuse_inputs([path], inputs)
    with _locked(path / HIDDEN / "lock", path):
        record = _read_record(path) or _Record(kind=contents.kind, files=_signed_files(path, contents))
        resumes = fingerprint is not None and record.unfinished == fingerprint
        if record.kind != contents.kind:
            raise OutputTakenError(f"{path} holds {record.kind}; give {contents.kind} a folder of its own")
        if not (overwrite or resumes):
            if record.unfinished and _holds_work(folder):
                raise OutputTakenError(
                    f"{path} holds an unfinished run with other inputs or settings; pass --overwrite to drop it"
                )
            if any(entry.name != HIDDEN for entry in path.iterdir()):
                raise OutputTakenError(f"{path} already exists; choose another name or pass --overwrite")
        _refuse_inputs([path / name for name in (*contents.names, *dict(record.files))], inputs)
        _refuse_others_files(path, contents.names, record)
        if not resumes:
            _drop_work(folder)
        try:
            folder.work.mkdir(exist_ok=True)
            folder.scratch.mkdir(exist_ok=True)
            record.unfinished = fingerprint
            _write_record(path, record)
            yield folder
            _publish(folder, contents.names[-1], record)
        finally:
            if record.unfinished is None or not _holds_work(folder):
                _drop_work(folder)
                record.unfinished = None
                _write_record(path, record)


class _Record(BaseModel):
    """`files` holds each published name with its SHA-256; `finished` and `unfinished` are fingerprints."""

    format_version: Literal[1] = 1
    kind: str
    finished: str | None = None
    unfinished: str | None = None
    files: set[tuple[str, str]]

    def owns(self, folder: Path, name: str) -> bool:
        file = folder / name
        is_inside = file.resolve().is_relative_to(folder.resolve())
        return is_inside and file.is_file() and (name, _digest(file)) in self.files


def _read_record(folder: Path) -> _Record | None:
    try:
        return _Record.model_validate_json((folder / HIDDEN / "record.json").read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValidationError):
        return None


def _write_record(folder: Path, record: _Record) -> None:
    if record.files or record.unfinished:
        write_text(folder / HIDDEN / "record.json", record.model_dump_json())
    else:
        (folder / HIDDEN / "record.json").unlink(missing_ok=True)


def _signed_files(folder: Path, contents: Contents) -> set[tuple[str, str]]:
    if contents.signature is None:
        return set()
    signed, text = folder / contents.signature[0], contents.signature[1]
    if not signed.is_file() or text.encode() not in signed.read_bytes():
        return set()
    names = (*contents.names, *contents.also_signed)
    return {(name, _digest(folder / name)) for name in names if (folder / name).is_file()}


def _publish(folder: OutputFolder, result: str, record: _Record) -> None:
    path = folder.path
    new = {file.relative_to(folder.work).as_posix(): _digest(file) for file in _files(folder.work)}
    if result not in new:
        raise InputError(f"the command ended without writing {path / result}")
    _refuse_others_files(path, new, record)
    earlier = [name for name in dict(record.files) if record.owns(path, name)]
    record.finished, record.files = None, record.files | set(new.items())
    _write_record(path, record)  # from here a kill leaves files of both runs, all of them on record, and no result
    for name in sorted(earlier, key=lambda name: name != result):
        (path / name).unlink()
        _remove_if_empty(path / parent for parent in Path(name).parents[:-1])
    for name in sorted(new, key=lambda name: name == result):
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (folder.work / name).replace(path / name)
    record.finished, record.unfinished, record.files = record.unfinished, None, set(new.items())


def _refuse_others_files(folder: Path, names: Iterable[str], record: _Record) -> None:
    for name in names:
        if os.path.lexists(folder / name) and not record.owns(folder, name):
            why = "has been changed since it was written" if name in dict(record.files) else "is not this command's"
            raise OutputTakenError(f"{folder / name} {why}, so it is never replaced; move it, or choose another --out")
        for parent in (folder / parent for parent in Path(name).parents[:-1]):
            if os.path.lexists(parent) and (parent.is_symlink() or not parent.is_dir()):
                raise OutputTakenError(f"{parent} is in the way of {name}; move it, or choose another --out")


def _refuse_inputs(outputs: Iterable[Path], inputs: Iterable[StrPath]) -> None:
    """Compare the files themselves, which links, `..` and a change of case all lead to."""
    existing = {_identity(output): output for output in outputs if output.exists()}
    for given in map(Path, inputs if existing else ()):
        if given.exists() and (output := existing.get(_identity(given))):
            raise InputError(f"{output} is an input of this command, and is never written over; choose another --out")


def _identity(path: Path) -> object:
    status = path.stat()
    return (status.st_dev, status.st_ino) if status.st_ino else path.resolve()  # some network drives number no file


@contextmanager
def _locked(lock_file: Path, output: Path) -> Iterator[None]:
    """The system frees the lock when its process ends, however it ends. Folders made only for it are removed."""
    made = [parent for parent in lock_file.parents if not parent.exists() or parent.name == HIDDEN]
    lock = FileLock(lock_file, timeout=0)
    try:
        lock_file.parent.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise OutputTakenError(f"another run is writing {output}; wait for it, or choose another --out") from None
    except OSError as error:
        raise InputError(f"cannot write {output}: {error.strerror}") from error
    try:
        yield
    finally:
        with suppress(OSError):  # Windows removes it on release
            lock_file.unlink()
        lock.release()
        _remove_if_empty(made)


def _remove_if_empty(folders: Iterable[Path]) -> None:
    for folder in folders:
        with suppress(OSError):
            folder.rmdir()


def _files(folder: Path) -> list[Path]:
    return [file for file in folder.rglob("*") if file.is_file() and not file.name.startswith(PARTIAL)]


def _holds_work(folder: OutputFolder) -> bool:
    return bool(_files(folder.work) or _files(folder.scratch))


def _drop_work(folder: OutputFolder) -> None:
    for part in (folder.work, folder.scratch):
        if part.exists():
            shutil.rmtree(part)


def _digest(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
