"""Scales and a threshold, from what the cues made of normal footage that they were not fitted on."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.signal import find_peaks
from scipy.special import ndtri

from oddwatch.scoring.cues.base import Cue, ObjectCue
from oddwatch.scoring.events import CONFIRM_S, QUIET_S
from oddwatch.scoring.fusion import Scale
from oddwatch.types import Floats

DAY_S = 86_400
CENTRE, BULK, TAIL = 0.75, 0.9, 0.99
"""Quantiles: where a graded cue starts to count, what sets a spread, and where any other cue starts."""
TRUSTED_AFTER_S = 3.0
"""A cue's measured scale outweighs its assumed one after this long with something to measure."""
VARIETY_S = 20.0
"""Short footage shows the same few people on both sides of every fold, and so hides how much their looks and
ways vary. With this much footage, a cue that depends on that counts for half."""
LEAST_REACH = 2.0
REACH_PER_S = 0.01
"""A threshold is set for at most so many times the footage's length. Longer footage shows its tail's shape
better, and so reaches further."""
TAIL_PEAKS = 12
LEAST_EVIDENCE = 3.5
"""The lowest threshold where footage is too short or too empty to show that a lower one is safe. On real scenes,
normal clips that a model left out reach 3.0 with nothing odd in them, and more after short footage."""
ODDITIES = 2
ODDITY_CHANCE = 0.001
"""A peak that normal footage of this length would reach this rarely is taken for a real oddity."""


def scales_of(
    cues: Sequence[type[Cue]],
    highest: Sequence[Floats],
    tick_s: float,
    footage_s: float,
    *,
    wary: bool = False,
) -> dict[str, Scale]:
    """From each cue's highest value at every tick where it had one.

    Wary scales ignore the top quarter of the values, so that an oddity among them can't hide itself.
    """
    # Cues on objects all look at the same boxes, and partly agree, so they share their weight.
    sharing = sum(issubclass(cue, ObjectCue) for cue in cues)
    scales = {}
    for cue, values in zip(cues, highest, strict=True):
        centre, spread = cue.usual, 0.0
        if len(values):
            median, level, bulk, tail = np.quantile(values, [0.5, CENTRE, BULK, TAIL])
            if wary:
                spread = (level - median) / ndtri(CENTRE)
                level = level if cue.graded else median + spread * ndtri(TAIL)
            elif cue.graded:
                spread = (bulk - median) / ndtri(BULK)
            else:
                level, spread = tail, (values[values >= tail] - tail).mean()
            trust = len(values) / (len(values) + TRUSTED_AFTER_S / tick_s)
            centre = trust * level + (1 - trust) * centre
        weight = sharing**-0.5 if issubclass(cue, ObjectCue) else 1.0
        if cue.needs_variety:
            weight *= footage_s / (footage_s + VARIETY_S)
        scales[cue.name] = Scale(
            float(max(centre, cue.least_centre)), float(max(spread, cue.least_spread)), weight
        )
    return scales


def sustained(evidence: Floats, tick_s: float) -> Floats:
    """At each tick, the highest threshold at which an event would be confirmed."""
    ticks = math.ceil(CONFIRM_S / tick_s)
    return np.lib.stride_tricks.sliding_window_view(np.pad(evidence, (ticks, 0)), ticks + 1).min(axis=1)


def peaks_of(levels: Floats, tick_s: float) -> Floats:
    """One height for each event that a low enough threshold would open, highest first."""
    padded = np.log(np.pad(levels, 1) + 1e-3)
    where, _ = find_peaks(padded, distance=max(1, 2 * QUIET_S / tick_s), prominence=math.log(4 / 3))
    return np.sort(levels[where - 1])[::-1]


def _level_passed(peaks: Floats, times: float) -> float:
    """The level that such peaks pass this many times on average, by an exponential fit to their tail."""
    count = min(max(TAIL_PEAKS, math.ceil(2 * times), len(peaks) // 20), len(peaks) * 2 // 3)
    if count <= ODDITIES:
        return 0.0
    # In an exponential tail, each gap times its rank has the same mean (Rényi). The top ones are left out,
    # since a single odd moment would set the slope.
    gaps = -np.diff(peaks[: count + 1]) * np.arange(1, count + 1)
    return float(peaks[count] + gaps[ODDITIES:].mean() * max(0, math.log((count + 0.5) / times)))


def threshold_for(peaks: Floats, footage_s: float, false_alerts_per_day: float) -> tuple[float, float]:
    """The threshold, and the false alerts per day that it supports."""
    wanted = false_alerts_per_day * footage_s / DAY_S
    times = max(wanted, 1 / max(LEAST_REACH, REACH_PER_S * footage_s))
    threshold = _level_passed(peaks, times)
    if wanted < 1 or len(peaks) < max(TAIL_PEAKS, 2 * wanted):
        threshold = max(threshold, LEAST_EVIDENCE)
    return threshold, float(f"{times * DAY_S / footage_s:.3g}")


def footage_s_for(false_alerts_per_day: float) -> float:
    """The least footage that supports a rate."""
    period_s = DAY_S / false_alerts_per_day
    return min(period_s / LEAST_REACH, math.sqrt(period_s / REACH_PER_S))


def oddity_level(peaks: Floats) -> float:
    """The level above which a moment of training footage is not normal, judged by all but its oddest few."""
    return max(_level_passed(peaks, ODDITY_CHANCE), 2 * LEAST_EVIDENCE)
