"""Reading an upload into memory, within a limit, so that no photo touches the disk."""

from collections.abc import AsyncGenerator
from dataclasses import dataclass
from pathlib import PureWindowsPath

from fastapi import HTTPException, Request
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect

from afinn_torch.screening.models import AGE, OLDEST, check_age

MAX_UPLOAD_MB = 50
_MAX_BYTES = MAX_UPLOAD_MB * 10**6
_FIELDS = {
    "photo": "A dermoscopic photo: JPEG, PNG, BMP, TIFF or WebP.",
    "mask": "An outline of your own: a black picture of the photo's shape, with the whole lesion filled in white.",
}
_AGE_FIELD = {"type": "number", "description": f"The patient's age in years, from 0 to {OLDEST}, if it is known."}
_EXPECTED = "send multipart/form-data with a file named 'photo' and, if you have them, a file named 'mask' and an 'age'"

# The endpoints read the body themselves, so FastAPI cannot describe it.
REQUEST_BODY = {
    "required": True,
    "content": {
        "multipart/form-data": {
            "schema": {
                "type": "object",
                "required": ["photo"],
                "properties": {
                    name: {"type": "string", "format": "binary", "description": text} for name, text in _FIELDS.items()
                }
                | {AGE: _AGE_FIELD},
            }
        }
    },
}


@dataclass(frozen=True)
class Upload:
    name: str
    photo: bytes
    mask: bytes | None
    age: float | None


class _InMemoryParser(MultiPartParser):
    spool_max_size = _MAX_BYTES


async def read_upload(request: Request) -> Upload:
    """Raises an HTTPException: 413 past the limit, 422 for anything but the expected files."""
    declared = request.headers.get("content-length", "")
    _refuse_too_large(int(declared) if declared.isdecimal() else 0)
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        raise HTTPException(422, _EXPECTED)
    try:
        form = await _InMemoryParser(request.headers, _limited(request), max_files=2, max_fields=3).parse()
    except (MultiPartException, ClientDisconnect):
        raise HTTPException(422, _EXPECTED) from None
    try:
        # A form sends an empty part for a file that was not chosen. A misnamed mask must not be passed over.
        parts = [(name, part) for name, part in form.multi_items() if _is_filled(part)]
        files = {name: part for name, part in parts if name in _FIELDS and isinstance(part, UploadFile)}
        ages = [part for name, part in parts if name == AGE and isinstance(part, str)][:1]
        if "photo" not in files or len(files) + len(ages) < len(parts):
            raise HTTPException(422, _EXPECTED)
        name = PureWindowsPath(files["photo"].filename or "").stem  # it splits at either kind of slash
        mask = await files["mask"].read() if "mask" in files else None
        return Upload(name, await files["photo"].read(), mask, _age(ages[0]) if ages else None)
    finally:
        await form.close()


def _age(text: str) -> float:
    try:
        check_age(age := float(text))
    except ValueError:
        raise HTTPException(422, f"the age must be a number of years from 0 to {OLDEST}, or left out") from None
    return age


def _is_filled(part: UploadFile | str) -> bool:
    return bool(part.filename or part.size) if isinstance(part, UploadFile) else bool(part)


async def _limited(request: Request) -> AsyncGenerator[bytes, None]:
    received = 0
    async for chunk in request.stream():
        received += len(chunk)
        _refuse_too_large(received)
        yield chunk


def _refuse_too_large(size: int) -> None:
    if size > _MAX_BYTES:
        raise HTTPException(413, f"the upload is larger than the limit of {MAX_UPLOAD_MB} MB")
