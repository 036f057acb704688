"""How a network is compiled and run: through OpenVINO on a CPU, or batched in torch on CUDA."""

from oddwatch.jobs.runtimes.choice import runtime_for, torch_device
from oddwatch.jobs.runtimes.cpu import OpenVino
from oddwatch.jobs.runtimes.cuda import Torch

__all__ = ["OpenVino", "Torch", "runtime_for", "torch_device"]
