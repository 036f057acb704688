"""The alerts that the past would have had at another sensitivity.

They are the events that happened and would still have, and the near misses that would have become events.
"""

import numpy as np

from oddwatch.scoring.events import ALERT_SCORE, HOLD_SCORE, QUIET_S
from oddwatch.types import Floats


def _rescored(scores: Floats, raised_by: Floats | float) -> Floats:
    evidence = scores * 2.0**raised_by
    return np.asarray(evidence / (evidence + 1 - scores))


def still_alerting(event_peaks: Floats, raised_by: Floats | float) -> int:
    return int((_rescored(event_peaks, raised_by) >= ALERT_SCORE).sum())


def near_misses(seconds: Floats, peaks: Floats, raised_by: Floats | float) -> list[float]:
    """The seconds in which new alerts would have opened, given each second's peak score.

    An estimate: peaks can't tell two incidents at once from one, or a glitch from a brief incident.
    """
    scores = _rescored(peaks, raised_by)
    holding = scores >= HOLD_SCORE
    seconds, peaks, scores = seconds[holding], peaks[holding], scores[holding]
    runs = np.cumsum(np.diff(seconds, prepend=-np.inf) > QUIET_S)
    new = (scores >= ALERT_SCORE) & ~np.isin(runs, runs[peaks >= ALERT_SCORE])
    _, firsts = np.unique(runs[new], return_index=True)
    return list(seconds[new][firsts].tolist())
