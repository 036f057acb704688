"""Things that came and have stayed: what keeps differing from the view with nobody in it.

This goes by pixels and not by point tracks, which every passer-by would cut.
"""

from typing import NamedTuple, cast

import cv2
import numpy as np

from oddwatch.scoring.boxes import NO_BOXES
from oddwatch.scoring.ring import Ticker
from oddwatch.scoring.steadying import relit
from oddwatch.types import Floats, Image

SHRINK = 4
UPDATE_HZ = 3.0
CONTRAST_LEVELS = 14
LEARNING_SHARE = 0.1
FORGETTING = 3.0
"""A pixel's wait runs down this many times faster than it ran up, so a busy path never adds up to a stop."""
MIN_REST_S = 1.5
MAX_REST_S = 60.0
"""What has stood for longer becomes part of the view."""
MIN_PIXELS = 8
ARRIVAL_S = 1.0
SAME_OUTLINES = 0.6
"""A patch whose edges correlate this well with the view's is the same ground in another light, as under infrared."""
_NEIGHBOURS = np.ones((3, 3), np.uint8)


class Rests(NamedTuple):
    boxes: Floats
    waited_s: Floats


NO_RESTS = Rests(NO_BOXES, np.empty(0, np.float32))


class RestFinder:
    def __init__(self) -> None:
        self._ticks = Ticker(UPDATE_HZ)
        self._view: Image | None = None
        self._rests = NO_RESTS

    def step(self, grey: Image, movers: Floats, time_s: float) -> Rests:
        """`movers` are the boxes of what is moving now."""
        if not self._ticks.due(time_s):
            return self._rests
        small = cast(Image, cv2.pyrDown(cv2.pyrDown(grey)))
        if self._view is None:
            self._view, self._updated_s = small, time_s
            self._waited_s = np.zeros(small.shape, np.float32)
            self._since_mover_s = np.full(small.shape, np.inf, np.float32)
        elapsed_s, self._updated_s = time_s - self._updated_s, time_s
        self._since_mover_s += elapsed_s
        for left, top, right, bottom in (movers / SHRINK + [-2, -2, 3, 3]).clip(0).astype(int).tolist():
            self._since_mover_s[top:bottom, left:right] = 0

        view = relit(self._view, small)
        differs = cv2.absdiff(small, view) > CONTRAST_LEVELS
        # A lamp, a shadow or a screen changes pixels that nothing has moved to.
        occupied = differs & ((self._waited_s > 0) | (self._since_mover_s < ARRIVAL_S))
        self._waited_s = np.maximum(
            self._waited_s + np.where(occupied, elapsed_s, -FORGETTING * elapsed_s), 0
        )
        learned = np.where(occupied, 0, np.where(differs, 0.5, LEARNING_SHARE)).astype(np.float32)
        self._rests = self._gather(small, view, learned)
        self._view = np.asarray(cv2.blendLinear(small, view, learned, 1 - learned))
        return self._rests

    def _gather(self, small: Image, view: Image, learned: Floats) -> Rests:
        """The patches that have waited. Those that are to become part of the view get a 1 in `learned`."""
        waiting = (self._waited_s > MIN_REST_S).astype(np.uint8)
        if not waiting.any():
            return NO_RESTS
        _, labels, stats, _ = cv2.connectedComponentsWithStats(cv2.dilate(waiting, _NEIGHBOURS))
        edges, old_edges = (cv2.morphologyEx(each, cv2.MORPH_GRADIENT, _NEIGHBOURS) for each in (small, view))
        boxes, waited_s = [], []
        for label, (left, top, width, height, _) in enumerate(stats[1:].tolist(), 1):
            area = np.s_[top : top + height, left : left + width]
            patch = labels[area] == label
            waits_s = np.sort(self._waited_s[area][patch])
            if waits_s[-1] > MAX_REST_S or not _is_new(edges[area][patch], old_edges[area][patch]):
                learned[area][patch], self._waited_s[area][patch] = 1, 0
            elif len(waits_s) >= MIN_PIXELS and waits_s[-MIN_PIXELS] > MIN_REST_S:
                boxes.append([left + 1, top + 1, left + width - 1, top + height - 1])
                waited_s.append(waits_s[-MIN_PIXELS])
        return Rests(np.array(boxes, np.float32).reshape(-1, 4) * SHRINK, np.array(waited_s, np.float32))


def _is_new(edges: Image, old_edges: Image) -> bool:
    """Whether a patch has outlines of its own. Where something has left, they are in the old view instead."""
    likeness = cv2.matchTemplate(edges[None], old_edges[None], cv2.TM_CCOEFF_NORMED).item()
    return bool(edges.sum() >= old_edges.sum() and (likeness < SAME_OUTLINES or not np.ptp(old_edges)))
