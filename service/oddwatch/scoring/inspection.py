"""A look inside GMM-DAE, for reports and for the paper's own protocol."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from oddwatch.scoring.bundle import Bundle
from oddwatch.scoring.cues.gmm_dae import GmmDae
from oddwatch.scoring.networks import Networks
from oddwatch.scoring.objects import Request
from oddwatch.scoring.observer import Observer
from oddwatch.scoring.pipeline import pipelined
from oddwatch.types import Floats, Frame, Size


@dataclass(frozen=True)
class Inspection:
    """The objects of one frame. Each has two patches: its appearance, and its dynamic image."""

    frame: int
    boxes: Floats
    """In the source's pixels."""
    patches: Floats
    """From 0 to 1."""
    terms: Floats
    """Standardised on normal footage."""
    _network: Any

    @cached_property
    def _outputs(self) -> list[Floats]:
        import torch

        with torch.inference_mode():
            return [each.numpy() for each in self._network.reconstruct(torch.from_numpy(self.patches))]

    @property
    def reconstructions(self) -> Floats:
        return self._outputs[0].clip(0, 1)

    @property
    def latents(self) -> Floats:
        return self._outputs[1]


def inspect(bundle: Bundle, networks: Networks, frames: Iterable[Frame]) -> Iterator[Inspection]:
    """One for each frame at which the networks found objects."""
    if not bundle.gmm_dae or bundle.size is None:
        return
    network = networks.build_gmm_dae()
    cue = next(cue for cue in bundle.cues(bundle.size) if isinstance(cue, GmmDae))
    observer = Observer(bundle.senses(bundle.size))

    def look(frame: Frame) -> tuple[tuple[int, Size], Request | None]:
        return (frame.index, frame.picture.size), observer.look(frame)[1]

    for (index, size), objects in pipelined(frames, look, networks):
        if objects:
            boxes = objects.boxes * np.divide(size * 2, bundle.size * 2)
            patches = objects.patches.astype(np.float32) / 255
            yield Inspection(index, boxes, patches, cue.standardised(objects.terms), network)
