"""From high-scoring regions to events: one for each incident, however it moves or flickers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from oddwatch.scoring import boxes as geometry
from oddwatch.types import Box, Event, EventState, Floats, Region, Size

ALERT_SCORE = 0.5
HOLD_SCORE = 0.43
"""An open event goes on down to three quarters of the evidence that opened it."""
CONFIRM_S = 0.19
"""A region must stay above the threshold for this long: a glitch lasts for one tick."""
QUIET_S = 1.25
REACH, REACH_PER_S = 0.08, 0.2
"""A region joins an incident within this share of the picture's diagonal, and more if it was hidden."""
TOGETHER_S = 1.5
"""Regions that appear this soon after an incident began, for the same reason, are part of it, as in a panic."""
UPDATE_EVERY_S = 1.0


@dataclass(slots=True)
class _Incident:
    start_s: float
    seen_s: float
    boxes: Floats
    extent: Floats
    peak: Region
    standing: bool = False
    id: int | None = None
    told_s: float = 0.0
    told_peak: Region | None = None


class EventTracker:
    def __init__(self) -> None:
        self._incidents: list[_Incident] = []
        self._last_id = self._last_seq = 0

    @property
    def alert(self) -> bool:
        return any(incident.id for incident in self._incidents)

    def step(self, time_s: float, regions: Sequence[Region], size: Size) -> tuple[Event, ...]:
        """Takes the regions highest first, and returns the events that started, changed or ended."""
        joined: dict[int, list[Box]] = {}
        for region in regions:
            if region.score >= HOLD_SCORE and (incident := self._incident_of(region, time_s, size)):
                joined.setdefault(id(incident), []).append(region.box)
                incident.seen_s, incident.standing = time_s, region.reason == "dwell"
                incident.peak = max(incident.peak, region, key=lambda each: each.score)

        changes, kept = [], []
        for incident in self._incidents:
            if id(incident) in joined:
                incident.boxes = np.array(joined[id(incident)], float)
                incident.extent = geometry.hull(np.vstack([incident.extent, incident.boxes]))
            if incident.id is None:
                if incident.seen_s != time_s:
                    continue
                if time_s - incident.start_s >= CONFIRM_S:
                    incident.id = self._last_id = self._last_id + 1
                    changes.append(self._tell(incident, "started"))
            elif not 0 <= time_s - incident.seen_s <= QUIET_S:
                changes.append(self._tell(incident, "ended"))
                continue
            elif (
                incident.peak is not incident.told_peak
                and incident.seen_s - incident.told_s >= UPDATE_EVERY_S
            ):
                changes.append(self._tell(incident, "updated"))
            kept.append(incident)
        self._incidents = kept
        return tuple(changes)

    def close(self) -> tuple[Event, ...]:
        incidents, self._incidents = self._incidents, []
        return tuple(self._tell(incident, "ended") for incident in incidents if incident.id)

    def _incident_of(self, region: Region, time_s: float, size: Size) -> _Incident | None:
        box = np.array([region.box], float)
        standing = region.reason == "dwell"
        for incident in sorted(self._incidents, key=lambda each: each.standing != standing):
            if incident.id is None and region.score < ALERT_SCORE:
                continue
            if incident.standing != standing:
                # What moved may come to a stop, but what passes a standing thing is another incident.
                if standing and geometry.overlap(incident.boxes, box).max() > 0.5:
                    return incident
                continue
            unseen_s = 0 if standing else time_s - incident.seen_s
            reach = (REACH + REACH_PER_S * unseen_s) * np.hypot(*size) * np.array([-1, -1, 1, 1])
            together = region.reason == incident.peak.reason and time_s - incident.start_s < TOGETHER_S
            if (together and region.score >= ALERT_SCORE) or geometry.overlap(
                incident.boxes, box + reach
            ).any():
                return incident
        if region.score < ALERT_SCORE:
            return None
        self._incidents.append(_Incident(time_s, time_s, box, box[0], region))
        return self._incidents[-1]

    def _tell(self, incident: _Incident, state: EventState) -> Event:
        assert incident.id is not None
        self._last_seq += 1
        incident.told_s, incident.told_peak = incident.seen_s, incident.peak
        peak, (left, top, right, bottom) = incident.peak, incident.extent.astype(int).tolist()
        end_s = incident.seen_s if state == "ended" else None
        return Event(
            incident.id,
            self._last_seq,
            state,
            incident.start_s,
            end_s,
            peak.score,
            peak.box,
            peak.reason,
            peak.detail,
            (left, top, right, bottom),
        )
