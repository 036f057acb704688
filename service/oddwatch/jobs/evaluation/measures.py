"""Frame and event measures, as pure functions."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d
from scipy.stats import rankdata

from oddwatch.types import Floats, FrameResult

Interval = tuple[float, float]
"""The times of a first and a last frame, in seconds."""

CENTRED_SIGMA_S = 0.25
MARGIN_S = 1.0  # Labels are inexact, so time this near to one counts as neither normal nor abnormal.


def auroc(truth: NDArray[np.bool_], scores: Floats) -> float | None:
    """The chance that an abnormal frame outscores a normal one, in percent; None without both kinds.

    The rank-sum form, which is cheap enough for a search to call thousands of times.
    """
    abnormal, normal = int(truth.sum()), int((~truth).sum())
    if not abnormal or not normal:
        return None
    return 100 * float(rankdata(scores)[truth].sum() - abnormal * (abnormal + 1) / 2) / (abnormal * normal)


def frame_interval_s(times_s: Floats) -> float:
    return float(times_s[-1] - times_s[0]) / max(len(times_s) - 1, 1)


def centred(values: Floats, times_s: Floats) -> Floats:
    """One clip's values, smoothed in both directions along the first axis. No live camera can do this."""
    interval_s = frame_interval_s(times_s)
    return (
        gaussian_filter1d(values, CENTRED_SIGMA_S / interval_s, axis=0, mode="nearest")
        if interval_s
        else values
    )


def min_max(values: Floats) -> Floats:
    """GMM-DAE, eq. 16. It changes no order within a scene, only how scenes mix."""
    return (values - values.min()) / (np.ptp(values) or 1)


def alert_intervals(results: Iterable[FrameResult]) -> list[Interval]:
    """When each event was open. It counts from the frame that announced it, whatever start it claims."""
    intervals: dict[int, Interval] = {}
    still_open: set[int] = set()
    for result in results:
        for event in result.events:
            intervals.setdefault(event.id, (result.time_s, result.time_s))
            (still_open.discard if event.state == "ended" else still_open.add)(event.id)
        for number in still_open:
            intervals[number] = intervals[number][0], result.time_s
    return list(intervals.values())


@dataclass(frozen=True)
class Outcome:
    """One clip's alerts, set against its labelled events."""

    delays_s: list[float | None]
    """From each labelled event's start to the first alert that overlaps it; None if none does."""
    false_alerts: list[Interval]
    normal_s: float
    alerting_normal_s: float


def outcome(times_s: Floats, labelled: Sequence[Interval], alerts: Sequence[Interval]) -> Outcome:
    delays_s = [
        min((max(alert[0] - event[0], 0.0) for alert in alerts if _overlap(alert, event)), default=None)
        for event in labelled
    ]
    false_alerts = [
        alert for alert in alerts if not any(_overlap(alert, near) for near in _widened(labelled))
    ]
    durations_s = np.diff(times_s, append=times_s[-1] + frame_interval_s(times_s))
    normal = normal_time(times_s, labelled)
    alerting = normal & within(times_s, alerts)
    return Outcome(
        delays_s, false_alerts, float(durations_s[normal].sum()), float(durations_s[alerting].sum())
    )


def normal_time(times_s: Floats, labelled: Sequence[Interval]) -> NDArray[np.bool_]:
    return ~within(times_s, _widened(labelled))


def within(times_s: Floats, intervals: Iterable[Interval]) -> NDArray[np.bool_]:
    inside = np.zeros(len(times_s), bool)
    for start, end in intervals:
        inside[np.searchsorted(times_s, start) : np.searchsorted(times_s, end, side="right")] = True
    return inside


def _widened(labelled: Sequence[Interval]) -> list[Interval]:
    return [(start - MARGIN_S, end + MARGIN_S) for start, end in labelled]


def _overlap(first: Interval, second: Interval) -> bool:
    return first[0] <= second[1] and second[0] <= first[1]
