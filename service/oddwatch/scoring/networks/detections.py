"""What comes before and after the detector's network."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from oddwatch.scoring.boxes import sizes
from oddwatch.types import Floats, Image, Size

STRIDE_PX = 32
PAD_LEVEL = 114
NMS_IOU = 0.5
MAX_OBJECTS = 64


def padded_shape(size: Size) -> tuple[int, int]:
    return math.ceil(size.height / STRIDE_PX) * STRIDE_PX, math.ceil(size.width / STRIDE_PX) * STRIDE_PX


def padded(pictures: Sequence[Image]) -> Image:
    height, width = pictures[0].shape
    batch = np.full((len(pictures), 1, *padded_shape(Size(width, height))), PAD_LEVEL, np.uint8)
    for slot, picture in zip(batch, pictures, strict=True):
        slot[0, :height, :width] = picture
    return batch


def decode(anchors: Floats, distances: Floats, logits: Floats, confidence: float) -> tuple[Floats, Floats]:
    """One picture's boxes and their class logits, from the network's best candidates."""
    best = logits.max(axis=1)
    sure = np.flatnonzero(best > math.log(confidence / (1 - confidence)))
    centre, stride = anchors[sure, :2] + 0.5, anchors[sure, 2:]
    boxes = np.hstack([centre - distances[sure, :2], centre + distances[sure, 2:]]) * stride
    corners_and_sizes = np.hstack([boxes[:, :2], sizes(boxes)]).tolist()
    odds, classes = np.exp(best[sure]).tolist(), logits[sure].argmax(axis=1).tolist()
    kept = np.array(cv2.dnn.NMSBoxesBatched(corners_and_sizes, odds, classes, 0, NMS_IOU), int)[:MAX_OBJECTS]
    return boxes[kept], logits[sure[kept]]


def inside(boxes: Floats, size: Size) -> Floats:
    """The boxes cut to the picture, each at least two pixels on a side."""
    near = boxes[:, :2].clip(0, np.subtract(size, 2))
    return np.hstack([near, boxes[:, 2:].clip(near + 2, size)]).astype(np.float32)
