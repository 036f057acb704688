"""The presets: which cues score a stream, and how their networks are trained."""

from dataclasses import dataclass
from typing import Literal

from oddwatch.errors import SettingsError
from oddwatch.scoring.cues import gmm_dae
from oddwatch.scoring.cues.base import Cue
from oddwatch.scoring.cues.direction import Direction
from oddwatch.scoring.cues.dwell import Dwell
from oddwatch.scoring.cues.kind import Kind
from oddwatch.scoring.cues.place import Place
from oddwatch.scoring.cues.speed import Speed
from oddwatch.scoring.cues.width import Width


@dataclass(frozen=True, slots=True)
class Schedule:
    batch: int
    epochs: int
    max_steps: int


@dataclass(frozen=True, slots=True)
class Preset:
    name: str
    cues: tuple[type[Cue], ...]
    track_hz: float = 15.0
    objects_hz: float = 3.0
    confidence: float | None = 0.2
    """The least that the detector must have in an object; None where movers stand in for a detector."""
    classes: tuple[str, ...] = ()
    """The detector's classes that count; all, if none is named."""
    still_objects: bool = False
    """Whether objects are judged while they stand, too."""
    autoencoder: Literal["compact", "paper"] = "compact"
    patch_px: int = 32
    dynamic_range: float = 12.0
    """A dynamic image is divided by this and centred on mid-grey: its weights' positive part sums to 15.4."""
    psnr_peak: Literal["white", "patch"] = "white"
    """What the error is set against: the highest possible value, as published, or the patch's own."""
    max_patches: int = 8000
    noise: float = 0.01
    l2: float = 0.0
    components: int = 5
    cpu_schedule: Schedule = Schedule(batch=32, epochs=30, max_steps=800)
    gpu_schedule: Schedule = Schedule(batch=32, epochs=30, max_steps=800)


_TRACK_CUES = (Speed, Direction, Place, Dwell)

PRESETS = {
    preset.name: preset
    for preset in (
        Preset("default", (*_TRACK_CUES, gmm_dae.GmmDae, Kind, Width)),
        Preset("lite", (*_TRACK_CUES, gmm_dae.MoverGmmDae), confidence=None),
        Preset(
            "paper",
            (
                gmm_dae.AppearancePsnr,
                gmm_dae.MotionPsnr,
                gmm_dae.AppearanceLikelihood,
                gmm_dae.MotionLikelihood,
            ),
            track_hz=30.0,
            objects_hz=30.0,
            confidence=0.3,
            classes=("person", "bicycle", "car", "motorcycle", "bus", "truck"),
            still_objects=True,
            autoencoder="paper",
            patch_px=64,
            max_patches=40_000,
            l2=1e-4,
            components=15,
            cpu_schedule=Schedule(batch=16, epochs=1, max_steps=1200),
            gpu_schedule=Schedule(batch=1000, epochs=100, max_steps=4000),
        ),
    )
}
CUES = {cue.name: cue for preset in PRESETS.values() for cue in preset.cues}


def preset_named(name: str) -> Preset:
    if name.lower() not in PRESETS:
        raise SettingsError(f'there is no preset "{name}"; choose one of {", ".join(PRESETS)}')
    return PRESETS[name.lower()]
