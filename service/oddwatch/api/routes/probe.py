"""Trying a camera's URL before it is saved."""

import threading
from contextlib import closing

from fastapi import APIRouter, HTTPException, Response
from pydantic import Field

from oddwatch.live.stills import MAX_WIDTH
from oddwatch.settings import CameraUrl, Section
from oddwatch.video.streams import read_stream
from oddwatch.video.writing import encode_jpeg

router = APIRouter(tags=["cameras"])

AT_ONCE = 4
"""Each try can hold one of the API's threads until it times out."""
_turns = threading.BoundedSemaphore(AT_ONCE)


class Trial(Section):
    url: CameraUrl = Field(repr=False)


@router.post("/probe", response_class=Response)
def try_camera(trial: Trial) -> Response:
    """The stream's first picture as a JPEG, or a 422 with the cause."""
    if not _turns.acquire(blocking=False):
        raise HTTPException(429, f"{AT_ONCE} cameras are being tried already", {"Retry-After": "5"})
    try:
        with closing(read_stream(trial.url)) as frames:  # type: ignore[type-var]
            return Response(encode_jpeg(next(frames).picture, max_width=MAX_WIDTH), media_type="image/jpeg")
    finally:
        _turns.release()
