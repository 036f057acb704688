"""What comes before and after the detector's network."""

import math

import cv2
import numpy as np

from oddwatch.scoring.boxes import sizes
from oddwatch.types import Box, Floats, Image, Size

PAD_LEVEL = 114
NMS_IOU = 0.5
MAX_OBJECTS = 64


def cropped(picture: Image, window: Box) -> Image:
    """The detector's input: 1 × height × width, padded where the window reaches past the picture."""
    left, top, right, bottom = window
    part = picture[top:bottom, left:right]
    padded = np.full((1, bottom - top, right - left), PAD_LEVEL, np.uint8)
    padded[0, : part.shape[0], : part.shape[1]] = part
    return padded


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
