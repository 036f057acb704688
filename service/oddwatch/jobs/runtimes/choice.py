"""Which runtime a `device` setting means on this machine."""

import ctypes
import sys

import cv2

from oddwatch.errors import ModelError, SettingsError
from oddwatch.jobs.runtimes.cpu import OpenVino
from oddwatch.jobs.runtimes.cuda import Torch
from oddwatch.scoring.networks.runner import Runtime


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
