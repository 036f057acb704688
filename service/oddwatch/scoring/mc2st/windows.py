"""The sliding window over a stream of samples, and the history that joins its older half."""

from collections import deque
from collections.abc import Iterable, Sequence
from typing import Literal

import numpy as np
from scipy.ndimage import gaussian_filter1d

from oddwatch.scoring.mc2st.ensembles import Ensemble, sequential
from oddwatch.scoring.mc2st.solver import COST, balanced_costs
from oddwatch.types import Floats

History = Literal["none", "random", "screened"]
HISTORIES: tuple[History, ...] = ("none", "random", "screened")

OLDER, NEWER = 11, 10
STRIDE = 5
CHANCE = 0.5
POOL = 50
DRAWN = 10
HISTORY_AFTER = 65
"""The first window to use history starts after this many samples."""
RENEWAL = 0.3
"""The chance, at each use of the pool, that its oldest sample gives way."""
SMOOTHING_SIGMA, SMOOTHING_RADIUS = 13, 12


class Windows:
    """One stream's state, in fixed memory."""

    def __init__(
        self, history: History, random: np.random.Generator, ensemble: Ensemble = sequential
    ) -> None:
        self._history, self._random, self._ensemble = history, random, ensemble
        self._recent: deque[Floats] = deque(maxlen=OLDER + NEWER + 1)
        self._pool: deque[Floats] = deque(maxlen=POOL)
        self._seen = self._windows = 0
        self._last_score: float | None = None
        self._strides: deque[float] = deque(maxlen=4)
        self._strides_sum = 0.0

    def interrupt(self) -> None:
        """No window spans a gap. The history stays."""
        self._recent.clear()

    def add(self, sample: Floats, *, judge: bool = True) -> Floats | None:
        """Each bin's mean accuracy, if this sample completes a window. One not to be judged is at chance."""
        self._recent.append(sample)
        self._seen += 1
        if self._history != "none" and len(self._pool) < POOL:
            self._pool.append(sample)
        start = self._seen - OLDER - NEWER
        if len(self._recent) < OLDER + NEWER or start % STRIDE:
            return None
        if not judge:
            self._note(CHANCE)
            return np.full(len(sample), CHANCE)
        past = self._draw() if start >= HISTORY_AFTER and self._wants_history() else []
        samples = np.stack([*past, *list(self._recent)[-OLDER - NEWER :]], axis=1)
        signs = np.repeat([-1.0, 1.0], [len(past) + OLDER, NEWER])
        accuracies = self._ensemble(samples, signs, balanced_costs(signs) if past else COST, self._random)
        self._note(float(accuracies.max()))
        return accuracies

    def _draw(self) -> list[Floats]:
        drawn = [self._pool[index] for index in self._random.choice(POOL, DRAWN, replace=False)]
        if self._random.random() < RENEWAL:
            self._pool.append(self._recent[0])
        return drawn

    def _note(self, score: float) -> None:
        """A stride of frames is newer in two windows, and scores their mean."""
        self._strides.append((score + (self._last_score or score)) / 2)
        self._strides_sum += self._strides[-1]
        self._windows += 1
        self._last_score = score

    def _wants_history(self) -> bool:
        if self._history != "screened" or len(self._strides) < 4:
            return self._history == "random"
        # The 11 frames around the window's start, against all before. They share the oldest kept stride's last.
        oldest, second, third, newest = self._strides
        around = (oldest + STRIDE * (second + third)) / (1 + 2 * STRIDE)
        return around >= (self._strides_sum - second - third - newest) / (self._windows - 3)


def look_ahead_scores(samples: Iterable[Floats], variants: Sequence[Windows]) -> Floats:
    """Variants × frames, as published: the mean of the windows in which a frame was newer, smoothed both ways."""
    ended = [[windows.add(sample) for windows in variants] for sample in samples]
    sums, counts = np.zeros((2, len(variants), len(ended)))
    for last, windows in enumerate(ended):
        for variant, accuracies in enumerate(windows):
            if accuracies is not None:
                sums[variant, last - NEWER + 1 : last + 1] += accuracies.max()
                counts[variant, last - NEWER + 1 : last + 1] += 1
    scores = np.where(counts, sums / np.maximum(counts, 1), CHANCE)
    # Zeros lie beyond a clip's ends, as is usual in this field's evaluation code.
    return np.asarray(gaussian_filter1d(scores, SMOOTHING_SIGMA, radius=SMOOTHING_RADIUS, mode="constant"))
