"""Region- and track-based detection criteria (Ramachandra and Jones, 2020).

Boxes here are in fractions of the picture, so masks need not be of the video's size.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from oddwatch.scoring.boxes import NO_BOXES, iou
from oddwatch.types import Floats

Track = Mapping[int, Floats]
"""One labelled thing's box in each frame that shows it."""

FOUND_IOU = 0.1
_FOUND_SHARE = 0.1  # A track is found once this share of its regions is.


@dataclass(frozen=True)
class Matches:
    """One clip's detections, set against its tracks."""

    tracks: list[Floats]
    """For each labelled region, the best score of a detection that finds it; -inf if none does."""
    false_scores: list[float]
    frames: int


def tracks_of(masks: Iterable[NDArray]) -> list[Track]:
    """A region is the box of a connected part of a mask. It continues the track that it overlaps most."""
    tracks: list[dict[int, Floats]] = []
    current: list[dict[int, Floats]] = []
    for frame, mask in enumerate(masks):
        boxes = _boxes(mask)
        overlap = iou(boxes, boxes_at(current, frame - 1))
        pairs = zip(*linear_sum_assignment(overlap, maximize=True), strict=True)
        continued = {box: current[track] for box, track in pairs if overlap[box, track] > 0}
        current = [continued.get(number, {}) for number in range(len(boxes))]
        tracks += [track for track in current if not track]
        for track, box in zip(current, boxes, strict=True):
            track[frame] = box
    return list(tracks)


def boxes_at(tracks: Sequence[Track], frame: int) -> Floats:
    return np.reshape([track[frame] for track in tracks if frame in track], (-1, 4))


def match(tracks: Sequence[Track], detections: Iterable[tuple[int, Floats, Floats]]) -> Matches:
    """`detections` has each scored frame's index, boxes and their scores."""
    found: list[list[float]] = [[] for _ in tracks]
    false_scores: list[float] = []
    frames = 0
    for frame, boxes, scores in detections:
        frames += 1
        hits = iou(boxes_at(tracks, frame), boxes) >= FOUND_IOU
        false_scores += scores[~hits.any(axis=0)].tolist()
        present = (best for best, track in zip(found, tracks, strict=True) if frame in track)
        for best, hit in zip(present, hits, strict=True):
            best.append(scores[hit].max(initial=-math.inf))
    return Matches([np.array(best) for best in found if best], false_scores, frames)


def detection_criteria(clips: Sequence[Matches]) -> tuple[float, float] | None:
    """RBDC and TBDC: the area under the found share, against 0 to 1 false regions a frame, in percent."""
    tracks = [track for clip in clips for track in clip.tracks]
    if not tracks:
        return None
    false_scores = np.sort([score for clip in clips for score in clip.false_scores])
    frames = sum(clip.frames for clip in clips)

    def area(scores: Floats) -> float:
        # A thing is found from the false rate at its own score onwards, which gives it the rest of the axis.
        false_rate = (len(false_scores) - np.searchsorted(false_scores, scores)) / frames
        return 100 * float(np.where(np.isfinite(scores), 1 - false_rate, 0).clip(0).mean())

    track_scores = [np.sort(track)[-math.ceil(len(track) * _FOUND_SHARE)] for track in tracks]
    return area(np.concatenate(tracks)), area(np.array(track_scores))


def _boxes(mask: NDArray) -> Floats:
    if not mask.any():
        return NO_BOXES
    stats = cv2.connectedComponentsWithStats((mask > 0).astype(np.uint8))[2][1:]
    height, width = mask.shape
    return np.hstack([stats[:, :2], stats[:, :2] + stats[:, 2:4]]) / (width, height, width, height)
