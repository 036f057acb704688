"""An Ultralytics detector as a plain network. Every use of Ultralytics imports it through this module."""

import copy
import os

# Read at import: no analytics, no installs at run time, no arbitrary pickles, nothing on standard output.
os.environ.update(YOLO_OFFLINE="1", YOLO_AUTOINSTALL="0", ULTRALYTICS_SAFE_LOAD="1", YOLO_VERBOSE="0")

import torch
from torch import Tensor, nn
from ultralytics.nn.tasks import DetectionModel, load_checkpoint

from oddwatch.scoring.bundle import Detector

__all__ = ["Candidates", "load_checkpoint"]

CANDIDATES = 384
"""About ten anchors fire for each object."""


class Candidates(nn.Module):
    """From grey pictures to their likeliest anchors, each with its distances to a box's sides and its logits.

    Boxes are put together outside the network, since half precision can't hold a position to within a pixel.
    """

    def __init__(self, detector: Detector) -> None:
        super().__init__()
        model = DetectionModel(copy.deepcopy(detector.architecture), verbose=False)
        model.load_state_dict({name: torch.tensor(array) for name, array in detector.weights.items()})
        head = model.model[-1]
        # Heads that need no NMS have a second branch; the first is common to all.
        head.one2one_cv2 = head.one2one_cv3 = None
        self.layers = model.eval().fuse(verbose=False).model
        self.strides = model.stride.tolist()

    def forward(self, grey: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        *body, head = self.layers
        x: Tensor | list[Tensor] = (grey.to(next(self.parameters()).dtype) / 255).expand(-1, 3, -1, -1)
        maps: list[Tensor] = []
        for layer in body:
            if layer.f != -1:
                x = maps[layer.f] if isinstance(layer.f, int) else [maps[index] for index in layer.f]
            maps.append(layer(x))
            x = maps[-1]
        features = [maps[index] for index in head.f]
        outputs = head.forward_head(features, **head.one2many)
        logits, sides = outputs["scores"].transpose(1, 2), outputs["boxes"].transpose(1, 2)
        best = logits.amax(dim=2).topk(min(CANDIDATES, logits.shape[1])).indices
        sides, logits = (
            each.gather(1, best[..., None].expand(-1, -1, each.shape[2])) for each in (sides, logits)
        )
        anchors = torch.cat(
            [_anchors(each, stride) for each, stride in zip(features, self.strides, strict=True)]
        )
        return anchors[best], head.dfl(sides.transpose(1, 2)).transpose(1, 2), logits


def _anchors(features: Tensor, stride: float) -> Tensor:
    """Each cell's column, row and stride. Ultralytics' own copies from the CPU, which a CUDA graph can't."""
    height, width = (int(side) for side in features.shape[2:])
    cells = torch.arange(height * width, device=features.device)
    return torch.stack([cells % width, cells // width, torch.full_like(cells, int(stride))], dim=1).float()
