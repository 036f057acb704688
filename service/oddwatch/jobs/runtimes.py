"""How a network is compiled and run: through OpenVINO on a CPU, or batched in torch on CUDA."""

import ctypes
import hashlib
import os
import queue
import shutil
import sys
import tempfile
import threading
import warnings
from collections.abc import Callable, Sequence
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from typing import Any, TypeVar

import cv2
import numpy as np
import platformdirs
from numpy.typing import NDArray

from oddwatch.errors import ModelError, SettingsError
from oddwatch.scoring.networks.runner import Compiled, Network, Runtime
from oddwatch.types import Image

os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"

MAX_STREAMS = 8
MAX_CACHED = 100
"""Cameras that relearn leave a compiled network behind each time, so the least lately used are removed."""
LIGHT_BATCH, GPU_LIGHT_BATCH, GPU_HEAVY_BATCH = 16, 128, 8
"""A network is compiled for one batch size, so that no result depends on what ran beside it."""

Outputs = TypeVar("Outputs")


def torch_device(device: str) -> str:
    """Where torch works for a `device` setting: auto, cpu, cuda or cuda:N."""
    kind, _, index = device.partition(":")
    if device == "cpu" or (device == "auto" and not _has_cuda_driver()):
        return "cpu"
    if device != "auto" and (kind != "cuda" or (index and not index.isdecimal())):
        raise SettingsError(f'there is no device "{device}"; choose auto, cpu, cuda or cuda:N')
    import torch

    if torch.cuda.is_available() and int(index or 0) < torch.cuda.device_count():
        return f"cuda:{index or 0}"
    if device == "auto":
        return "cpu"
    raise ModelError(
        f'torch finds no GPU "{device}"; check the driver and torch\'s build, or use the device "cpu"'
    )


def _has_cuda_driver() -> bool:
    """Asked first, since importing torch takes longer than all else that a CPU needs to start."""
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return True


def runtime_for(device: str) -> Runtime:
    # On pictures this small OpenCV's threads cost more than they save, and the networks need the cores.
    cv2.setNumThreads(0)
    where = torch_device(device)
    return OpenVino() if where == "cpu" else Torch(where)


class Torch:
    batch_frames = 80

    def __init__(self, device: str) -> None:
        self._device = device

    def compile(self, network: Network) -> Compiled:
        import torch

        on_gpu = self._device != "cpu"
        size = (
            (GPU_HEAVY_BATCH if network.heavy else GPU_LIGHT_BATCH)
            if on_gpu
            else 1
            if network.heavy
            else LIGHT_BATCH
        )
        precision = torch.float16 if network.heavy and on_gpu else torch.float32
        module = network.build().to(self._device, precision, memory_format=torch.channels_last)  # type: ignore[call-overload]
        inputs = torch.zeros((size, *network.shape), dtype=torch.uint8, device=self._device)

        @torch.no_grad()
        def forward() -> list[torch.Tensor]:
            return [output.float() for output in module(inputs)]

        step, lock = _graphed(forward, self._device) if on_gpu else forward, threading.Lock()

        def run(batch: Image) -> Sequence[NDArray[Any]]:
            outputs = []
            with lock:
                for part in torch.from_numpy(batch).to(self._device).split(size):
                    inputs[: len(part)] = part
                    outputs.append([output[: len(part)].clone() for output in step()])
                return [torch.cat(output).cpu().numpy() for output in zip(*outputs, strict=True)]

        return run


def _graphed(forward: Callable[[], Outputs], device: str) -> Callable[[], Outputs]:
    """`forward` as one CUDA graph. Launching a detector's kernels one by one takes longer than running them."""
    import torch

    graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream(device)
    with (
        torch.cuda.device(device),
        torch.cuda.stream(stream),
        torch.backends.cudnn.flags(True, deterministic=True),
    ):
        torch.cuda.synchronize()
        forward()
        # Cameras go on using the GPU while a new bundle is compiled.
        with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
            outputs = forward()

    # The graph points at the network's weights without owning them, so `forward` must live as long as it does.
    def replay(owner: object = forward) -> Outputs:
        graph.replay()
        return outputs

    return replay


class OpenVino:
    batch_frames = 20

    def __init__(self, *, full_precision: bool = False) -> None:
        self._full_precision = full_precision

    def compile(self, network: Network) -> Compiled:
        import openvino

        size = 1 if network.heavy else LIGHT_BATCH
        core = openvino.Core()
        # One core for each input: splitting one input over cores wastes a third of their time.
        streams = min(MAX_STREAMS, cv2.getNumberOfCPUs())
        options: dict[str, Any] = {"NUM_STREAMS": streams, "ENABLE_CPU_PINNING": False}
        if self._full_precision or not network.heavy:
            options["INFERENCE_PRECISION_HINT"] = "f32"
        model = core.compile_model(_converted(network, (size, *network.shape), core), "CPU", options)
        idle: queue.SimpleQueue[Any] = queue.SimpleQueue()

        def start(part: Image) -> Any:
            try:
                request = idle.get_nowait()
            except queue.Empty:
                request = model.create_infer_request()
            request.get_input_tensor().data[: len(part)] = part
            request.start_async()
            return request

        def run(batch: Image) -> Sequence[NDArray[Any]]:
            outputs = []
            parts = np.split(batch, range(size, len(batch), size))
            for first in range(0, len(parts), streams):
                for request in [start(part) for part in parts[first : first + streams]]:
                    request.wait()
                    outputs.append([tensor.data.copy() for tensor in request.output_tensors])
                    idle.put(request)
            return [np.concatenate(output)[: len(batch)] for output in zip(*outputs, strict=True)]

        return run


def _converted(network: Network, shape: tuple[int, ...], core: Any) -> Any:
    """The network in OpenVINO's form. Only making that needs torch, so it is kept in the user's cache."""
    import openvino

    digest = hashlib.sha256(repr((network.design, shape, version("openvino"))).encode())
    for name in ("yolo.py", "autoencoders.py"):
        digest.update(files("oddwatch.scoring.networks").joinpath(name).read_bytes())
    for name in sorted(network.weights):
        digest.update(network.weights[name].tobytes())
    folder = platformdirs.user_cache_path("oddwatch") / "compiled" / digest.hexdigest()[:32]
    try:
        os.utime(folder)
        return core.read_model(folder / "network.xml")
    except (OSError, RuntimeError):
        pass

    import torch

    with torch.no_grad(), warnings.catch_warnings(action="ignore"):
        traced = torch.jit.trace(network.build(), torch.zeros(shape, dtype=torch.uint8), check_trace=False)
        model = openvino.convert_model(traced, input=[(list(shape), openvino.Type.u8)])
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder) as staging:
            openvino.save_model(model, Path(staging, "network.xml"), compress_to_fp16=False)
            for name in ("network.bin", "network.xml"):
                Path(staging, name).replace(folder / name)
        for unused in sorted(folder.parent.iterdir(), key=os.path.getmtime)[:-MAX_CACHED]:
            shutil.rmtree(unused, ignore_errors=True)
        # Read back, since a saved network's sums differ in their last bit, and every run must agree.
        return core.read_model(folder / "network.xml")
    except (OSError, RuntimeError):
        return model  # A full or read-only cache costs only the time to convert again.
