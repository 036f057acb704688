"""Scoring an uploaded clip."""

import asyncio
import json
import time
from collections.abc import AsyncIterator, Iterator
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import StreamingResponse
from starlette.concurrency import run_in_threadpool

from oddwatch.api.parts import TheService
from oddwatch.api.uploads import CLIP_BODY, Fps, Upload, receive
from oddwatch.errors import OddwatchError
from oddwatch.jobs.model import Model, untrained
from oddwatch.live.service import Service
from oddwatch.types import FrameResult
from oddwatch.video.sources import Clip, Limits, open_source

router = APIRouter(tags=["scoring"])

NDJSON = "application/x-ndjson"
TURN_S = 0.2
"""Uploads are scored one at a time, in turns of this length."""
GIVE_WAY_S = 2.0
"""The wait between turns while a camera is behind, which leaves an upload a tenth of its pace."""


async def _place(request: Request) -> AsyncIterator[Upload]:
    async with request.app.state.uploads.place() as upload:
        yield upload


@router.post("/score", openapi_extra={"requestBody": {"required": True, "content": CLIP_BODY}})
async def score(
    request: Request,
    service: TheService,
    upload: Annotated[Upload, Depends(_place)],
    model: str | None = None,
    fps: Fps = None,
    format: Literal["json", "ndjson"] | None = None,
) -> Response:
    """Every frame's result, the events, and notes on how the clip was read."""
    scoring = await run_in_threadpool(_model, service, model)
    await receive(request, upload)
    clips = await run_in_threadpool(_open, service, upload, scoring, fps)
    notes: list[str] = []
    turns = _in_turns(scoring.stream(clips, note=notes.append), request, service)
    if format == "ndjson" or (format is None and NDJSON in request.headers.get("accept", "")):
        first: list[FrameResult] = await anext(
            turns, []
        )  # Before the status goes out, so that a refusal is a 4xx.
        return StreamingResponse(_lines(first, turns, clips[0], notes), media_type=NDJSON)
    frames: list[str] = []
    events: dict[int, dict[str, Any]] = {}
    async for results in turns:
        if await request.is_disconnected():
            break
        frames += [json.dumps(result.to_json()) for result in results]
        events |= {event.id: event.to_json() for result in results for event in result.events}
    rest = json.dumps({"events": list(events.values()), "notes": notes})
    return Response(f'{{"frames": [{", ".join(frames)}], {rest[1:]}', media_type="application/json")


def _model(service: Service, name: str | None) -> Model:
    return untrained() if name is None else service.shelf.loaded(name)[0]


def _open(service: Service, upload: Upload, model: Model, fps: float | None) -> list[Clip]:
    limits = Limits(*service.settings.uploads.limits)
    return open_source(
        upload.path, fps=fps, fallback_fps=model.rate_hz, limits=limits, display_name=upload.name
    )


async def _in_turns(
    results: Iterator[FrameResult], request: Request, service: Service
) -> AsyncIterator[list[FrameResult]]:
    def one_turn() -> list[FrameResult]:
        turn, until_s = [], time.monotonic() + TURN_S
        for result in results:
            turn.append(result)
            if time.monotonic() > until_s:
                break
        return turn

    while True:
        async with request.app.state.scoring_turn:
            if service.crew.is_pressed():
                await asyncio.sleep(GIVE_WAY_S)
            turn = await run_in_threadpool(one_turn)
        if not turn:
            return
        yield turn


async def _lines(
    results: list[FrameResult], turns: AsyncIterator[list[FrameResult]], clip: Clip, notes: list[str]
) -> AsyncIterator[str]:
    def line(value: dict[str, Any]) -> str:
        return json.dumps(value) + "\n"

    yield line({"expected_frames": clip.expected_frames})
    events: dict[int, dict[str, Any]] = {}
    try:
        while results:
            yield "".join(line(result.to_json()) for result in results)
            events |= {event.id: event.to_json() for result in results for event in result.events}
            results = await anext(turns, [])
    except OddwatchError as error:
        yield line({"detail": str(error)})
    else:
        yield line({"events": list(events.values()), "notes": notes})
