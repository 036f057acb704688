"""Takes out what changes the whole picture at once: exposure, flicker and a shaking mount."""

from itertools import product
from typing import cast

import cv2
import numpy as np

from oddwatch.types import Floats, Image

CHANGE_LEVELS = 8
"""A pixel has changed when it differs by more than codec and sensor noise do."""
TILES = (6, 4)
CALM_SHARE = 0.002
MAX_CALM_TILES = 7
"""A view that shook has changed in nearly every tile."""
MIN_ANCHORS = 8
MIN_SHIFT_PX = 0.15
ANCHOR_AGREEMENT_PX = 0.7
NO_SHIFT: Floats = np.zeros(2, np.float32)


def changed(before: Image, after: Image) -> Image:
    return cast(Image, cv2.threshold(cv2.absdiff(before, after), CHANGE_LEVELS, 255, cv2.THRESH_BINARY)[1])


def relit(before: Image, after: Image) -> Image:
    """`before` in the light of `after`."""
    step = max(1, before.shape[1] // 40)
    old, new = before[::step, ::step].ravel(), after[::step, ::step].ravel()
    # Things that move change a minority of pixels, in both directions; light changes most, in one.
    if abs(np.count_nonzero(new > old) - np.count_nonzero(new < old)) < len(old) / 2:
        return before
    old, new = np.sort(old.astype(np.float32)), np.sort(new.astype(np.float32))
    curve = np.interp(np.arange(256), old[8::16], (new - old)[8::16]) + np.arange(256)
    return cast(Image, cv2.LUT(before, curve.round().clip(0, 255).astype(np.uint8)))


def _is_everywhere(change: Image) -> bool:
    columns, rows = TILES
    height, width = change.shape[0] // rows, change.shape[1] // columns
    calm = 0
    for top, left in product(range(0, rows * height, height), range(0, columns * width, width)):
        calm += (
            cv2.countNonZero(change[top : top + height, left : left + width]) < CALM_SHARE * height * width
        )
        if calm > MAX_CALM_TILES:
            return False
    return True


def camera_shift(before: Image, after: Image, change: Image) -> Floats:
    """How far the whole view moved: the shift on which the best corners of most tiles agree."""
    if not _is_everywhere(change):
        return NO_SHIFT
    small = cv2.pyrDown(before)
    columns, rows = TILES
    height, width = small.shape[0] // rows, small.shape[1] // columns
    strength = cv2.cornerMinEigenVal(small, 3)[: rows * height, : columns * width]
    y, x = np.divmod(
        strength.reshape(rows, height, columns, width).swapaxes(1, 2).reshape(rows, columns, -1).argmax(2),
        width,
    )
    anchors = 2 * np.stack([x + width * np.arange(columns), y + height * np.arange(rows)[:, None]], axis=-1)
    anchors = anchors.reshape(-1, 2).astype(np.float32)
    moved, found, _ = cv2.calcOpticalFlowPyrLK(
        before, after, anchors, anchors.copy(), winSize=(12, 12), maxLevel=2
    )
    shifts = (moved - anchors)[found.ravel() > 0]
    if len(shifts) < MIN_ANCHORS:
        return NO_SHIFT
    shift: Floats = np.median(shifts, axis=0)
    agreeing = np.count_nonzero(np.hypot(*(shifts - shift).T) < ANCHOR_AGREEMENT_PX)
    return (
        shift
        if agreeing >= max(MIN_ANCHORS, len(shifts) / 2) and np.hypot(*shift) > MIN_SHIFT_PX
        else NO_SHIFT
    )


def steadied(before: Image, after: Image) -> tuple[Image, Image, Floats]:
    """`before` as the camera would show it now, where `after` still differs, and how far the view moved."""
    before = relit(before, after)
    change = changed(before, after)
    shift = camera_shift(before, after, change)
    if shift.any():
        warp = np.array([[1, 0, shift[0]], [0, 1, shift[1]]])
        before = cast(
            Image, cv2.warpAffine(before, warp, before.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
        )
        change = changed(before, after)
    return before, change, shift
