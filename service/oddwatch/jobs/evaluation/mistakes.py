"""The frames that best show what a model got wrong."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from oddwatch.jobs.annotation import fitted, with_regions
from oddwatch.jobs.evaluation.measures import within
from oddwatch.jobs.evaluation.regions import boxes_at
from oddwatch.jobs.evaluation.runs import ScoredClip
from oddwatch.types import FrameResult, Image, Region

_SHOWN = 6
_PICTURE_SIDE = 520
_LABEL_BGR = (255, 220, 90)


@dataclass(frozen=True)
class Mistake:
    clip: ScoredClip
    result: FrameResult
    alerted: bool

    @property
    def region(self) -> Region | None:
        return max(self.result.regions, key=lambda region: region.score, default=None)

    def picture(self) -> Image:
        """With the model's oddest region, and the labelled ones."""
        labelled = self.clip.labelled
        picture = next(frame for frame in labelled.clip.frames() if frame.index == self.result.frame).picture
        size = fitted(picture.size, _PICTURE_SIDE)
        image = with_regions(picture, [self.region] if self.region else [], size)
        boxes = boxes_at(labelled.tracks or [], self.result.frame) * (*size, *size)
        for left, top, right, bottom in boxes.round().astype(int).tolist():
            cv2.rectangle(image, (left, top), (right, bottom), _LABEL_BGR, 2)
        return image


def misses(clips: Sequence[ScoredClip]) -> list[Mistake]:
    """Labelled events, each at its frame of median score. Those that never alerted come first."""

    def candidates() -> Iterator[Mistake]:
        for clip in clips:
            for event, delay_s in zip(clip.events, clip.outcome.delays_s, strict=True):
                results = _by_score(clip, *event)
                yield Mistake(clip, results[len(results) // 2], alerted=delay_s is not None)

    weak = (miss for miss in candidates() if not (miss.alerted and miss.result.alert))
    return sorted(weak, key=lambda miss: (miss.alerted, miss.result.score))[:_SHOWN]


def false_alerts(clips: Sequence[ScoredClip]) -> list[Mistake]:
    """Each at its peak, the highest first."""
    peaks = (
        Mistake(clip, _by_score(clip, *alert)[-1], alerted=True)
        for clip in clips
        for alert in clip.outcome.false_alerts
    )
    return sorted(peaks, key=lambda peak: -peak.result.score)[:_SHOWN]


def _by_score(clip: ScoredClip, start_s: float, end_s: float) -> list[FrameResult]:
    places = np.flatnonzero(within(clip.times_s, [(start_s, end_s)])).tolist()
    return sorted((clip.results[place] for place in places), key=lambda result: result.score)
