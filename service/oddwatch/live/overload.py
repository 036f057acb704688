"""Sheds load evenly: when one camera falls behind, every camera runs its detector less often."""

import threading
import time
from collections.abc import Callable

MAX_SLOWDOWN = 4
"""Past this the detector would miss people who cross the picture, so frames are dropped instead."""
BEHIND_SHARE = 0.25
"""Of the lag at which frames are dropped."""
BEHIND_FOR_S = 1.0
"""A burst from the network is worked off sooner."""
CALM_FOR_S = 15.0


class Governor:
    def __init__(self, max_lag_s: float, clock: Callable[[], float] = time.monotonic) -> None:
        self.slowdown = 1
        self._behind_s = BEHIND_SHARE * max_lag_s
        self._clock = clock
        self._behind_since: dict[str, float] = {}
        self._changed_s = self._last_behind_s = -CALM_FOR_S + clock()
        self._lock = threading.Lock()

    def note(self, camera: str, lag_s: float) -> None:
        """Tell it how long a frame waited, or zero for a camera that has none."""
        now_s = self._clock()
        with self._lock:
            if lag_s > self._behind_s:
                self._last_behind_s = now_s
                since_s = max(self._behind_since.setdefault(camera, now_s), self._changed_s)
                if now_s - since_s >= BEHIND_FOR_S and self.slowdown < MAX_SLOWDOWN:
                    self.slowdown, self._changed_s = self.slowdown + 1, now_s
                return
            self._behind_since.pop(camera, None)
            if self.slowdown > 1 and now_s - max(self._last_behind_s, self._changed_s) >= CALM_FOR_S:
                self.slowdown, self._changed_s = self.slowdown - 1, now_s

    def is_pressed(self) -> bool:
        """Whether a camera is behind now, so that other work should wait."""
        return self._clock() - self._last_behind_s < BEHIND_FOR_S
