"""The two patches of each object: how it looks, and its dynamic image."""

from collections.abc import Sequence

import cv2
import numpy as np

from oddwatch.scoring.presets import Preset
from oddwatch.scoring.ring import dynamic_image
from oddwatch.types import Floats, Image

MEAN_LEVEL = 110
"""Patches are cut as if the whole picture had this mean, so that exposure doesn't change them."""


def cut_patches(ring: Sequence[Image], boxes: Floats, preset: Preset) -> Image:
    """Objects × 2 × side × side. A patch keeps its box's aspect ratio, and is padded with zeros."""
    side_px = preset.patch_px
    patches = np.zeros((len(boxes), 2, side_px, side_px), np.uint8)
    if not len(boxes):
        return patches
    gain = MEAN_LEVEL / max(cv2.mean(ring[-1])[0], 10)
    corners = boxes.round().astype(int)
    near, far = corners[:, :2].min(axis=0), corners[:, 2:].max(axis=0)
    area = np.s_[near[1] : far[1], near[0] : far[0]]
    motion = np.maximum(dynamic_image(ring, area) * (gain / preset.dynamic_range) + 127.5, 0)
    images = (cv2.convertScaleAbs(ring[-1][area], alpha=gain), cv2.convertScaleAbs(motion))
    for pair, (left, top, right, bottom) in zip(patches, (corners - np.tile(near, 2)).tolist(), strict=True):
        zoom = side_px / max(right - left, bottom - top)
        width, height = max(1, round((right - left) * zoom)), max(1, round((bottom - top) * zoom))
        x, y = (side_px - width) // 2, (side_px - height) // 2
        method = cv2.INTER_AREA if zoom < 0.5 else cv2.INTER_LINEAR
        for patch, image in zip(pair, images, strict=True):
            crop = image[top:bottom, left:right]
            patch[y : y + height, x : x + width] = cv2.resize(crop, (width, height), interpolation=method)
    return patches
