"""The alerts that past scores would have given at another sensitivity."""

import numpy as np

from oddwatch.scoring.events import ALERT_SCORE, HOLD_SCORE, QUIET_S
from oddwatch.types import Floats


def alert_starts(seconds: Floats, peaks: Floats, raised_by: Floats | float) -> list[float]:
    """The seconds in which alerts would have opened, given each second's peak score.

    An estimate: peaks can't tell two incidents at once from one, or a glitch from a brief incident.
    """
    evidence = peaks * 2.0**raised_by
    scores = evidence / (evidence + 1 - peaks)
    holding = scores >= HOLD_SCORE
    seconds, scores = seconds[holding], scores[holding]
    runs = np.cumsum(np.diff(seconds, prepend=-np.inf) > QUIET_S)
    alerting = scores >= ALERT_SCORE
    _, firsts = np.unique(runs[alerting], return_index=True)
    return list(seconds[alerting][firsts].tolist())
