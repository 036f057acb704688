"""GMM-DAE's Table II under the paper's own protocol, in which the test labels choose the weights."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oddwatch.errors import LabelsError
from oddwatch.jobs.evaluation.datasets import Dataset, LabelledClip, Scene
from oddwatch.jobs.evaluation.measures import auroc, centred, min_max
from oddwatch.jobs.evaluation.runs import shown, train_on
from oddwatch.jobs.evaluation.search import search_weights
from oddwatch.jobs.model import Model, warn
from oddwatch.scoring.objects import TERMS
from oddwatch.scoring.presets import PRESETS
from oddwatch.types import Floats, Frame, Progress, no_progress

_ROWS = (  # Name, trained with noise, the terms in use, and the paper's AUROC on Ped2.
    ("Appearance PSNR", True, [0], 90.1),
    ("Appearance PSNR + motion PSNR", True, [0, 1], 93.9),
    ("Appearance PSNR + appearance likelihood", True, [0, 2], 94.2),
    ("All four (GMM-DAE)", True, [0, 1, 2, 3], 96.5),
    ("All four, trained without noise", False, [0, 1, 2, 3], 95.8),
)


@dataclass(frozen=True)
class Row:
    name: str
    auroc: float | None
    """With no smoothing, since the paper describes none."""
    auroc_centred: float | None
    """The same weights, with centred smoothing."""
    published_ped2: float
    weights: dict[str, dict[str, float]]
    """For each scene."""

    def cells(self) -> tuple[str, ...]:
        return self.name, *map(shown, (self.auroc, self.auroc_centred, self.published_ped2))

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True)
class Objects:
    """The four standardised terms of every object in a scene's test clips; higher is odder."""

    terms: Floats
    counts: NDArray[np.integer]
    """How many objects each frame has."""
    truth: NDArray[np.bool_]
    times_s: Sequence[Floats]
    """For each clip."""

    def scores(self, columns: list[int], weights: Floats) -> Floats:
        """Eq. 14 to 16. A frame with no object gets the scene's lowest score."""
        occupied = self.counts > 0
        firsts = (self.counts.cumsum() - self.counts)[occupied]
        scores = np.zeros(len(self.counts))
        scores[occupied] = min_max(np.maximum.reduceat(self.terms[:, columns] @ weights, firsts))
        return scores

    def best_weights(self, columns: list[int]) -> Floats:
        return search_weights(lambda weights: auroc(self.truth, self.scores(columns, weights)), len(columns))

    def smoothed(self, scores: Floats) -> Floats:
        clips = np.split(scores, np.cumsum([len(times_s) for times_s in self.times_s])[:-1])
        return min_max(np.concatenate([centred(*clip) for clip in zip(clips, self.times_s, strict=True)]))


def ablate(
    dataset: Dataset, *, progress: Progress = no_progress, note: Callable[[str], None] = warn, **training: Any
) -> list[Row]:
    """Train the `paper` preset on each scene, with and without noise. `training` goes to `train`."""
    objects: dict[bool, dict[str, Objects]] = {True: {}, False: {}}
    for scene in dataset.scenes:
        for noisy, preset in ((True, PRESETS["paper"]), (False, replace(PRESETS["paper"], noise=0.0))):
            model = train_on(scene, preset=preset, progress=progress, note=note, **training)
            objects[noisy][scene.name] = scene_objects(model, scene, progress)
    return [row(name, objects[noisy], columns, published) for name, noisy, columns, published in _ROWS]


def row(name: str, scenes: dict[str, Objects], columns: list[int], published_ped2: float) -> Row:
    plain, smoothed, chosen = [], [], {}
    for scene, objects in scenes.items():
        weights = objects.best_weights(columns)
        chosen[scene] = {
            TERMS[column]: float(weight) for column, weight in zip(columns, weights, strict=True)
        }
        plain.append(objects.scores(columns, weights))
        smoothed.append(objects.smoothed(plain[-1]))
    truth = np.concatenate([objects.truth for objects in scenes.values()])
    return Row(
        name,
        auroc(truth, np.concatenate(plain)),
        auroc(truth, np.concatenate(smoothed)),
        published_ped2,
        chosen,
    )


def scene_objects(model: Model, scene: Scene, progress: Progress = no_progress) -> Objects:
    clips = []
    for labelled in scene.test:
        clips.append(_clip_objects(model, labelled))
        progress(f"Scoring {scene.name}", len(clips), len(scene.test))
    if not any(len(clip.terms) for clip in clips):
        raise LabelsError(
            f"the detector found no object in the test clips of {scene.name!r}; check --weights"
        )
    return Objects(
        np.concatenate([clip.terms for clip in clips]),
        np.concatenate([clip.counts for clip in clips]),
        np.concatenate([clip.truth for clip in clips]),
        [clip.times_s[0] for clip in clips],
    )


def _clip_objects(model: Model, labelled: LabelledClip) -> Objects:
    clock: dict[int, float] = {}

    def frames() -> Iterator[Frame]:
        for frame in labelled.clip.frames():
            clock[frame.index] = frame.time_s
            yield frame

    found = {inspection.frame: inspection.terms for inspection in model.inspect(frames())}
    terms = [found.get(index, np.empty((0, len(TERMS)))) for index in clock]
    times_s = np.array(list(clock.values()))
    truth = np.asarray(labelled.events(np.array(list(clock)), times_s).any(axis=0))
    return Objects(np.concatenate(terms), np.array([len(each) for each in terms]), truth, [times_s])
