"""A bundle: all that affects a score."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from oddwatch.scoring.cues.base import Cue, Scene
from oddwatch.scoring.fusion import Scale
from oddwatch.scoring.grid import Grid, working_size
from oddwatch.scoring.observer import Senses
from oddwatch.scoring.presets import Preset
from oddwatch.scoring.ring import MAX_RATE_HZ
from oddwatch.types import Arrays, Size

DETECTOR_SIDE_PX = 640
"""Pictures are scaled up to this too: the detector finds twice as many distant people as at 384."""


@dataclass(frozen=True, slots=True)
class Detector:
    architecture: dict[str, Any]
    """Ultralytics' description of the layers."""
    class_names: tuple[str, ...]
    weights: Arrays
    ranges: dict[str, tuple[float, float]] = field(default_factory=dict)
    """What reaches each convolution that a CPU may run in 8 bits."""


@dataclass(frozen=True, slots=True)
class Calibration:
    scales: dict[str, Scale]
    threshold: float
    """The evidence at which a score is 0.5."""
    false_alerts_per_day: float
    """The rate that the threshold supports, which is above the one asked for if the footage was short."""

    def reweighted(self, weights: Mapping[str, float]) -> "Calibration":
        scales = {
            n: replace(each, weight=each.weight * weights.get(n, 1.0)) for n, each in self.scales.items()
        }
        return replace(self, scales=scales)


@dataclass(frozen=True)
class Bundle:
    preset: Preset
    size: Size | None
    """The working size. None for scoring with no model, where each stream sets its own."""
    rate_hz: float
    """That of the training footage. The ring goes no faster than `MAX_RATE_HZ`."""
    detector: Detector | None = None
    gmm_dae: Arrays = field(default_factory=dict)
    tallies: Mapping[str, Arrays] = field(default_factory=dict)
    calibration: Calibration = field(default_factory=lambda: Calibration({}, 1.0, 0.0))
    sample: Arrays = field(default_factory=dict)
    """What the drift test compares new footage with."""
    training: Mapping[str, Any] = field(default_factory=dict)
    """Facts for the user, such as how much footage there was. None affects a score."""

    @property
    def detector_size(self) -> Size | None:
        if self.detector is None or self.size is None:
            return None
        zoom = DETECTOR_SIDE_PX / max(self.size)
        return Size(round(self.size.width * zoom), round(self.size.height * zoom))

    def senses(self, source: Size) -> Senses:
        objects_hz = self.preset.objects_hz if self.size else 0
        size = self.size or working_size(source)
        return Senses(
            size,
            min(self.rate_hz, MAX_RATE_HZ),
            self.preset.track_hz,
            objects_hz,
            self.detector_size,
            self.preset.still_objects,
        )

    def scene(self, size: Size) -> Scene:
        return Scene(Grid(size), self.detector.class_names if self.detector else ())

    def cues(self, size: Size) -> list[Cue]:
        return self._own_cues if size == self.size else self._cues_at(size)

    @cached_property
    def _own_cues(self) -> list[Cue]:
        assert self.size is not None
        return self._cues_at(self.size)

    def _cues_at(self, size: Size) -> list[Cue]:
        return [cue(self.tallies.get(cue.name, {}), self.scene(size)) for cue in self.preset.cues]

    def summary(self) -> dict[str, Any]:
        return {
            "preset": self.preset.name,
            "size": self.size and list(self.size),
            "rate_hz": self.rate_hz,
            "cues": [cue.name for cue in self.preset.cues],
            "false_alerts_per_day": self.calibration.false_alerts_per_day,
            **self.training,
        }
