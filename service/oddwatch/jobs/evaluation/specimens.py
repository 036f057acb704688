"""A sample of what the autoencoders saw and made of the test clips."""

import heapq
import math
from collections.abc import Iterator
from dataclasses import dataclass
from random import Random
from typing import Literal

from oddwatch.jobs.evaluation.regions import FOUND_IOU, boxes_at
from oddwatch.jobs.evaluation.runs import SceneRun
from oddwatch.scoring.boxes import iou
from oddwatch.types import Floats

Label = Literal["normal", "in a labelled frame", "on a labelled region"]

_MOST_CLIPS = 12  # Each is scored again, so a large set gives a spread of its clips.
_MOST_SPECIMENS = 600


@dataclass(frozen=True)
class Specimen:
    """One object. Each array holds its appearance, then its motion."""

    patches: Floats
    reconstructions: Floats
    latents: Floats
    oddness: float
    label: Label


def sample_specimens(run: SceneRun, random: Random) -> list[Specimen]:
    """The most ordinary first. Empty for a model with no autoencoders."""
    sample = heapq.nsmallest(_MOST_SPECIMENS, _specimens(run), key=lambda _: random.random())
    return sorted(sample, key=lambda specimen: specimen.oddness)


def _specimens(run: SceneRun) -> Iterator[Specimen]:
    for clip in run.clips[:: math.ceil(len(run.clips) / _MOST_CLIPS)]:
        abnormal = {result.frame for result, truth in zip(clip.results, clip.truth, strict=True) if truth}
        tracks = clip.labelled.tracks
        for seen in run.model.inspect(clip.labelled.clip.frames()):
            overlaps = iou(clip.fractions(seen.boxes), boxes_at(tracks or [], seen.frame))
            # With masks, a bystander in an abnormal frame is known to be normal.
            other: Label = "in a labelled frame" if tracks is None and seen.frame in abnormal else "normal"
            for number, overlap in enumerate(overlaps):
                yield Specimen(
                    seen.patches[number].copy(),  # A view would keep the whole frame's arrays alive.
                    seen.reconstructions[number].copy(),
                    seen.latents[number].copy(),
                    float(seen.terms[number].sum()),
                    "on a labelled region" if (overlap >= FOUND_IOU).any() else other,
                )
