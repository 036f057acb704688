"""The actor that runs one training job on a node, in the same child process as on one machine."""

import tempfile
from pathlib import Path

from oddwatch.jobs.lessons import papers
from oddwatch.jobs.lessons.papers import Headway, Lesson, Outcome
from oddwatch.live.cluster.premises import Premises
from oddwatch.live.cluster.seats import Seat
from oddwatch.live.learning.pupil import Pupil


class Desk:
    def __init__(self, seat: Seat, release: str) -> None:
        self._premises = Premises(seat, release)
        self._pupil: Pupil | None = None

    def new_file(self, name: str) -> Path:
        path = Path(tempfile.mkdtemp(dir=self._premises.folder), name)
        path.touch()
        return path

    def append(self, path: Path, chunk: bytes) -> None:
        with path.open("ab") as file:
            file.write(chunk)

    def begin(self, lesson: Lesson) -> None:
        self._pupil = Pupil(
            lesson.model_copy(update={"device": self._premises.device}), self._premises.folder
        )

    def look(self, give_way: bool) -> tuple[Headway, Outcome | str | None]:
        """Once it is over, the second is its outcome, or the cause of its crash."""
        assert self._pupil
        if self._pupil.is_over():
            return self._pupil.headway(), self._pupil.outcome() or self._pupil.cause_of_crash()
        self._pupil.give_way(give_way)
        return self._pupil.headway(), None

    def bundle(self) -> bytes:
        return (self._premises.folder / papers.CANDIDATE).read_bytes()

    def close(self) -> None:
        if self._pupil:
            self._pupil.stop()
        self._premises.vacate()
