"""Cue weights from a user's labelled clips, measured on clips that the search did not see."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from oddwatch.errors import LabelsError
from oddwatch.jobs.evaluation.datasets import Dataset
from oddwatch.jobs.evaluation.measures import auroc, centred, normal_time
from oddwatch.jobs.evaluation.runs import SceneRun, ScoredClip, Summary, score_clip, summarise
from oddwatch.jobs.evaluation.search import search_weights
from oddwatch.jobs.model import warn
from oddwatch.types import Progress, no_progress

_MOST_FOLDS = 4
_PRICE = 0.1  # The AUROC points that moving a weight by 1 must earn, so that noise moves none.


@dataclass(frozen=True)
class Tuning:
    weights: dict[str, float]
    """Searched on all the clips. Each multiplies its cue's evidence."""
    held_out: Summary
    """Each clip scored with the weights that the other folds chose."""
    untuned: Summary
    """The model as it was, summed up over the same folds."""
    folds: int

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


def check_tunable(dataset: Dataset) -> None:
    """Refuse before any time goes into training."""
    if len(dataset.scenes) > 1:
        raise LabelsError(
            f"weights are tuned for one scene, and {dataset.name} has several; pick it with --scene"
        )
    if sum(bool(clip.spans) for clip in dataset.scenes[0].test) < 2:
        raise LabelsError(
            f"tuning needs labelled events in at least two of {dataset.name}'s test clips, "
            "so that it can search on one and measure on another"
        )


def tune(run: SceneRun, *, progress: Progress = no_progress, note: Callable[[str], None] = warn) -> Tuning:
    check_tunable(Dataset(run.scene.name, [run.scene]))
    folds = min(_MOST_FOLDS, sum(bool(clip.events) for clip in run.clips))
    dealt = sorted(run.clips, key=lambda clip: not clip.events)  # Every fold gets a clip with an event.
    before, after = [], []
    for fold in range(folds):
        left_out = dealt[fold::folds]
        model = run.model.reweighted(best_weights([clip for clip in dealt if clip not in left_out], run.cues))
        before.append(replace(run, clips=left_out))
        after.append(replace(run, clips=[score_clip(model, clip.labelled, note) for clip in left_out]))
        progress("Scoring left-out folds", fold + 1, folds)
    return Tuning(best_weights(dealt, run.cues), _over_folds(after), _over_folds(before), folds)


def _over_folds(folds: Sequence[SceneRun]) -> Summary:
    """Each fold's weights put its scores on a scale of their own, so areas are averaged and not pooled."""
    each = [summarise([fold]) for fold in folds]
    means: dict[str, Any] = {}
    for name in ("auroc", "auroc_centred", "rbdc", "tbdc"):
        areas = [area for summary in each if (area := getattr(summary, name)) is not None]
        means[name] = float(np.mean(areas)) if areas else None
    return replace(summarise(folds), **means)


def best_weights(clips: Sequence[ScoredClip], cues: Sequence[str]) -> dict[str, float]:
    truth = np.concatenate([clip.truth for clip in clips])
    evidence = np.concatenate([centred(clip.evidence(cues), clip.times_s) for clip in clips])
    weights = search_weights(
        lambda weights: (auroc(truth, evidence @ weights) or 0) - _PRICE * np.abs(weights - 1).sum(),
        len(cues),
    )
    # AUROC fixes only the ratios. The scale keeps normal time as far from the threshold as it was;
    # where there is none to go by, no cue is made louder.
    normal = evidence[np.concatenate([normal_time(clip.times_s, clip.events) for clip in clips])]
    before, after = ((normal @ each).max(initial=0) for each in (np.ones(len(cues)), weights))
    scale = before / after if after > 0 else 1 / weights.max()
    return {cue: float(f"{scale * weight:.3g}") for cue, weight in zip(cues, weights, strict=True)}
