"""One camera's footage as it stands: how much of it is normal, and the lesson that it makes."""

from oddwatch.jobs.lessons.papers import Confirmed, Piece
from oddwatch.live.learning.selection import Precedents
from oddwatch.live.recording import MARGIN_S
from oddwatch.store.events import Anomaly, EventStore, utc_text
from oddwatch.store.samples import SampleClip, SampleStore

MAX_CONFIRMED = 20
MAX_EXCUSED = 12
EXCUSED_S = 30.0
"""Of each excused event's clip, at most."""


class Syllabus:
    def __init__(self, camera: str, since: float, samples: SampleStore, events: EventStore) -> None:
        self.clips = samples.of(camera)
        self.verdicts = events.verdicts(camera)
        self._anomalies = events.anomalies(camera, since)
        self._precedents = Precedents(self._anomalies, self.clips, self.verdicts)
        self._normal = {
            clip.key: [
                Piece(path=samples.path(clip), name=f"the clip of {utc_text(clip.at)}", start_s=a, end_s=b)
                for a, b in self._precedents.normal_spans(clip)
            ]
            for clip in self.clips
        }

    def normal_s(self, clips: list[SampleClip]) -> float:
        return sum(piece.duration_s for clip in clips for piece in self._normal[clip.key])

    def split(self, *, compared: bool) -> tuple[list[Piece], list[Piece]]:
        """What to learn from, and what to try the result on. The newest is first, and sets the size and rate."""
        usable = [clip for clip in reversed(self.clips) if self._normal[clip.key]]
        held_out = [clip for clip in usable if clip.held_out]
        if compared and not held_out:
            held_out = usable[:1]
        taught = [piece for clip in usable if clip not in held_out for piece in self._normal[clip.key]]
        return taught + self._excused(), [piece for clip in held_out for piece in self._normal[clip.key]]

    def confirmed(self) -> list[Confirmed]:
        return [
            Confirmed(piece=Piece(path=each.clip, name=f"event {each.id}"), box=each.box)
            for each in self._anomalies
            if each.verdict == "real" and each.clip
        ][:MAX_CONFIRMED]

    def _excused(self) -> list[Piece]:
        """The clips of events that count as normal. They are too rare for the sample to have caught them."""
        pieces: list[Piece] = []
        for event in self._anomalies:
            if len(pieces) < MAX_EXCUSED and event.clip and all(map(self._is_normal, self._around(event))):
                pieces.append(Piece(path=event.clip, name=f"event {event.id}", end_s=EXCUSED_S))
        return pieces

    def _is_normal(self, event: Anomaly) -> bool:
        return event.verdict == "normal" or self._precedents.excuse(event)

    def _around(self, event: Anomaly) -> list[Anomaly]:
        """It, and the events that its clip may show. A clip reaches back to a key frame."""
        first, last = event.started_at - 3 * MARGIN_S, event.seen_at + MARGIN_S
        return [other for other in self._anomalies if other.started_at <= last and other.seen_at >= first]
