"""Turns one camera's scorer events and faults into reports, snapshots and takes for clips."""

from dataclasses import dataclass, replace

from oddwatch.live.ingest import Arrival
from oddwatch.live.messages import EventChanged, Outlet, ViewHeld
from oddwatch.live.recording import PacketRing
from oddwatch.live.stills import blanked, still
from oddwatch.scoring.tamper import DETAILS, HOLD_S, TamperWatch
from oddwatch.settings import CameraSettings
from oddwatch.store.cameras import stream_of
from oddwatch.store.events import EventReport, Kind, new_key
from oddwatch.types import Box, Event, FrameResult


@dataclass(frozen=True, slots=True)
class Sighting:
    """One scored frame, and the circumstances in which it was scored."""

    arrival: Arrival
    result: FrameResult
    settings: CameraSettings
    model: str | None
    trusted: bool
    """The camera showed a view that its scorer can judge."""


class Incidents:
    def __init__(self, camera: str, ring: PacketRing, outlet: Outlet) -> None:
        self._camera = camera
        self._ring = ring
        self._outlet = outlet
        self._told: dict[int, EventReport] = {}
        self._held_back: dict[int, Event] = {}
        self._last: Sighting | None = None
        self._notices: dict[Kind, EventReport] = {}

    @property
    def alert(self) -> bool:
        return bool(self._told)

    def follow(self, now: Sighting) -> None:
        """An event is held back while the view is not trusted, and outside the camera's schedule."""
        self._last = now
        for event in now.result.events:
            if event.id in self._told:
                self._tell(event, now)
            elif event.state == "ended":
                self._held_back.pop(event.id, None)
            else:
                self._held_back[event.id] = event
        if self._held_back and now.trusted and now.result.regions and now.settings.alerts_at(now.arrival.at):
            for event in self._held_back.values():
                self._tell(event, now)
            self._held_back.clear()

    def end(self, events: tuple[Event, ...]) -> None:
        """Take the events that a scorer ends as it is closed."""
        if self._last and events:
            self.follow(replace(self._last, result=replace(self._last.result, events=events)))

    def mind_view(self, watch: TamperWatch, arrival: Arrival, camera: CameraSettings) -> None:
        """Give it every frame that the watch has had."""
        if view := watch.view_to_keep(lambda grey: blanked(grey, camera)):
            self._outlet(ViewHeld(self._camera, view, stream_of(camera.url), watch.tamper is not None))
        if not (tamper := watch.tamper):
            self.end_notice("tamper", arrival.at)
        elif not self.has_notice("tamper"):
            snapshot = still(arrival.frame.picture, camera)
            self.open_notice("tamper", tamper, DETAILS[tamper], arrival.at - HOLD_S, snapshot)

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

    def _tell(self, event: Event, now: Sighting) -> None:
        frame, before = now.arrival.frame, self._told.pop(event.id, None)
        started_at = before.started_at if before else now.arrival.at - (frame.time_s - event.start_s)
        report = EventReport(
            key=before.key if before else new_key(),
            camera=self._camera,
            kind="anomaly",
            state="updated" if before else "started",
            started_at=started_at,
            seen_at=now.arrival.at,
            start_s=event.start_s,
            peak_score=event.peak_score,
            box=event.box,
            extent=event.extent,
            size=frame.picture.size,
            reason=event.reason,
            detail=event.detail,
            model=now.model,
        )
        if event.end_s is not None:
            self._ring.end(report.key, event.end_s)
            ended_at = started_at + event.end_s - event.start_s
            self._outlet(EventChanged(replace(report, state="ended", seen_at=ended_at)))
            return
        if before is None:
            self._ring.begin(report.key, event.start_s)
        self._told[event.id] = report
        snapshot = still(frame.picture, now.settings, boxes=_boxes_of(event, now.result))
        self._outlet(EventChanged(report, snapshot))


def _boxes_of(event: Event, result: FrameResult) -> list[Box]:
    """The regions within its extent. One that was held back may have left that, and then gets them all."""
    left, top, right, bottom = event.extent
    boxes = [region.box for region in result.regions]
    return [
        box for box in boxes if left <= box[0] <= box[2] <= right and top <= box[1] <= box[3] <= bottom
    ] or boxes
