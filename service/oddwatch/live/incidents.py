"""Turns one camera's scorer events and faults into reports, snapshots and takes for clips."""

from dataclasses import dataclass, replace

from oddwatch.live.ingest import Arrival
from oddwatch.live.messages import EventChanged, Outlet
from oddwatch.live.recording import PacketRing
from oddwatch.live.stills import still
from oddwatch.settings import CameraSettings
from oddwatch.store.events import EventReport, Kind
from oddwatch.types import Event

UPDATE_EVERY_S = 1.0
"""A peak can rise on every frame, and each update costs a snapshot and a write to disk."""


@dataclass(slots=True)
class _Incident:
    event: Event
    peak: Arrival
    told: EventReport | None = None
    untold: bool = True


class Incidents:
    def __init__(self, camera: str, ring: PacketRing, outlet: Outlet) -> None:
        self._camera = camera
        self._ring = ring
        self._outlet = outlet
        self._open: dict[int, _Incident] = {}
        self._last: tuple[Arrival, CameraSettings, str | None] | None = None
        self._notices: dict[Kind, EventReport] = {}

    @property
    def alert(self) -> bool:
        return any(incident.told for incident in self._open.values())

    def follow(
        self,
        events: tuple[Event, ...],
        now: Arrival,
        settings: CameraSettings,
        model: str | None,
        *,
        trusted: bool,
    ) -> None:
        """Take one frame's events. None is told of while the view is not trusted, or outside the schedule."""
        self._last = now, settings, model
        for event in events:
            incident = self._open.setdefault(event.id, _Incident(event, now))
            if event.peak_score > incident.event.peak_score:
                incident.peak = now
            incident.event, incident.untold = event, True
        for number, incident in list(self._open.items()):
            ended = incident.event.state == "ended"
            if incident.told is None:
                if not ended and trusted and settings.alerts_at(now.at):
                    self._tell(incident, now, settings, model)
            elif ended or (incident.untold and now.at - incident.told.seen_at >= UPDATE_EVERY_S):
                self._tell(incident, now, settings, model)
            if ended:
                del self._open[number]

    def end_all(self) -> None:
        """End the open incidents at the last frame, for when their scorer stops."""
        if self._last is not None:
            now, settings, model = self._last
            ends = tuple(
                replace(each.event, state="ended", end_s=now.frame.time_s) for each in self._open.values()
            )
            self.follow(ends, now, settings, model, trusted=False)

    def has_notice(self, kind: Kind) -> bool:
        return kind in self._notices

    def open_notice(
        self, kind: Kind, reason: str, detail: str, since: float, snapshot: bytes | None = None
    ) -> None:
        self._notices[kind] = EventReport(
            camera=self._camera, kind=kind, started_at=since, seen_at=since, reason=reason, detail=detail
        )
        self._outlet(EventChanged(self._notices[kind], snapshot))

    def end_notice(self, kind: Kind, at: float) -> None:
        if notice := self._notices.pop(kind, None):
            self._outlet(EventChanged(replace(notice, state="ended", seen_at=at)))

    def _tell(self, incident: _Incident, now: Arrival, settings: CameraSettings, model: str | None) -> None:
        event, told, picture = incident.event, incident.told, incident.peak.frame.picture
        started_at = now.at - (now.frame.time_s - event.start_s)
        report = told or EventReport(
            camera=self._camera, kind="anomaly", started_at=started_at, seen_at=now.at, reason="", detail=""
        )
        if told is None:
            self._ring.begin(report.key, event.start_s)
        elif event.end_s is None:
            report = replace(report, state="updated", seen_at=now.at)
        else:
            report = replace(report, state="ended", seen_at=report.started_at + event.end_s - event.start_s)
            self._ring.end(report.key, event.end_s)
        new_peak = event.peak_score != report.peak_score
        report = replace(
            report,
            start_s=event.start_s,
            peak_score=event.peak_score,
            box=event.box,
            extent=event.extent,
            size=picture.size,
            reason=event.reason,
            detail=event.detail,
            model=model,
        )
        incident.told, incident.untold = report, False
        self._outlet(EventChanged(report, still(picture, settings, box=event.box) if new_peak else None))
