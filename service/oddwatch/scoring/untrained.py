"""Scoring with no model: MC2ST, beside cues that learn from the stream as it goes."""

from oddwatch.scoring.bundle import Bundle, Calibration
from oddwatch.scoring.cues.change import Change
from oddwatch.scoring.cues.learning_speed import LearningSpeed
from oddwatch.scoring.cues.pace import Pace
from oddwatch.scoring.cues.stillness import Stillness
from oddwatch.scoring.cues.streaming import StreamCue
from oddwatch.scoring.cues.surge import Surge
from oddwatch.scoring.fusion import Scale
from oddwatch.scoring.presets import Preset
from oddwatch.scoring.ring import MAX_RATE_HZ

SHARES: dict[type[StreamCue], float] = dict.fromkeys((Pace, LearningSpeed, Surge, Change), 0.4) | {
    Stillness: 2.5
}
"""The most that each cue can give, as a share of the threshold.

With nothing to calibrate on, cues must agree. Any one has an innocent cause, such as a group that enters an
empty room, so only a long stillness alerts alone; and without it, nothing alerts that isn't faster than others.
The four are equal, and a larger share alerts on normal footage.
"""

UNTRAINED = Bundle(
    Preset("no model", tuple(SHARES), confidence=None),
    size=None,
    rate_hz=MAX_RATE_HZ,
    calibration=Calibration(
        # A scale this narrow passes a strength on as it is, and turns one below zero into nothing.
        {cue.name: Scale(0.0, cue.least_spread, share * cue.least_spread) for cue, share in SHARES.items()},
        threshold=1.0,
        false_alerts_per_day=0.0,
    ),
)
