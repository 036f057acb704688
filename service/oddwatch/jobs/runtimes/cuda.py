"""Networks in torch, as CUDA graphs of a fixed batch size. On a CPU it runs the same code with no graph."""

import threading
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from numpy.typing import NDArray

from oddwatch.scoring.networks.runner import Compiled, Network
from oddwatch.types import Image

if TYPE_CHECKING:
    from torch import nn

LIGHT_BATCH, HEAVY_BATCH = 128, 8
"""A network is compiled for one batch size, so that no result depends on what ran beside it."""

Outputs = TypeVar("Outputs")


class Torch:
    batch_frames = 80

    def __init__(self, device: str) -> None:
        self._device, self.on_gpu = device, device != "cpu"

    def compile(self, network: Network) -> dict[tuple[int, ...], Compiled]:
        import torch

        size = (HEAVY_BATCH if self.on_gpu else 1) if network.heavy else LIGHT_BATCH
        precision = torch.float16 if network.heavy and self.on_gpu else torch.float32
        module = network.build(False).to(self._device, precision, memory_format=torch.channels_last)  # type: ignore[call-overload]
        return {shape: self._for_shape(module, size, shape) for shape in network.shapes}

    def _for_shape(self, module: "nn.Module", size: int, shape: tuple[int, ...]) -> Compiled:
        import torch

        inputs = torch.zeros((size, *shape), dtype=torch.uint8, device=self._device)

        @torch.no_grad()
        def forward() -> list[torch.Tensor]:
            return [output.float() for output in module(inputs)]

        step, lock = _graphed(forward, self._device) if self.on_gpu else forward, threading.Lock()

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
        # Streams come from a pool of 32, and deleting a graph frees its stream's cuBLAS workspace under any
        # other graph that uses it. Forgotten before and after, the workspace lies in this graph's own memory.
        torch._C._cuda_clearCublasWorkspaces()
        # Cameras go on using the GPU while a new bundle is compiled.
        with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
            outputs = forward()
        torch._C._cuda_clearCublasWorkspaces()

    # The graph points at the network's weights without owning them, so `forward` must live as long as it does.
    def replay(owner: object = forward) -> Outputs:
        graph.replay()
        return outputs

    return replay
