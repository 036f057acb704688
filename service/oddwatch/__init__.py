"""Learns what is normal on a camera, then says what is not, where and why."""

import importlib
from typing import Any

# Imported when first used, so that the command line starts at once.
_HOMES = {
    "train": "jobs.training",
    "load": "jobs.model",
    "untrained": "jobs.model",
    "Model": "jobs.model",
    "Rules": "scoring.rules",
    "ArrayPicture": "scoring.pictures",
    "Frame": "types",
    "FrameResult": "types",
    "Event": "types",
    "OddwatchError": "errors",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
