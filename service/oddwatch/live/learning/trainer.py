"""Runs the stored jobs, oldest first, as many at once as there is room for."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import Protocol

from oddwatch.errors import OddwatchError
from oddwatch.jobs.lessons import papers
from oddwatch.jobs.lessons.papers import Headway, Lesson, Outcome
from oddwatch.live.learning.pupil import Pupil
from oddwatch.store.jobs import Job, JobState, JobStore

log = logging.getLogger(__name__)

MAX_CRASHES = 3
RETRY_S = 60.0
"""Times the crashes so far. Whatever took the memory may have given it back by then."""


class Training(Protocol):
    """A job under way, here or on another machine. Its bundle is in the job's folder once it is over."""

    def headway(self) -> Headway: ...
    def give_way(self, wanted: bool) -> None: ...
    def is_over(self) -> bool: ...
    def outcome(self) -> Outcome | None: ...
    def cause_of_crash(self) -> str: ...
    def stop(self) -> None: ...


class School(Protocol):
    """Where jobs run."""

    def places(self) -> int: ...
    def enrol(self, lesson: Lesson, folder: Path) -> Training: ...


class HomeSchool:
    """One job at a time, on this machine."""

    def places(self) -> int:
        return 1

    def enrol(self, lesson: Lesson, folder: Path) -> Training:
        return Pupil(lesson, folder)


class Trainer:
    """Not thread-safe, but for `headway`.

    `prepare` gives a job's lesson as it starts. `deliver` takes a bundle that passed, and says where it went.
    """

    def __init__(
        self,
        jobs: JobStore,
        prepare: Callable[[Job], Lesson],
        deliver: Callable[[Job, Path, Outcome], str],
        clock: Callable[[], float],
        school: School | None = None,
    ) -> None:
        self.under_way: dict[int, tuple[Job, Training]] = {}
        self._school = school or HomeSchool()
        self._jobs, self._prepare, self._deliver, self._clock = jobs, prepare, deliver, clock
        self._retry_at: dict[int, float] = {}
        self._headway: dict[int, Headway] = {}

    def headway(self, job: Job) -> Headway | None:
        return self._headway.get(job.id) if job.state == "running" else None

    def step(self, *, cameras_are_behind: bool) -> None:
        for job, pupil in list(self.under_way.values()):
            if pupil.is_over():
                self._conclude(job, pupil)
            else:
                pupil.give_way(cameras_are_behind)
                self._headway[job.id] = pupil.headway()
        if len(self.under_way) < self._school.places():
            waiting = (job for job in self._jobs.unended() if job.id not in self.under_way)
            due = (job for job in waiting if self._retry_at.get(job.id, 0) <= self._clock())
            if next_job := next(due, None):
                self._start(next_job)

    def cancel(self, job: Job, detail: str | None = None) -> None:
        self._stop(job)
        self._end(job, "cancelled", detail)

    def stop(self) -> None:
        """The jobs stay stored, and start again at the next step."""
        for job, _ in list(self.under_way.values()):
            self._stop(job)

    def _stop(self, job: Job) -> None:
        if job.id in self.under_way:
            self.under_way[job.id][1].stop()
            del self.under_way[job.id]
        self._headway.pop(job.id, None)

    def _start(self, job: Job) -> None:
        self._jobs.change(job, state="running")
        try:
            self.under_way[job.id] = job, self._school.enrol(self._prepare(job), self._jobs.folder(job))
        except OddwatchError as error:
            self._end(job, "failed", str(error))
        except OSError as error:
            self._crashed(job, f"it could not start: {error.strerror}")

    def _conclude(self, job: Job, pupil: Training) -> None:
        outcome = pupil.outcome()
        crash = "" if outcome else pupil.cause_of_crash()
        self._stop(job)
        if outcome is None:
            return self._crashed(job, crash)
        self._jobs.change(job, notes=outcome.notes)
        if not outcome.passed:
            return self._end(job, "rejected" if outcome.summary else "failed", outcome.detail)
        try:
            detail = self._deliver(job, self._jobs.folder(job) / papers.CANDIDATE, outcome)
        except (OddwatchError, OSError) as error:
            return self._end(job, "failed", str(error))
        return self._end(job, "done", detail)

    def _crashed(self, job: Job, cause: str) -> None:
        crashes = job.attempts + 1
        self._retry_at[job.id] = self._clock() + RETRY_S * crashes
        detail = f"training crashed ({cause})"
        self._jobs.change(job, state="queued", attempts=crashes, detail=f"{detail}; it will be tried again")
        if crashes < MAX_CRASHES:
            log.warning("job %d: %s; it will be tried again", job.id, detail, extra={"camera": job.camera})
        else:
            self._end(job, "failed", f"{detail}, {crashes} times in all")

    def _end(self, job: Job, state: JobState, detail: str | None) -> None:
        self._jobs.end(job, state, detail, self._clock())
        self._retry_at.pop(job.id, None)
        level = logging.WARNING if state == "failed" else logging.INFO
        log.log(level, "job %d: %s: %s", job.id, state, detail or "as asked", extra={"camera": job.camera})
