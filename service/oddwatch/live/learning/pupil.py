"""One training process, which gets the time that the cameras leave, and a little even if they leave none."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import psutil  # type: ignore[import-untyped,unused-ignore]

from oddwatch.jobs.lessons import papers
from oddwatch.jobs.lessons.papers import Headway, Lesson, Outcome
from oddwatch.store.folder import write_whole

LOWEST_PRIORITY = 19
INSISTENT_NICENESS = 5
"""Over the service's own. A third of the time that a busy thread gets, where the lowest priority gets a 70th."""
STARVED_SHARE = 0.05
"""Of one core. Giving way to the cameras leaves it twice that."""
WEIGH_EVERY_S = 60.0
STALLED_S = 3600.0
"""A process that has reported nothing for this long hangs, and holds up every job behind it."""


class Pupil:
    def __init__(self, lesson: Lesson, folder: Path, clock: Callable[[], float] = time.monotonic) -> None:
        self._folder, self._errors, self._clock = folder, folder / "errors.log", clock
        self._insists = False
        self._waiting_for: str | None = None
        self._starved_s = 0.0
        (folder / papers.OUTCOME).unlink(missing_ok=True)
        write_whole(folder / papers.LESSON, lesson.model_dump_json().encode())
        self._start(LOWEST_PRIORITY)

    def headway(self) -> Headway:
        reported = Headway.model_validate_json((self._folder / papers.HEADWAY).read_bytes())
        return reported.model_copy(update={"waiting_for": self._waiting_for, "starved_s": self._starved_s})

    def give_way(self, wanted: bool) -> None:
        """Call it often, with whether a camera is behind. It also sees to it that training does not starve."""
        flag = self._folder / papers.GIVE_WAY
        with suppress(OSError, psutil.Error):  # A full disk, or its death, is the job's to report.
            flag.touch() if wanted else flag.unlink(missing_ok=True)
            if (elapsed_s := self._clock() - self._weighed_s) >= WEIGH_EVERY_S:
                self._weigh(elapsed_s)

    def is_over(self) -> bool:
        return self.process.poll() is not None or self._has_stalled()

    def outcome(self) -> Outcome | None:
        """None if it crashed."""
        path = self._folder / papers.OUTCOME
        return Outcome.model_validate_json(path.read_bytes()) if path.exists() else None

    def cause_of_crash(self) -> str:
        code = self.process.poll()
        if code is None:
            return "it made no headway for an hour"
        if code < 0:
            hint = "; the machine may be short of memory" if -code == signal.SIGKILL else ""
            return f"it was ended by signal {-code}{hint}"
        return (
            self._errors.read_text(errors="replace").strip().rpartition("\n")[2][:300] or f"exit code {code}"
        )

    def stop(self) -> None:
        """Hardly waits, since a process of low priority may be slow even to die."""
        self.process.kill()
        assert self.process.stdin
        self.process.stdin.close()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(0.3)

    def _start(self, niceness: int) -> None:
        write_whole(self._folder / papers.HEADWAY, Headway().model_dump_json().encode())
        # The lesson holds all that it needs, and our variables hold passwords.
        variables = {
            name: text for name, text in os.environ.items() if not name.upper().startswith("ODDWATCH_")
        }
        with self._errors.open("wb") as errors:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", "oddwatch.jobs.lessons", self._folder],
                # Idle threads of a pool spin, which costs most on a busy machine.
                env=variables | {"TMPDIR": str(self._folder), "OMP_NUM_THREADS": "1"},
                stdin=subprocess.PIPE,
                stdout=errors,
                stderr=errors,
                process_group=0,  # Ctrl-C is for the service, and must not pass for a crash.
            )
        self._weighed_s, self._cpu_s = self._clock(), 0.0
        with suppress(OSError):  # It may be gone already, and only Linux has /proc.
            os.setpriority(os.PRIO_PROCESS, self.process.pid, niceness)
            Path(f"/proc/{self.process.pid}/oom_score_adj").write_text("1000")

    def _weigh(self, elapsed_s: float) -> None:
        times = psutil.Process(self.process.pid).cpu_times()
        share = (times.user + times.system - self._cpu_s) / elapsed_s
        self._weighed_s, self._cpu_s = self._clock(), times.user + times.system
        if share >= STARVED_SHARE:
            self._waiting_for = None
        elif self._insists:
            self._waiting_for = (
                f"processor time: the machine is so busy that training gets {share:.0%} of a core"
            )
            self._starved_s += elapsed_s
        else:  # Only root may raise a process's priority, so it starts again.
            self._insists = True
            self.stop()
            self._start(os.getpriority(os.PRIO_PROCESS, 0) + INSISTENT_NICENESS)

    def _has_stalled(self) -> bool:
        return time.time() - (self._folder / papers.HEADWAY).stat().st_mtime > STALLED_S
