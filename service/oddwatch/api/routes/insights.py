"""What a camera has learned, and what another sensitivity would have done."""

import time
from collections.abc import Sequence
from datetime import UTC, datetime

import numpy as np
from fastapi import APIRouter
from pydantic import BaseModel, Field

from oddwatch.api.parts import TheService
from oddwatch.scoring.flow_map import Patch, flow_map
from oddwatch.scoring.what_if import near_misses, still_alerting
from oddwatch.store.events import EventFilter
from oddwatch.types import Floats

router = APIRouter(prefix="/cameras", tags=["cameras"])

DAY_S = 86_400
MAX_EVENTS = 20_000
"""Of one camera in a day: one every four seconds."""
SENSITIVITIES = [step / 10 for step in range(-10, 11)]


class LearnedMap(BaseModel):
    patches: list[Patch] = Field(description="Where things move. Empty until the camera has a model")


class Estimate(BaseModel):
    sensitivity: float
    alerts: int


class WhatIf(BaseModel):
    watched_s: int = Field(description="For how much of the last day there are scores")
    estimates: list[Estimate]


@router.get("/{name}/map")
def learned_map(name: str, service: TheService) -> LearnedMap:
    """Where things move, which way and how fast, by the model in use."""
    choice = service.fleet.camera(name).choice
    return LearnedMap(patches=flow_map(choice.model.bundle) if choice and choice.model else [])


@router.get("/{name}/what-if")
def what_if(name: str, service: TheService) -> WhatIf:
    """About how many alerts the last day would have had at each sensitivity."""
    camera, now = service.fleet.camera(name), time.time()
    changed_at, values = np.array(service.sensitivities.changes(name)).T

    def with_sensitivity(scores: Sequence[tuple[float, float | None]]) -> tuple[Floats, Floats, Floats]:
        times, peaks = np.array(scores, float).reshape(-1, 2).T
        return times, peaks, values[np.searchsorted(changed_at, times, side="right") - 1]

    recent = EventFilter(camera=name, kind="anomaly", since=datetime.fromtimestamp(now - DAY_S, UTC))
    events = service.events.page(recent, limit=MAX_EVENTS)
    _, event_peaks, at_events = with_sensitivity(
        [(datetime.fromisoformat(event.started_at).timestamp(), event.peak_score) for event in events]
    )
    seconds, peaks, at_seconds = with_sensitivity(service.history.peaks(name, now - DAY_S, now, 1))
    estimates = [
        Estimate(
            sensitivity=sensitivity,
            alerts=still_alerting(event_peaks, sensitivity - at_events)
            + sum(map(camera.settings.alerts_at, near_misses(seconds, peaks, sensitivity - at_seconds))),
        )
        for sensitivity in SENSITIVITIES
    ]
    return WhatIf(watched_s=len(seconds), estimates=estimates)
