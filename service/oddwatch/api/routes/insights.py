"""What a camera has learned, and what another sensitivity would have done."""

import time

import numpy as np
from fastapi import APIRouter
from pydantic import BaseModel, Field

from oddwatch.api.parts import TheService
from oddwatch.scoring.flow_map import Patch, flow_map
from oddwatch.scoring.what_if import alert_starts

router = APIRouter(prefix="/cameras", tags=["cameras"])

DAY_S = 86_400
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
    """About how many alerts the last day would have had at each sensitivity, from its peak scores."""
    camera, now = service.fleet.camera(name), time.time()
    seconds, scores = np.array(service.history.peaks(camera.name, now - DAY_S, now, 1)).reshape(-1, 2).T
    changed_at, values = np.array(service.sensitivities.changes(camera.name)).T
    then = values[np.searchsorted(changed_at, seconds, side="right") - 1]
    estimates = [
        Estimate(
            sensitivity=sensitivity,
            alerts=sum(map(camera.settings.alerts_at, alert_starts(seconds, scores, sensitivity - then))),
        )
        for sensitivity in SENSITIVITIES
    ]
    return WhatIf(watched_s=len(seconds), estimates=estimates)
