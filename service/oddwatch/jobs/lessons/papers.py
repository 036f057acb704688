"""What the service and its training process hand each other, as files in the job's folder."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel

from oddwatch.scoring.rules import NO_RULES, Rules
from oddwatch.video.limits import Limits

LESSON, HEADWAY, OUTCOME = "lesson.json", "headway.json", "outcome.json"
CANDIDATE = "candidate.oddwatch"
GIVE_WAY = "give-way"
"""This file is there while the cameras need the machine."""


class Piece(BaseModel, frozen=True):
    """Part of a video file. With no end, all the rest of it."""

    path: Path
    name: str
    start_s: float = 0.0
    end_s: float | None = None

    @property
    def duration_s(self) -> float:
        assert self.end_s is not None
        return self.end_s - self.start_s


class Confirmed(BaseModel, frozen=True):
    """The clip of an event that was called real, and its extent in fractions of the picture."""

    piece: Piece
    box: tuple[float, float, float, float]


class Trial(BaseModel, frozen=True):
    """What a new bundle is tried on, beside the one in use. With none in use, beside scoring with no model."""

    incumbent: Path | None = None
    normal: list[Piece] = []
    confirmed: list[Confirmed] = []
    rules: Rules = NO_RULES


class Lesson(BaseModel, frozen=True):
    footage: list[Piece]
    preset: str | None
    weights: Path | None
    device: str
    fps: float | None = None
    limits: Limits | None = None
    trial: Trial | None = None


class Headway(BaseModel, frozen=True):
    stage: str = "Starting"
    progress: float | None = None
    waiting_for: str | None = None
    starved_s: float = 0.0
    """For how long in all it has had next to no processor time."""


class Outcome(BaseModel, frozen=True):
    """With no summary, there is no bundle, and the detail says why."""

    detail: str
    summary: dict[str, Any] | None = None
    passed: bool = False
    notes: list[str] = []
