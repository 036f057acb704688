"""The values that pass between layers."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

Image = NDArray[np.uint8]
Floats = NDArray[np.floating]
Ints = NDArray[np.integer]
Arrays = dict[str, NDArray[Any]]
Box = tuple[int, int, int, int]
"""Left, top, right and bottom, in the source's upright pixels."""

GAP_S = 2.0
"""Nothing can be followed from one picture to the next across a longer pause."""

Progress = Callable[[str, int, int | None], None]
"""Told the stage, how much of it is done, and its total if that is known."""


def no_progress(stage: str, done: int, total: int | None) -> None:
    """The `Progress` of a caller that shows none."""


class Size(NamedTuple):
    width: int
    height: int


class Picture(Protocol):
    """One upright picture with square pixels, converted only when and as it is asked for.

    Callers don't write to the arrays, and may keep them.
    """

    @property
    def size(self) -> Size: ...

    def grey(self, size: Size) -> Image:
        """Full-range luma, height × width, scaled to `size`."""

    def bgr(self, size: Size) -> Image:
        """Colour, height × width × 3, scaled to `size`."""


@dataclass(frozen=True, slots=True)
class Frame:
    index: int
    time_s: float
    picture: Picture
    after_gap: bool = False
    """What came before does not lead up to this frame, as after a reconnect or damaged data."""


@dataclass(frozen=True, slots=True)
class Region:
    box: Box
    score: float
    reason: str
    detail: str

    def to_json(self) -> dict[str, Any]:
        return {"box": list(self.box), "score": self.score, "reason": self.reason, "detail": self.detail}


EventState = Literal["started", "updated", "ended"]


@dataclass(frozen=True, slots=True)
class Event:
    """An incident as it stood at one of its changes. The box, reason and detail are those of its peak."""

    id: int
    seq: int
    state: EventState
    start_s: float
    end_s: float | None
    peak_score: float
    box: Box
    reason: str
    detail: str
    extent: Box = (0, 0, 0, 0)
    """The box around everywhere that the incident has been."""
    kind: str = "anomaly"
    clip: str | None = None

    def to_json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "seq": self.seq,
            "kind": self.kind,
            "state": self.state,
            "start_s": round(self.start_s, 3),
            "end_s": None if self.end_s is None else round(self.end_s, 3),
            "peak_score": self.peak_score,
            "box": list(self.box),
            "reason": self.reason,
            "detail": self.detail,
        } | ({} if self.clip is None else {"clip": self.clip})


@dataclass(frozen=True, slots=True)
class FrameResult:
    frame: int
    time_s: float
    score: float
    """Between 0 and 1, and 0.5 at the alert threshold."""
    alert: bool
    regions: tuple[Region, ...] = ()
    events: tuple[Event, ...] = ()
    """The events that started, changed or ended at this frame."""
    cues: Mapping[str, float] = field(default_factory=dict)
    """Each cue's part in the evidence behind the score."""
    clip: str | None = None
    trained: bool = True

    def to_json(self) -> dict[str, Any]:
        return (
            {
                "frame": self.frame,
                "time_s": round(self.time_s, 3),
                "score": self.score,
                "alert": self.alert,
                "regions": [region.to_json() for region in self.regions],
            }
            | ({} if self.clip is None else {"clip": self.clip})
            | ({} if self.trained else {"model": None})
        )
