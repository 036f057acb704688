"""Networks through OpenVINO, and the cache of their converted forms."""

import hashlib
import os
import platform
import queue
import shutil
import tempfile
import warnings
import weakref
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import platformdirs
from numpy.typing import NDArray

from oddwatch.scoring.networks.runner import Compiled, Network
from oddwatch.types import Image

os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"

MAX_STREAMS = 8
MAX_CACHED = 100
"""Cameras that relearn leave a converted network behind each time, so the least lately used are removed."""
LIGHT_BATCH = 8
"""A network is compiled for one batch size, so that no result depends on what ran beside it."""
QUICK_IN_8_BITS = platform.machine().lower() in ("x86_64", "amd64")

_in_use: weakref.WeakValueDictionary[object, "_Compiled"] = weakref.WeakValueDictionary()
"""Every camera has a bundle of its own, and nearly all of them hold the same detector."""


class OpenVino:
    batch_frames = 30
    on_gpu = False

    def __init__(self, *, full_precision: bool = False) -> None:
        self._full_precision = full_precision

    def compile(self, network: Network) -> dict[tuple[int, ...], Compiled]:
        exact = self._full_precision or not network.heavy
        quantised = QUICK_IN_8_BITS and not exact
        name, size = _digest(network, quantised), 1 if network.heavy else LIGHT_BATCH
        converted = cache(lambda: _converted(network, quantised, name))

        def for_shape(shape: tuple[int, ...]) -> Compiled:
            key = name, exact, shape
            return _in_use.get(key) or _in_use.setdefault(key, _Compiled(converted(), (size, *shape), exact))

        first, *others = network.shapes
        compiled = {first: for_shape(first)}  # Alone, so that the threads don't each convert it.
        with ThreadPoolExecutor() as pool:
            return compiled | dict(zip(others, pool.map(for_shape, others), strict=True))


class _Compiled:
    def __init__(self, converted: Any, shape: tuple[int, ...], exact: bool) -> None:
        # Fixed shapes: left open, the detector takes half as long again, and memory for every shape it meets.
        model = converted.clone()
        model.reshape(list(shape))
        # One core for each input: splitting one input over cores wastes a third of their time.
        streams = min(MAX_STREAMS, cv2.getNumberOfCPUs())
        options: dict[str, Any] = {"NUM_STREAMS": streams, "ENABLE_CPU_PINNING": False}
        if exact:
            options["INFERENCE_PRECISION_HINT"] = "f32"
        self._size = shape[0]
        self._model = _core().compile_model(model, "CPU", options)
        self._idle: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def __call__(self, batch: Image) -> Sequence[NDArray[Any]]:
        outputs = []
        for first in range(0, len(batch), self._size):
            try:
                request = self._idle.get_nowait()
            except queue.Empty:
                request = self._model.create_infer_request()
            part = batch[first : first + self._size]
            request.get_input_tensor().data[: len(part)] = part
            outputs.append([output[: len(part)] for output in request.infer().values()])
            self._idle.put(request)
        return [np.concatenate(output) for output in zip(*outputs, strict=True)]


@cache
def _core() -> Any:
    import openvino

    return openvino.Core()


def _digest(network: Network, quantised: bool) -> str:
    digest = hashlib.sha256(repr((network.design, quantised, version("openvino"))).encode())
    for name in ("yolo.py", "int8.py", "autoencoders.py"):
        digest.update(files("oddwatch.scoring.networks").joinpath(name).read_bytes())
    for name in sorted(network.weights):
        digest.update(network.weights[name].tobytes())
    return digest.hexdigest()[:32]


def _converted(network: Network, quantised: bool, digest: str) -> Any:
    """The network in OpenVINO's form. Only making that needs torch, so it is kept in the user's cache."""
    import openvino

    folder = platformdirs.user_cache_path("oddwatch") / "compiled" / digest
    try:
        os.utime(folder)
        return _core().read_model(folder / "network.xml")
    except (OSError, RuntimeError):
        pass

    import torch

    channels, *sides = network.shapes[0]
    example = torch.zeros((1, channels, *sides), dtype=torch.uint8)
    with torch.no_grad(), warnings.catch_warnings(action="ignore"):
        traced = torch.jit.trace(network.build(quantised), example, check_trace=False)
        model = openvino.convert_model(traced, input=[([-1, channels, -1, -1], openvino.Type.u8)])
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder) as staging:
            openvino.save_model(model, Path(staging, "network.xml"), compress_to_fp16=False)
            for name in ("network.bin", "network.xml"):
                Path(staging, name).replace(folder / name)
        for unused in sorted(folder.parent.iterdir(), key=os.path.getmtime)[:-MAX_CACHED]:
            shutil.rmtree(unused, ignore_errors=True)
        # Read back, since a saved network's sums differ in their last bit, and every run must agree.
        return _core().read_model(folder / "network.xml")
    except (OSError, RuntimeError):
        return model  # A full or read-only cache costs only the time to convert again.
