"""Stored events, their media and their verdicts."""

import csv
import io
from collections.abc import Iterable, Iterator
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Path, Query
from fastapi.responses import FileResponse, StreamingResponse
from pydantic import BaseModel, Field

from oddwatch.api.parts import MAX_ID, TheService
from oddwatch.jobs.cells import as_text
from oddwatch.live.service import Service
from oddwatch.settings import Section
from oddwatch.store.events import EventFilter, EventStore, Judgement, StoredEvent
from oddwatch.store.media import Medium

router = APIRouter(tags=["events"])

MAX_PAGE = 1000
CSV_COLUMNS = [name for name in StoredEvent.model_fields if name not in ("seq", "size", "start_s", "end_s")]


class EventQuery(EventFilter):
    before: int | None = Field(default=None, ge=0, le=MAX_ID, description="The `next` of the page before")
    limit: int = Field(default=50, ge=1, le=MAX_PAGE)


class EventPage(BaseModel):
    events: list[StoredEvent]
    next: int | None
    seq: int = Field(description="Give it to /ws/events as `after`, to hear of all that this page lacks")


class NewVerdict(Section):
    verdict: Judgement


def _event(event_id: Annotated[int, Path(ge=0, le=MAX_ID)], service: TheService) -> StoredEvent:
    return _found(service.events.get(event_id))


def _found(event: StoredEvent | None) -> StoredEvent:
    if event is None:
        raise HTTPException(404, "there is no such event; it may have been deleted")
    return event


TheEvent = Annotated[StoredEvent, Depends(_event)]


@router.get("/events")
def list_events(query: Annotated[EventQuery, Query()], service: TheService) -> EventPage:
    """Newest first."""
    seq = service.events.last_seq()
    events = service.events.page(query, before=query.before, limit=query.limit + 1)
    more = len(events) > query.limit
    return EventPage(events=events[: query.limit], next=events[-2].id if more else None, seq=seq)


@router.get("/events.csv", response_class=StreamingResponse)
def export_events(wanted: Annotated[EventFilter, Query()], service: TheService) -> StreamingResponse:
    download = {"Content-Disposition": 'attachment; filename="events.csv"'}
    return StreamingResponse(_csv(service.events, wanted), media_type="text/csv", headers=download)


def _csv(store: EventStore, wanted: EventFilter) -> Iterator[str]:
    yield "\N{BYTE ORDER MARK}" + _lines([CSV_COLUMNS])  # Without the mark, Excel does not read UTF-8.
    before = None
    while page := store.page(wanted, before=before, limit=MAX_PAGE):
        yield _lines([as_text(getattr(event, column)) for column in CSV_COLUMNS] for event in page)
        before = page[-1].id


def _lines(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(rows)
    return text.getvalue()


@router.get("/events/{event_id}")
async def get_event(event: TheEvent) -> StoredEvent:
    return event


@router.delete("/events/{event_id}", status_code=204)
def delete_event(event: TheEvent, service: TheService) -> None:
    """With its media and its verdict."""
    service.events.delete(event.id)
    if event.camera and event.verdict:
        service.fleet.instruct(event.camera)


@router.put("/events/{event_id}/verdict")
def give_verdict(event: TheEvent, new: NewVerdict, service: TheService) -> StoredEvent:
    """After "normal", the same reason in the same place stops alerting; "real" keeps it alerting."""
    return _judge(event, new.verdict, service)


@router.delete("/events/{event_id}/verdict")
def undo_verdict(event: TheEvent, service: TheService) -> StoredEvent:
    return _judge(event, None, service)


def _judge(event: StoredEvent, verdict: Judgement | None, service: Service) -> StoredEvent:
    if event.kind != "anomaly" or event.camera is None:
        raise HTTPException(409, f"event {event.id} is a notice; only an anomaly takes a verdict")
    judged = _found(service.events.judge(event.id, verdict))
    service.fleet.instruct(event.camera)
    return judged


@router.get("/events/{event_id}/snapshot.jpg", response_class=FileResponse)
def snapshot(event: TheEvent, service: TheService) -> FileResponse:
    return _media(event, "snapshot", service)


@router.get("/events/{event_id}/clip.mp4", response_class=FileResponse)
def clip(event: TheEvent, service: TheService) -> FileResponse:
    return _media(event, "clip", service)


def _media(event: StoredEvent, medium: Medium, service: Service) -> FileResponse:
    path = service.events.media_path(event.id, medium)
    if path is None:
        raise HTTPException(404, f"event {event.id} has no {medium}")
    return FileResponse(path, headers={"Cache-Control": "private, no-cache"})
