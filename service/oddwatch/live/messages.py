"""All that a camera worker tells the rest of the service. Each can be pickled; none holds a frame."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from oddwatch.store.events import EventReport
from oddwatch.store.samples import SampleClip

CameraState = Literal["connecting", "watching", "overloaded", "tampered", "offline", "failed", "paused"]


@dataclass(frozen=True, slots=True)
class Scored:
    camera: str
    at: float
    score: float
    lag_s: float
    text: str
    """The frame's result as JSON, made once for every subscriber."""


@dataclass(frozen=True, slots=True)
class EventChanged:
    report: EventReport
    snapshot: bytes | None = None


@dataclass(frozen=True, slots=True)
class ClipMade:
    key: str
    clip: bytes


@dataclass(frozen=True, slots=True)
class SampleMade:
    clip: SampleClip
    content: bytes


@dataclass(frozen=True, slots=True)
class ViewHeld:
    """A camera's usual view, for its next worker to go on from."""

    camera: str
    view: bytes
    stream: str
    tampered: bool


@dataclass(frozen=True, slots=True)
class CameraStatus:
    """Sent each second, and as the state changes. Counts run from the worker's start."""

    camera: str
    state: CameraState
    cause: str | None = None
    model: str | None = None
    model_version: str | None = None
    size: tuple[int, int] | None = None
    alert: bool = False
    scene_changed: bool = False
    fps: float = 0.0
    lag_s: float = 0.0
    frames_scored: int = 0
    frames_dropped: int = 0
    reconnects: int = 0
    detector_slowdown: int = 1
    stage_s: Mapping[str, float] = field(default_factory=dict)
    node: str | None = None
    """The machine of a cluster that scores it."""


Message = Scored | EventChanged | ClipMade | SampleMade | ViewHeld | CameraStatus
Outlet = Callable[[Message], None]
"""Called from any thread, and never blocks."""
