"""The middle of a step: pictures in, scored objects out, for any number of cameras at once."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from numpy.typing import NDArray

from oddwatch.scoring import gaze
from oddwatch.scoring.bundle import Bundle, Detector
from oddwatch.scoring.networks import detections
from oddwatch.scoring.networks.patches import cut_patches
from oddwatch.scoring.objects import Objects, Request
from oddwatch.types import Arrays, Floats, Image

if TYPE_CHECKING:
    from torch import nn

BUILDING = threading.Lock()
"""Held by whatever draws on torch's one random generator, as building any network does, so that a seed holds."""

Compiled = Callable[[Image], Sequence[NDArray[Any]]]
"""A network from one batch to its outputs, which any thread may call."""


@dataclass(frozen=True, slots=True)
class Network:
    build: Callable[[bool], "nn.Module"]
    """Told whether the runtime is quick in 8 bits."""
    shapes: Sequence[tuple[int, ...]]
    """Those that one input may have. Inputs are uint8."""
    design: object
    weights: Arrays
    """With the design, all that `build` depends on."""
    heavy: bool
    """Worth running in less precision, and worth a core for each input."""


class Runtime(Protocol):
    """The one place where a CPU and a GPU differ."""

    batch_frames: int
    """How many frames of a file to gather before the networks run."""
    on_gpu: bool

    def compile(self, network: Network) -> dict[tuple[int, ...], Compiled]:
        """The network for each of its shapes."""


class Networks:
    def __init__(self, bundle: Bundle, runtime: Runtime) -> None:
        self._bundle = bundle
        self.batch_frames, self.on_gpu = runtime.batch_frames, runtime.on_gpu
        self._detector = self._gmm_dae = None
        if (detector := bundle.detector) and bundle.detector_size:
            classes = bundle.preset.classes
            self._wanted_classes = np.array([not classes or name in classes for name in detector.class_names])
            shapes = [(1, size.height, size.width) for size in gaze.input_sizes(bundle.detector_size)]
            build, design = partial(_build_detector, detector), (detector.architecture, detector.ranges)
            self._detector = runtime.compile(Network(build, shapes, design, detector.weights, heavy=True))
        if bundle.gmm_dae:
            shape = (2, bundle.preset.patch_px, bundle.preset.patch_px)
            form = bundle.preset.autoencoder, bundle.preset.psnr_peak
            network = Network(lambda _: self.build_gmm_dae(), [shape], form, bundle.gmm_dae, heavy=False)
            self._gmm_dae = runtime.compile(network)[shape]

    def build_gmm_dae(self) -> "nn.Module":
        from oddwatch.scoring.networks.autoencoders import GmmDae

        with BUILDING:
            return GmmDae.of(self._bundle.preset, self._bundle.gmm_dae)

    def run(self, requests: Sequence[Request]) -> list[Objects]:
        if not requests:
            return []
        found = self._detect(requests)
        preset = self._bundle.preset
        patches = [
            cut_patches(each.ring, boxes, preset) for each, (boxes, _) in zip(requests, found, strict=True)
        ]
        terms = np.split(
            self.terms(np.concatenate(patches)), np.cumsum([len(each) for each in patches[:-1]], dtype=int)
        )
        return [Objects(*found[index], patches[index], terms[index]) for index in range(len(requests))]

    def terms(self, patches: Image) -> Floats:
        if self._gmm_dae is None or not len(patches):
            return np.empty((len(patches), 0))
        return self._gmm_dae(patches)[0]

    def _detect(self, requests: Sequence[Request]) -> list[tuple[Floats, Floats]]:
        """Each request's boxes and class logits."""
        bundle = self._bundle
        assert bundle.size
        if self._detector is None:
            return [
                (detections.inside(each.boxes, bundle.size), np.empty((len(each.boxes), 0)))
                for each in requests
            ]
        assert bundle.detector_size
        assert bundle.preset.confidence
        inputs = [
            detections.cropped(each.picture, each.window) for each in requests if each.picture is not None
        ]
        zoom, found = bundle.size.width / bundle.detector_size.width, {}
        for shape in {each.shape for each in inputs}:
            indices = [index for index, each in enumerate(inputs) if each.shape == shape]
            outputs = self._detector[shape](np.stack([inputs[index] for index in indices]))
            for index, anchors, sides, logits in zip(indices, *outputs, strict=True):
                boxes, logits = detections.decode(anchors, sides, logits, bundle.preset.confidence)
                wanted = self._wanted_classes[logits.argmax(axis=1)]
                boxes = (boxes[wanted] + requests[index].window[:2] * 2) * zoom
                found[index] = detections.inside(boxes, bundle.size), logits[wanted]
        return [found[index] for index in range(len(requests))]


def _build_detector(detector: Detector, quantised: bool) -> "nn.Module":
    from oddwatch.scoring.networks.yolo import Candidates

    with BUILDING:
        return Candidates(detector, quantised=quantised)
