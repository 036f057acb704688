"""Picks the stretches of one camera's stream that go into its sample, and notes what alerted in them."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import dropwhile

from oddwatch.live.ingest import Arrival
from oddwatch.live.recording import PacketRing
from oddwatch.scoring.drift import COLOUR_SIZE, GREY_LEVELS, colour_of
from oddwatch.store.events import in_fractions, new_key
from oddwatch.store.samples import Alert, SampleClip
from oddwatch.types import Event, Picture, Size
from oddwatch.video.packets import Packet

CLIP_S = 20.0
"""Long enough to show how long people usually stand."""
MIN_CLIP_S = 3.0
SETTLE_S = 2.0
"""An alert is known within this time, and so is a hand over the lens."""
REMEMBERED_S = 3 * CLIP_S


def light_of(picture: Picture) -> str:
    """Colour or not, and the brightness to the nearest doubling."""
    kind = "grey" if colour_of(picture) < GREY_LEVELS else "colour"
    return f"{kind} {round(math.log2(picture.bgr(COLOUR_SIZE).mean() + 1))}"


@dataclass(slots=True)
class _Take:
    key: str
    at: float
    light: str
    first_s: float
    last_s: float
    broken_s: float
    """The last break before it, which its first key frame must not reach back over."""
    novel: bool = False


class Gatherer:
    def __init__(self, camera: str, ring: PacketRing) -> None:
        self._camera, self._ring = camera, ring
        self._takes: dict[str, _Take] = {}
        self._open: _Take | None = None
        self._alerts: dict[int, Alert] = {}
        self._began_at = self._broken_s = self._ended_s = -math.inf
        self._size = Size(1, 1)

    def follow(self, arrival: Arrival, every_s: float | None, *, usual_view: bool, novel: bool) -> None:
        """Give it every frame. It begins a clip every `every_s` of the clock, or none."""
        frame, take = arrival.frame, self._open
        self._size = frame.picture.size
        broken = frame.after_gap or not usual_view
        if broken:
            self._broken_s = frame.time_s
        if take:
            take.novel |= novel
            if broken:
                take.last_s = min(take.last_s, frame.time_s - (0.1 if usual_view else SETTLE_S))
            if broken or frame.time_s >= take.last_s + SETTLE_S:
                self._ring.end(take.key, take.last_s, margin_s=0)
                self._open, self._ended_s = None, take.last_s
        if not (self._open or broken or every_s is None) and arrival.at - self._began_at >= every_s:
            first_s = max(frame.time_s - SETTLE_S, self._ended_s, self._broken_s, 0)
            light = light_of(frame.picture)
            take = _Take(new_key(), arrival.at, light, first_s, first_s + CLIP_S, self._broken_s)
            self._ring.begin(take.key, first_s, margin_s=0)
            self._open = self._takes[take.key] = take
            self._began_at = arrival.at

    def note(self, events: Iterable[Event]) -> None:
        for event in events:
            self._alerts[event.id] = Alert(
                start_s=event.start_s,
                end_s=math.inf if event.end_s is None else event.end_s,
                reason=event.reason,
                box=in_fractions(event.extent, self._size),
                peak_score=event.peak_score,
            )
            forgotten_s = event.start_s - REMEMBERED_S
            self._alerts = {key: alert for key, alert in self._alerts.items() if alert.end_s > forgotten_s}

    def owns(self, key: str) -> bool:
        return key in self._takes

    def finish(self, key: str, packets: list[Packet]) -> tuple[SampleClip, list[Packet]] | None:
        """Given what the ring cut for a take: its clip, and the packets to make it of."""
        take = self._takes.pop(key)
        if take is self._open:
            self._open, self._ended_s = None, packets[-1].time_s if packets else take.first_s
        unbroken = (packet for packet in packets if take.broken_s <= packet.time_s <= take.last_s)
        packets = list(dropwhile(lambda packet: not packet.is_keyframe, unbroken))
        if not packets or (duration_s := packets[-1].time_s - packets[0].time_s) < MIN_CLIP_S:
            return None
        zero_s = packets[0].time_s
        alerts = tuple(
            alert.model_copy(
                update={"start_s": alert.start_s - zero_s, "end_s": min(alert.end_s - zero_s, duration_s)}
            )
            for alert in self._alerts.values()
            if alert.end_s >= zero_s - SETTLE_S
        )
        clip = SampleClip(
            key=key,
            camera=self._camera,
            at=take.at,
            duration_s=duration_s,
            light=take.light,
            novel=take.novel,
            alerts=alerts,
        )
        return clip, packets
