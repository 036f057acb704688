"""Time that starts at zero and only grows, from clocks that promise neither."""

import math
from collections import deque
from statistics import median_low
from typing import NamedTuple

from oddwatch.errors import SourceError
from oddwatch.types import GAP_S

DEFAULT_FPS = 25.0
# A longer pause in a file is its clock jumping, not a low frame rate. FFmpeg draws the line here too.
JUMP_S = 10.0
# Microseconds: the same frames then get the same times, whichever time base carried them.
_DIGITS = 6


class Moment(NamedTuple):
    time_s: float
    after_gap: bool


def assumed_rate(name: str, fps: float | None, fallback_fps: float | None) -> tuple[float, str]:
    """The rate for a source that states none, and a note that says where it came from."""
    if fps is not None:
        rate, origin = fps, ", as asked"
    elif fallback_fps is not None:
        rate, origin = fallback_fps, ", the model's training rate; set another with --fps"
    else:
        rate, origin = DEFAULT_FPS, "; set another with --fps"
    if not 0 < rate < math.inf:
        raise SourceError(f"{name}: {rate:g} is no frame rate; give a number above zero")
    return rate, f"{name}: it states no frame rate, so it is read at {rate:g} frames/s{origin}"


class Timeline:
    """Follows a recording's timestamps, keeping a variable rate and closing up jumps."""

    def __init__(self, step_s: float) -> None:
        self._steps_s = deque([step_s], maxlen=5)
        self._stamp_s: float | None = None
        self._time_s: float | None = None

    @property
    def usual_step_s(self) -> float:
        return median_low(self._steps_s)

    def place(self, stamp_s: float | None) -> Moment:
        previous_s, self._stamp_s = self._stamp_s, stamp_s
        if self._time_s is None:
            self._time_s = 0.0
            return Moment(0.0, False)
        step_s = 0.0 if stamp_s is None or previous_s is None else stamp_s - previous_s
        after_gap = step_s < 0 or step_s > max(GAP_S, 3 * self.usual_step_s)
        if step_s <= 0 or (after_gap and step_s > JUMP_S):
            step_s = self.usual_step_s
        else:
            self._steps_s.append(step_s)
        self._time_s += step_s
        return Moment(round(self._time_s, _DIGITS), after_gap)


class ArrivalPace:
    """Time steps from when frames arrive, with bursts spread out again.

    A frame's time is when it came, but no sooner than nearly a usual step after the one before. So a late
    frame can make things look slow for a moment, and an early one never makes them look fast.
    """

    # Long enough to span several bursts, short enough to follow a camera that changes its rate.
    _WINDOW_S = 4.0
    # Below one, so that time which has run ahead of the clock falls back to it.
    _SHORTEST_STEP = 0.9

    def __init__(self) -> None:
        self._usual_step_s = 1 / DEFAULT_FPS
        self._burst_starts: deque[tuple[float, int]] = deque()
        self._count = 0
        self._time_s: float | None = None

    def step(self, arrival_s: float) -> tuple[float, bool]:
        """Seconds since the frame before, and whether that was a gap."""
        starts = self._burst_starts
        self._count += 1
        after_gap = bool(starts) and arrival_s - starts[-1][0] > GAP_S
        if after_gap:
            starts.clear()
        if not starts or arrival_s - starts[-1][0] >= self._usual_step_s / 2:
            starts.append((arrival_s, self._count))
            while arrival_s - starts[0][0] > self._WINDOW_S:
                starts.popleft()
            first_s, first_count = starts[0]
            if self._count > first_count:
                self._usual_step_s = (arrival_s - first_s) / (self._count - first_count)
        if self._time_s is None:
            self._time_s = arrival_s
            return 0.0, False
        step_s = max(arrival_s - self._time_s, self._SHORTEST_STEP * self._usual_step_s)
        self._time_s += step_s
        return step_s, after_gap


class LiveTimeline:
    """Follows a camera's timestamps while they make sense, and arrival times while they don't."""

    # No camera sends 250 frames/s: stamps closer than this were made on sending a burst.
    _SHORTEST_STEP_S = 0.004
    # One clock reset spoils a stamp or two. More, among the recent ones, is a clock that can't be used.
    _RECENT, _MOST_SPOILED = 50, 2

    def __init__(self, step_s: float | None) -> None:
        """`step_s` is the step that the stream states, if it does."""
        self._stamped_step_s = step_s if step_s and self._SHORTEST_STEP_S <= step_s <= GAP_S else None
        self._arrivals = ArrivalPace()
        self._spoiled: deque[bool] = deque(maxlen=self._RECENT)
        self._stamp_s: float | None = None
        self._started = False
        self.time_s = 0.0

    def place(self, stamp_s: float | None, arrival_s: float) -> Moment:
        step_s, after_gap = self._arrivals.step(arrival_s)
        previous_s, self._stamp_s = self._stamp_s, stamp_s
        if not self._started:
            self._started = True
            return Moment(0.0, False)
        stamped_s = 0.0 if stamp_s is None or previous_s is None else stamp_s - previous_s
        self._spoiled.append(stamped_s < self._SHORTEST_STEP_S)
        if stamp_s is not None and sum(self._spoiled) <= self._MOST_SPOILED:
            if self._SHORTEST_STEP_S <= stamped_s <= GAP_S:
                step_s = self._stamped_step_s = stamped_s
                after_gap = False
            elif not after_gap:
                step_s = self._stamped_step_s or step_s
                # With no step to go by, the first frames' arrival in one burst would look like speed.
                after_gap = not 0 <= stamped_s <= GAP_S or self._stamped_step_s is None
        self.time_s += step_s
        return Moment(round(self.time_s, _DIGITS), after_gap)
