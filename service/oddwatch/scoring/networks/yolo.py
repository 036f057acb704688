"""An Ultralytics detector as a plain network. Every use of Ultralytics imports it through this module."""

import copy
import os

# Read at import: no analytics, no installs at run time, no arbitrary pickles, nothing on standard output.
os.environ.update(YOLO_OFFLINE="1", YOLO_AUTOINSTALL="0", ULTRALYTICS_SAFE_LOAD="1", YOLO_VERBOSE="0")

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from ultralytics.nn.modules import Conv
from ultralytics.nn.tasks import DetectionModel, load_checkpoint
from ultralytics.utils import ASSETS

from oddwatch.scoring.bundle import DETECTOR_SIDE_PX, Detector
from oddwatch.scoring.gaze import STRIDE_PX
from oddwatch.scoring.networks import int8
from oddwatch.scoring.networks.detections import PAD_LEVEL

__all__ = ["Candidates", "load_checkpoint", "measure_ranges"]

CANDIDATES = 384
"""About ten anchors fire for each object."""


class Candidates(nn.Module):
    """From grey pictures to their likeliest anchors, each with its distances to a box's sides and its logits.

    Boxes are put together outside the network, since half precision can't hold a position to within a pixel.
    """

    def __init__(self, detector: Detector, *, quantised: bool = False) -> None:
        super().__init__()
        model = DetectionModel(copy.deepcopy(detector.architecture), verbose=False)
        model.load_state_dict({name: torch.tensor(array) for name, array in detector.weights.items()})
        head = model.model[-1]
        # Heads that need no NMS have a second branch; the first is common to all.
        head.one2one_cv2 = head.one2one_cv3 = None
        self.layers = model.eval().fuse(verbose=False).model
        self.strides = model.stride.tolist()
        # Grey is the same in all three colours, so their weights add up.
        first = self.layers[0].conv
        first.weight = nn.Parameter(first.weight.sum(dim=1, keepdim=True))
        for name, block in self.dense_blocks().items():
            if quantised and name in detector.ranges:
                block.conv = int8.Quantised(block.conv, detector.ranges[name])

    def dense_blocks(self) -> dict[str, Conv]:
        """Where the time goes. The first is left out: its sums overflow in 8 bits on CPUs without VNNI."""
        blocks = [(n, b) for n, b in self.named_modules() if isinstance(b, Conv) and b.conv.groups == 1]
        return dict(blocks[1:])

    def forward(self, grey: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        *body, head = self.layers
        if (stride := int(max(self.strides))) > STRIDE_PX:  # P6 models halve the picture once more.
            height, width = grey.shape[2:]
            spare = [(stride - side % stride) % stride for side in (width, height)]
            grey = nn.functional.pad(grey, (0, spare[0], 0, spare[1]), value=PAD_LEVEL)
        x: Tensor | list[Tensor] = grey.to(next(self.parameters()).dtype) / 255
        maps: list[Tensor] = []
        for layer in body:
            if layer.f != -1:
                x = maps[layer.f] if isinstance(layer.f, int) else [maps[index] for index in layer.f]
            maps.append(layer(x))
            x = maps[-1]
        features = [maps[index] for index in head.f]
        sides, logits = (
            torch.cat([_by_anchor(branch(each)) for branch, each in zip(branches, features, strict=True)], 1)
            for branches in (head.cv2, head.cv3)
        )
        best = logits.amax(dim=2).topk(CANDIDATES).indices
        sides, logits = (
            each.gather(1, best[..., None].expand(-1, -1, each.shape[2])) for each in (sides, logits)
        )
        anchors = torch.cat(
            [_anchors(each, stride) for each, stride in zip(features, self.strides, strict=True)]
        )
        return anchors[best], head.dfl(sides.transpose(1, 2)).transpose(1, 2), logits


def _by_anchor(maps: Tensor) -> Tensor:
    return maps.permute(0, 2, 3, 1).flatten(1, 2)


def _anchors(features: Tensor, stride: float) -> Tensor:
    """Each cell's column, row and stride. Ultralytics' own copies from the CPU, which a CUDA graph can't."""
    height, width = features.shape[2:]
    cells = torch.arange(height * width, device=features.device)
    return torch.stack([cells % width, cells // width, torch.full_like(cells, int(stride))], dim=1).float()


def measure_ranges(detector: Detector) -> dict[str, int8.Range]:
    """On Ultralytics' own photographs, from near and from far.

    They are the same for every camera, so all bundles with these weights share one compiled detector.
    """
    side_px, pictures = DETECTOR_SIDE_PX, []
    for name in ("bus.jpg", "zidane.jpg"):
        photo = cv2.imdecode(np.fromfile(ASSETS / name, np.uint8), cv2.IMREAD_GRAYSCALE)
        assert photo is not None
        for tiles in (1, 4):
            tile = cv2.resize(photo, (side_px // tiles,) * 2, interpolation=cv2.INTER_AREA)
            pictures.append(np.tile(tile, (1, tiles, tiles)))
    network = Candidates(detector)
    convolutions = {name: block.conv for name, block in network.dense_blocks().items()}
    return int8.input_ranges(network, convolutions, torch.from_numpy(np.stack(pictures)))
