"""Live results and events over WebSocket."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from functools import partial
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, WebSocket, WebSocketDisconnect
from starlette.concurrency import run_in_threadpool

from oddwatch.api.framing import send_texts
from oddwatch.api.parts import MAX_ID, TheService
from oddwatch.store.events import EventStore

router = APIRouter(prefix="/ws")


@router.websocket("/scores")
async def scores(
    socket: WebSocket, service: TheService, camera: Annotated[list[str] | None, Query()] = None
) -> None:
    """One message a frame, of each camera that is named, or of all."""
    with service.feed.subscription([service.fleet.camera(name).name for name in camera or ()]) as batches:
        await _relay(socket, batches)


@router.websocket("/events")
async def events(
    socket: WebSocket, service: TheService, after: Annotated[int | None, Query(ge=0, le=MAX_ID)] = None
) -> None:
    """Every change with a seq above `after`, or from now on."""
    last_seq = await run_in_threadpool(service.events.last_seq)
    if after is not None and after > last_seq:
        raise HTTPException(
            409, f"the last seq is {last_seq}; was the data replaced? Start again from after=0"
        )
    changed = asyncio.Event()
    wake = partial(asyncio.get_running_loop().call_soon_threadsafe, changed.set)
    with service.events.listening(wake):
        await _relay(socket, _changes(service.events, last_seq if after is None else after, changed))


async def _changes(store: EventStore, after: int, changed: asyncio.Event) -> AsyncIterator[list[str]]:
    """Replay and live are one reading of the stored log, so nothing falls between them or comes twice."""
    while True:
        changed.clear()
        changes = await run_in_threadpool(store.changes_after, after)
        if changes:
            yield [text for _, text in changes]
            after = changes[-1][0]
        else:
            await changed.wait()


async def _relay(socket: WebSocket, batches: AsyncIterator[list[str]]) -> None:
    async def send() -> None:
        with suppress(WebSocketDisconnect):
            async for texts in batches:
                await send_texts(socket, texts)

    await socket.accept()
    async with asyncio.TaskGroup() as tasks:
        sending = tasks.create_task(send())
        while (await socket.receive())["type"] != "websocket.disconnect":
            pass
        sending.cancel()
