"""Tells the user of a camera whose training gets nowhere."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile
from typing import NamedTuple

from oddwatch.jobs.lessons.papers import Headway
from oddwatch.store.events import EventReport, EventStore
from oddwatch.store.jobs import Job

FAILED_TRIES = 3
"""Fewer may be bad luck, which the next try mends with nobody's help."""
STARVED_S = 1800.0


class Setback(NamedTuple):
    reason: str
    detail: str


def setback_of(jobs: Sequence[Job], headway: Headway | None) -> Setback | None:
    """Given a camera's jobs, newest first. A rejected model counts only where the camera has none that fits."""
    in_vain = [
        job
        for job in takewhile(lambda job: job.state != "done", jobs)
        if job.state == "failed" or (job.state == "rejected" and job.cause in ("first", "scene"))
    ]
    if sum(max(job.attempts, 1) for job in in_vain) >= FAILED_TRIES:
        last = in_vain[0]
        return Setback("failing", f"training keeps failing; job {last.id}, {last.state}: {last.detail}")
    if headway and headway.starved_s >= STARVED_S:
        return Setback("starved", "training gets next to no processor time; take some load off the machine")
    return None


class SetbackNotices:
    """One for each camera, from its first setback until it has none."""

    def __init__(self, events: EventStore) -> None:
        self._events = events
        self._open: dict[str, EventReport] = {}

    def follow(self, camera: str, setback: Setback | None, at: float) -> None:
        if setback and camera not in self._open:
            reason, detail = setback
            notice = EventReport(
                camera=camera, kind="training", started_at=at, seen_at=at, reason=reason, detail=detail
            )
            self._events.record(notice)
            self._open[camera] = notice
        elif not setback and camera in self._open:
            self._events.record(replace(self._open[camera], state="ended", seen_at=at))
            del self._open[camera]
