"""Receives a clip into a file, as it comes."""

import asyncio
import uuid
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, BinaryIO

from fastapi import HTTPException, Query, Request
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect

FIELD = b"file"
IDLE_S = 30.0
"""A client that sends nothing for this long gives up its place in the queue."""
MAX_NAME = 100

_BINARY = {"type": "string", "format": "binary"}
_FORM = {"type": "object", "properties": {"file": _BINARY}, "required": ["file"]}
CLIP_BODY = {"multipart/form-data": {"schema": _FORM}, "application/octet-stream": {"schema": _BINARY}}
Fps = Annotated[float | None, Query(ge=0.01, le=1000, description="For a clip that states none")]


@dataclass(slots=True)
class Upload:
    path: Path
    name: str = "the upload"


class UploadQueue:
    """Counts the uploads that are being received or scored. Used from the event loop only."""

    def __init__(self, places: int, folder: Path) -> None:
        self._places = places
        self._folder = folder
        self._taken = 0

    @asynccontextmanager
    async def place(self) -> AsyncIterator[Upload]:
        if self._taken >= self._places:
            detail = f"the upload queue is full ({self._places}); try again shortly"
            raise HTTPException(429, detail, {"Retry-After": "5"})
        self._taken += 1
        upload = Upload(self._folder / uuid.uuid4().hex)
        try:
            yield upload
        finally:
            self._taken -= 1
            upload.path.unlink(missing_ok=True)


async def receive(request: Request, upload: Upload) -> None:
    """The form field `file`, or else the whole body."""
    kind, options = parse_options_header(request.headers.get("content-type"))
    try:
        with upload.path.open("wb") as file:
            if kind.lower() != b"multipart/form-data":
                return await _copy(request, file.write)
            form = _Form(options.get(b"boundary", b""), file, upload)
            await _copy(request, form.parser.write)
            form.check()
    except FormParserError:
        raise HTTPException(400, "the form is malformed; send the clip as the body instead") from None
    except (TimeoutError, ClientDisconnect):
        raise HTTPException(408, "the upload stopped before its end") from None
    except OSError as error:
        raise HTTPException(507, f"the upload can't be stored: {error.strerror}") from None


async def _copy(request: Request, write: Callable[[bytes], object]) -> None:
    chunks = request.stream()
    while chunk := await asyncio.wait_for(anext(chunks), IDLE_S):
        await run_in_threadpool(write, chunk)


class _Form:
    """Starlette's own parser would spool the clip to a nameless file, to be copied once more."""

    def __init__(self, boundary: bytes, file: BinaryIO, upload: Upload) -> None:
        self._file, self._upload = file, upload
        self._header = b""
        self._in_clip = self._complete = False
        self._clips = 0
        self.parser = MultipartParser(
            boundary,
            {
                "on_header_value": self._on_header_value,
                "on_header_end": self._on_header_end,
                "on_part_data": self._on_part_data,
                "on_part_end": self._on_part_end,
            },
        )

    def check(self) -> None:
        if self._clips != 1:
            raise HTTPException(422, 'send one clip, as the form field "file" or as the body')
        if not self._complete:
            raise HTTPException(400, "the form ends in the middle of the clip")

    def _on_header_value(self, data: bytes, start: int, end: int) -> None:
        self._header += data[start:end]

    def _on_header_end(self) -> None:
        (kind, options), self._header = parse_options_header(self._header), b""
        if kind.lower() == b"form-data" and options.get(b"name") == FIELD:
            self._in_clip = True
            self._clips += 1
            self._upload.name = (
                options.get(b"filename", b"").decode(errors="replace")[:MAX_NAME] or "the upload"
            )

    def _on_part_data(self, data: bytes, start: int, end: int) -> None:
        if self._in_clip:
            self._file.write(data[start:end])

    def _on_part_end(self) -> None:
        self._complete |= self._in_clip
        self._in_clip = False
