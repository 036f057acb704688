"""Which of a camera's footage counts as normal, and which clips make way for new ones."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from oddwatch.scoring import boxes as geometry
from oddwatch.scoring.rules import VERDICT_HEADROOM, Rules, Verdict
from oddwatch.store.events import Anomaly
from oddwatch.store.samples import Alert, SampleClip

DAY_S = 86_400
RECURRING_DAYS = 4
"""A bin lorry or a shift change, and not a prowler who tries on three nights."""
SEPARATE_DAYS_S = 20 * 3600
"""So that midnight does not make two days of one evening."""
SAME_PLACE_IOU = 0.3
MARGIN_S = 3.0
"""A thing is in view before it alerts, and after."""
DWELL_MARGIN_S = 15.0
"""A lingerer has stood for a while by the time that it alerts."""
MIN_PIECE_S = 3.0


def _odds(score: float) -> float:
    return score / max(1 - score, 1e-9)


class Precedents:
    """What has alerted on one camera, and what the user said of it."""

    def __init__(
        self, anomalies: Sequence[Anomaly], clips: Sequence[SampleClip], verdicts: tuple[Verdict, ...]
    ) -> None:
        # Outside a camera's schedule nothing is stored as an event, so only its clips know.
        past: list[tuple[float, Alert | Anomaly]] = [(each.started_at, each) for each in anomalies]
        past += [(clip.at, alert) for clip in clips for alert in clip.alerts]
        past.sort(key=lambda pair: pair[0])
        self._at = np.array([at for at, _ in past])
        self._boxes = np.reshape([each.box for _, each in past], (-1, 4))
        self._reasons = np.array([each.reason for _, each in past], str)
        self._odds = np.array([_odds(each.peak_score) for _, each in past])
        self._rules = Rules(verdicts=verdicts)

    def excuse(self, alert: Alert | Anomaly) -> bool:
        """Whether it was called normal, or recurs on separate days with nobody calling it real."""
        box, odds = np.array([alert.box]), _odds(alert.peak_score)
        centre = geometry.centres(box)
        real = (each for each in self._rules.verdicts if each.real and each.reason == alert.reason)
        if any(verdict.covers(centre)[0] for verdict in real):
            return False
        if self._rules.excuses(alert.reason, centre, np.array([odds]))[0]:
            return True
        alike = (self._reasons == alert.reason) & (odds <= VERDICT_HEADROOM * self._odds)
        days, counted_at = 0, -np.inf
        for at in self._at[alike & (geometry.iou(box, self._boxes)[0] >= SAME_PLACE_IOU)]:
            if at - counted_at >= SEPARATE_DAYS_S:
                days, counted_at = days + 1, at
        return days >= RECURRING_DAYS

    def normal_spans(self, clip: SampleClip) -> Iterator[tuple[float, float]]:
        """From when to when the clip shows nothing that alerted without an excuse."""
        gaps = sorted(
            (
                alert.start_s - (DWELL_MARGIN_S if alert.reason == "dwell" else MARGIN_S),
                alert.end_s + MARGIN_S,
            )
            for alert in clip.alerts
            if not self.excuse(alert)
        )
        start_s = 0.0
        for gap_start_s, gap_end_s in [*gaps, (clip.duration_s, clip.duration_s)]:
            end_s = min(gap_start_s, clip.duration_s)
            if end_s - start_s >= MIN_PIECE_S:
                yield start_s, end_s
            start_s = max(start_s, gap_end_s)


def surplus(
    clips: Sequence[SampleClip], most_s: float, most_bytes: float, tried_at: float
) -> list[SampleClip]:
    """The clips to delete, of a sample that is sorted by time.

    The light that has the most footage gives one up, so a long night never pushes out the day. It is the clip
    closest to its neighbours, so the rest span the days. A new scene that awaits training counts as a light
    of its own, and goes last.
    """
    kept, deleted = list(clips), []
    while sum(c.duration_s for c in kept) > most_s or sum(c.size_bytes for c in kept) > most_bytes:
        groups: dict[str | None, list[SampleClip]] = defaultdict(list)
        for clip in kept:
            groups[None if clip.novel and clip.at > tried_at else clip.light].append(clip)
        awaited = groups.pop(None, [])
        if not groups or len(awaited) > 2 * (len(kept) - len(awaited)):
            groups = {None: awaited}
        deleted.append(_most_crowded(max(groups.values(), key=len)))
        kept.remove(deleted[-1])
    return deleted


def _most_crowded(clips: Sequence[SampleClip]) -> SampleClip:
    """Older clips must lie further apart to stay, so that the latest days weigh most."""
    if len(clips) < 3:
        return clips[0]
    at = np.array([clip.at for clip in clips])
    return clips[1 + int(np.argmin((at[2:] - at[:-2]) / (DAY_S + at[-1] - at[1:-1])))]
