"""Scales and a threshold, from what the cues made of normal footage that they were not fitted on."""

import math

import numpy as np
from scipy.signal import find_peaks
from scipy.special import ndtri

from oddwatch.scoring.cues.base import Cue
from oddwatch.scoring.events import CONFIRM_S, QUIET_S
from oddwatch.scoring.fusion import Scale
from oddwatch.types import Floats

DAY_S = 86_400
BULK, TAIL = 0.9, 0.99
TRUSTED_AFTER_S = 3.0
"""A cue's measured scale outweighs its assumed one after this long with something to measure."""
REACH = 4.0
"""A threshold is set for at most this many times the footage's length; past that its tail says nothing."""
TAIL_PEAKS = 12
LEAST_EVIDENCE = 7.0
"""The lowest threshold where footage is too short or too empty to show that a lower one is safe."""
ODDITIES = 2
ODDITY_CHANCE = 0.001
"""A peak that normal footage of this length would reach this rarely is taken for a real oddity."""


def scale_of(cue: type[Cue], highest: Floats, tick_s: float, quantile: float = TAIL) -> Scale:
    """From the cue's highest value at each tick where it had one. A heavy tail widens the spread."""
    if not len(highest):
        return Scale(cue.usual, cue.least_spread)
    trust = len(highest) / (len(highest) + TRUSTED_AFTER_S / tick_s)
    median, *upper = np.quantile(highest, [0.5, BULK, quantile])
    spread = max(
        (value - median) / ndtri(level) for value, level in zip(upper, (BULK, quantile), strict=True)
    )
    centre = trust * median + (1 - trust) * cue.usual
    return Scale(float(max(centre, cue.least_centre)), float(max(spread, cue.least_spread)))


def sustained(evidence: Floats, tick_s: float) -> Floats:
    """At each tick, the highest threshold at which an event would be confirmed."""
    ticks = math.ceil(CONFIRM_S / tick_s)
    return np.lib.stride_tricks.sliding_window_view(np.pad(evidence, (ticks, 0)), ticks + 1).min(axis=1)


def peaks_of(levels: Floats, tick_s: float) -> Floats:
    """One height for each event that a low enough threshold would open, highest first."""
    padded = np.log(np.pad(levels, 1) + 1e-3)
    where, _ = find_peaks(padded, distance=max(1, 2 * QUIET_S / tick_s), prominence=math.log(4 / 3))
    return np.sort(levels[where - 1])[::-1]


def _level_passed(peaks: Floats, times: float, left_out: int = 0) -> float:
    """The level that such peaks pass this many times on average, by an exponential fit to their tail."""
    count = min(max(TAIL_PEAKS, math.ceil(2 * times)), len(peaks) * 2 // 3)
    if count <= left_out:
        return 0.0
    # In an exponential tail, each gap times its rank has the same mean (Rényi).
    gaps = -np.diff(peaks[: count + 1]) * np.arange(1, count + 1)
    return float(peaks[count] + gaps[left_out:].mean() * max(0, math.log((count + 0.5) / times)))


def threshold_for(peaks: Floats, footage_s: float, false_alerts_per_day: float) -> tuple[float, float]:
    """The threshold, and the false alerts per day that it supports."""
    wanted = false_alerts_per_day * footage_s / DAY_S
    times = max(wanted, 1 / REACH)
    threshold = _level_passed(peaks, times)
    if wanted < 1 or len(peaks) < max(TAIL_PEAKS, 2 * wanted):
        threshold = max(threshold, LEAST_EVIDENCE)
    return threshold, float(f"{times * DAY_S / footage_s:.3g}")


def oddity_level(peaks: Floats) -> float:
    """The level above which a moment of training footage is not normal, judged by all but its oddest few."""
    return max(_level_passed(peaks, ODDITY_CHANCE, left_out=ODDITIES), 1.5 * LEAST_EVIDENCE)
