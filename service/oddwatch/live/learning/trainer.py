"""Runs the stored jobs, oldest first and one at a time."""

import logging
from collections.abc import Callable
from pathlib import Path

from oddwatch.errors import OddwatchError
from oddwatch.jobs.lessons import papers
from oddwatch.jobs.lessons.papers import Headway, Lesson, Outcome
from oddwatch.live.learning.pupil import Pupil
from oddwatch.store.jobs import Job, JobState, JobStore

log = logging.getLogger(__name__)

MAX_CRASHES = 3
RETRY_S = 60.0
"""Times the crashes so far. Whatever took the memory may have given it back by then."""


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
    ) -> None:
        self.running: tuple[Job, Pupil] | None = None
        self._jobs, self._prepare, self._deliver, self._clock = jobs, prepare, deliver, clock
        self._retry_at: dict[int, float] = {}
        self._headway: dict[int, Headway] = {}

    def headway(self, job: Job) -> Headway | None:
        return self._headway.get(job.id) if job.state == "running" else None

    def step(self, *, cameras_are_behind: bool) -> None:
        if self.running:
            job, pupil = self.running
            if not pupil.is_over():
                pupil.give_way(cameras_are_behind)
                self._headway = {job.id: pupil.headway()}
                return
            self._conclude(job, pupil)
        due = (job for job in self._jobs.unended() if self._retry_at.get(job.id, 0) <= self._clock())
        if next_job := next(due, None):
            self._start(next_job)

    def cancel(self, job: Job, detail: str | None = None) -> None:
        if self.running and self.running[0].id == job.id:
            self.stop()
        self._end(job, "cancelled", detail)

    def stop(self) -> None:
        """The job stays stored, and starts again at the next step."""
        if self.running:
            self.running[1].stop()
        self.running = None

    def _start(self, job: Job) -> None:
        self._jobs.change(job, state="running")
        try:
            self.running = job, Pupil(self._prepare(job), self._jobs.folder(job))
        except OddwatchError as error:
            self._end(job, "failed", str(error))
        except OSError as error:
            self._crashed(job, f"it could not start: {error.strerror}")

    def _conclude(self, job: Job, pupil: Pupil) -> None:
        outcome = pupil.outcome()
        crash = "" if outcome else pupil.cause_of_crash()
        self.stop()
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
