"""Training jobs on a cluster's nodes. A job's files are copied there, and its bundle back."""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

import ray
from pydantic import BaseModel
from ray.exceptions import RayError

from oddwatch.jobs.lessons import papers
from oddwatch.jobs.lessons.papers import Headway, Lesson, Outcome
from oddwatch.live.cluster.crew import ClusterCrew
from oddwatch.live.cluster.desk import Desk
from oddwatch.live.cluster.link import SLOW_CALL_S
from oddwatch.live.cluster.placement import training_seat
from oddwatch.live.cluster.premises import RELEASE
from oddwatch.live.cluster.seats import Seat, cause_of, start_actor
from oddwatch.store.folder import write_whole

log = logging.getLogger(__name__)

CHUNK_BYTES = 8_000_000
LOOK_EVERY_S = 0.5
TIDY_S = 5.0


class ClusterSchool:
    """One job at a time on each node."""

    def __init__(self, crew: ClusterCrew) -> None:
        self._crew = crew
        self._loads: dict[Seat, float] = {}
        self._pupils: list[FarPupil] = []

    def places(self) -> int:
        self._loads = self._crew.loads()
        return len({seat.node_id for seat in self._loads})

    def enrol(self, lesson: Lesson, folder: Path) -> "FarPupil":
        """In one of the places last counted."""
        self._pupils = [pupil for pupil in self._pupils if not pupil.stopping.is_set()]
        seat = training_seat(self._loads, (pupil.seat for pupil in self._pupils))
        log.info('a training job goes to node "%s"', seat.node)
        self._pupils.append(
            FarPupil(lesson, folder, seat, partial(self._crew.roster.is_pressed, seat.node_id))
        )
        return self._pupils[-1]


class FarPupil:
    """A thread does the talking, so that no method waits for the node."""

    def __init__(self, lesson: Lesson, folder: Path, seat: Seat, node_is_pressed: Callable[[], bool]) -> None:
        self.seat, self.stopping = seat, threading.Event()
        self._folder, self._node_is_pressed = folder, node_is_pressed
        self._headway = Headway(stage=f'Sending the footage to node "{seat.node}"')
        self._result: Outcome | str | None = None
        self._desk = start_actor(Desk, seat, RELEASE)
        threading.Thread(target=self._run, args=[lesson], name=f"job on {seat.node}", daemon=True).start()

    def headway(self) -> Headway:
        return self._headway

    def give_way(self, wanted: bool) -> None:
        """It gives way to the cameras of its own node instead."""

    def is_over(self) -> bool:
        return self._result is not None

    def outcome(self) -> Outcome | None:
        return self._result if isinstance(self._result, Outcome) else None

    def cause_of_crash(self) -> str:
        return f'on node "{self.seat.node}": {self._result}'

    def stop(self) -> None:
        self.stopping.set()

    def _run(self, lesson: Lesson) -> None:
        try:
            self._result = self._follow(lesson)
        except Exception as error:
            self._result = cause_of(error)
        with suppress(RayError):
            ray.get(self._desk.close.remote(), timeout=TIDY_S)
        ray.kill(self._desk)

    def _follow(self, lesson: Lesson) -> Outcome | str | None:
        lesson = with_paths(lesson, cache(self._copy))
        if not self.stopping.is_set():
            self._ask("begin", lesson)
        while not self.stopping.wait(LOOK_EVERY_S):
            self._headway, result = self._ask("look", self._node_is_pressed())
            if isinstance(result, Outcome) and result.passed:
                write_whole(self._folder / papers.CANDIDATE, self._ask("bundle"))
            if result is not None:
                return result
        return None

    def _copy(self, path: Path) -> Path:
        """A file that is gone keeps its path, so that training tells of it as it does on one machine."""
        try:
            file = path.open("rb")
        except OSError:
            return path
        with file:
            there = self._ask("new_file", path.name)
            while not self.stopping.is_set() and (chunk := file.read(CHUNK_BYTES)):
                self._ask("append", there, chunk)
        return there

    def _ask(self, method: str, *arguments: object) -> Any:
        return ray.get(getattr(self._desk, method).remote(*arguments), timeout=SLOW_CALL_S)


def with_paths(value: Any, moved: Callable[[Path], Path]) -> Any:
    """A lesson, or a part of one, with each of its paths changed."""
    if isinstance(value, BaseModel):
        return value.model_copy(update={name: with_paths(part, moved) for name, part in value})
    if isinstance(value, list):
        return [with_paths(part, moved) for part in value]
    return moved(value) if isinstance(value, Path) else value
