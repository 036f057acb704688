"""MC2ST as published. It looks ahead, so it is for comparison with the paper and no camera can use it."""

from collections.abc import Iterator

import numpy as np

from oddwatch.jobs.appearance import Appearance
from oddwatch.jobs.evaluation.datasets import Dataset, LabelledClip
from oddwatch.jobs.evaluation.measures import auroc
from oddwatch.scoring.mc2st import features
from oddwatch.scoring.mc2st.ensembles import Ensemble, sequential
from oddwatch.scoring.mc2st.windows import HISTORIES, History, Windows, look_ahead_scores
from oddwatch.types import Floats, Picture, Progress, no_progress


def look_ahead(
    dataset: Dataset,
    *,
    appearance: Appearance | None = None,
    ensemble: Ensemble = sequential,
    seed: int = 0,
    progress: Progress = no_progress,
) -> dict[History, float | None]:
    """The AUROC with each kind of history, over all test frames. On motion, unless given a network."""
    clips = [labelled for scene in dataset.scenes for labelled in scene.test]
    scores, truths = [], []
    for labelled in clips:
        variants = [Windows(history, np.random.default_rng(seed), ensemble) for history in HISTORIES]
        seen: list[tuple[int, float]] = []
        scores.append(look_ahead_scores(_samples(labelled, appearance, seen), variants))
        truths.append(labelled.events(*map(np.array, zip(*seen, strict=True))).any(axis=0))
        progress("Scoring as published", len(scores), len(clips))
    truth = np.concatenate(truths)
    return {history: auroc(truth, its) for history, its in zip(HISTORIES, np.hstack(scores), strict=True)}


def _samples(
    labelled: LabelledClip, appearance: Appearance | None, seen: list[tuple[int, float]]
) -> Iterator[Floats]:
    """Notes each frame's index and time in `seen`, so that the clip is read once."""

    def pictures() -> Iterator[Picture]:
        for frame in labelled.clip.frames():
            seen.append((frame.index, frame.time_s))
            yield frame.picture

    if appearance:
        return appearance.samples(pictures())
    return features.motion_samples(picture.grey(features.SIZE) for picture in pictures())
