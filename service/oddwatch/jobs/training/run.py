"""The steps of training, in order."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from oddwatch.errors import SettingsError, TrainingError
from oddwatch.jobs.model import Model, warn
from oddwatch.jobs.outputs import check_writable
from oddwatch.jobs.runtimes import runtime_for, torch_device
from oddwatch.jobs.training import terms as dae_terms
from oddwatch.jobs.training.cues import CrossValidation
from oddwatch.jobs.training.footage import Footage, Stretch
from oddwatch.jobs.training.sources import MIN_FOOTAGE_S, counted, size_and_rate
from oddwatch.jobs.weights import WeightsUnreachableError, official_weights, read_detector
from oddwatch.scoring import calibration
from oddwatch.scoring.bundle import Bundle, Calibration, Detector
from oddwatch.scoring.grid import working_size
from oddwatch.scoring.networks import Networks
from oddwatch.scoring.presets import PRESETS, Preset, preset_named
from oddwatch.settings import Settings
from oddwatch.store.bundles import SUFFIX
from oddwatch.types import Progress, no_progress
from oddwatch.video.sources import Clip, open_source

CAMERA_S = 600.0


def train(
    sources: str | Path | Clip | Sequence[str | Path | Clip],
    *,
    out: str | Path | None = None,
    preset: str | Preset | None = None,
    weights: str | Path | None = None,
    seed: int = 0,
    fps: float | None = None,
    camera_s: float = CAMERA_S,
    false_alerts_per_day: float = 5.0,
    device: str | None = None,
    progress: Progress = no_progress,
    note: Callable[[str], None] = warn,
) -> Model:
    """Learn what is normal from footage of one view. A camera URL is watched for `camera_s` seconds."""
    if not 0 < false_alerts_per_day < math.inf:
        raise SettingsError(f"false alerts per day must be a number above 0, not {false_alerts_per_day}")
    if not 0 <= seed < 2**32:
        raise SettingsError(f"the seed must lie between 0 and {2**32 - 1}, not {seed}")
    if out is not None:
        out = Path(out).expanduser()
        check_writable(out)
        if out.suffix != SUFFIX and out.exists() and out.stat().st_size:
            raise SettingsError(f"{out} exists and is not a bundle; name a file that ends in {SUFFIX}")
    device = device or Settings().device
    runtime = runtime_for(device)
    listed = sources if isinstance(sources, Sequence) and not isinstance(sources, str) else [sources]
    clips = [
        c for each in listed for c in (open_source(each, fps=fps) if isinstance(each, str | Path) else [each])
    ]
    if not clips:
        raise TrainingError("there is no footage to train on; name a video, a folder or a camera")
    size, rate_hz = size_and_rate(clips)
    preset, detector = _preset_and_detector(preset, weights or Settings().weights, note)
    bundle = Bundle(preset, working_size(size), rate_hz, detector)

    with Footage(seed) as footage:
        networks = Networks(bundle, runtime)
        for clip, frames in counted(clips, camera_s, progress, note):
            footage.observe(clip.name, frames, bundle.senses(size), networks)
        for text in dict.fromkeys(text for clip in clips for text in clip.notes):
            note(text)
        if footage.repeated_s:
            note(f"{footage.repeated_s:.0f} s of the footage repeat what came before, and count once")
        # A clip's last frames fall after its last tick, so ten seconds on disk are a little less here.
        if footage.duration_s < 0.95 * MIN_FOOTAGE_S:
            raise TrainingError(
                f"{footage.duration_s:.1f} s of moving footage is too little to learn from; give at least "
                f"{MIN_FOOTAGE_S:.0f} s at one frame a second or more, and ten minutes or more for few false alerts"
            )
        bundle = _Fitting(footage, seed, device, progress, note).calibrated(bundle, false_alerts_per_day)
    model = Model(replace(bundle, sample=footage.sampler.arrays()), runtime)
    if out is not None:
        model.save(out)
    return model


def _preset_and_detector(
    asked: str | Preset | None, weights: str | Path | None, note: Callable[[str], None]
) -> tuple[Preset, Detector | None]:
    preset = asked if isinstance(asked, Preset) else preset_named(asked or "default")
    if preset.confidence is None:
        return preset, None
    try:
        return preset, read_detector(Path(weights).expanduser() if weights else official_weights())
    except WeightsUnreachableError as error:
        if asked:
            raise
        note(f"training with the lite preset, since {error}")
        return PRESETS["lite"], None


@dataclass(frozen=True)
class _Fitting:
    footage: Footage
    seed: int
    device: str
    progress: Progress
    note: Callable[[str], None]

    def calibrated(self, bundle: Bundle, false_alerts_per_day: float) -> Bundle:
        assert bundle.size
        stage, footage, scene = "Calibrating", self.footage, bundle.scene(bundle.size)
        stretches, left_out = footage.stretches, []
        # Oddities are looked for first, by the cues that need no training, so that the networks never see them.
        for run in CrossValidation(bundle.preset.cues, scene, footage, stretches, {}).oddities():
            start_s, end_s = round(run[0].start_s, 1), round(run[-1].start_s + run[-1].duration_s, 1)
            self.note(
                f"{run[0].clip}: left out from {start_s} s, which is far odder than the rest of the footage"
            )
            left_out.append({"clip": run[0].clip, "start_s": start_s, "end_s": end_s})
            stretches = [stretch for stretch in stretches if stretch not in run]
        bundle, terms = self._with_gmm_dae(bundle, stretches)

        self.progress(stage, 0, 2)
        validation = CrossValidation(bundle.preset.cues, scene, footage, stretches, terms)
        self.progress(stage, 1, 2)
        scales = validation.scales()
        peaks = calibration.peaks_of(validation.levels(scales), footage.tick_s)
        footage_s = sum(stretch.duration_s for stretch in stretches)
        threshold, supported = calibration.threshold_for(peaks, footage_s, false_alerts_per_day)
        self.progress(stage, 2, 2)
        training = {
            **bundle.training,
            "footage_s": round(footage_s, 1),
            "seed": self.seed,
            "false_alerts_per_day_asked": false_alerts_per_day,
            "left_out": left_out,
        }
        calibrated = Calibration(scales, threshold, supported)
        return replace(bundle, tallies=validation.tallies, calibration=calibrated, training=training)

    def _with_gmm_dae(
        self, bundle: Bundle, stretches: Sequence[Stretch]
    ) -> tuple[Bundle, dict[Stretch, np.ndarray]]:
        preset, sides = bundle.preset, dae_terms.split(stretches)
        if sides is None:
            if preset.autoencoder == "paper":
                raise TrainingError(
                    "the detector found too few objects for the paper preset; use the default preset"
                )
            self.note("the footage shows too few objects to learn their looks from, so looks are not judged")
            return bundle, {}
        from oddwatch.jobs.training.gmm_dae import fit_gmm_dae, steps_for

        device = torch_device(self.device)
        schedule = preset.cpu_schedule if device == "cpu" else preset.gpu_schedule
        patches = dae_terms.sample_patches(self.footage, sides[0], preset.max_patches, self.seed)
        epochs = round(steps_for(len(patches), schedule) * schedule.batch / len(patches), 1)
        if schedule != preset.gpu_schedule:
            self.note(
                f"with no GPU, the autoencoders train for {epochs} epochs and not {preset.gpu_schedule.epochs}"
            )
        weights = fit_gmm_dae(patches, preset, schedule, self.seed, device, self.progress)
        bundle = replace(bundle, gmm_dae=weights, training={"patches": len(patches), "epochs": epochs})
        networks = Networks(replace(bundle, detector=None), runtime_for(self.device))
        return bundle, dae_terms.terms_of(self.footage, *sides, networks)
