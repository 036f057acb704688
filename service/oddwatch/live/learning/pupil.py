"""One training process, which gets only the time that the cameras leave."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from oddwatch.jobs.lessons import papers
from oddwatch.jobs.lessons.papers import Headway, Lesson, Outcome
from oddwatch.store.folder import write_whole

LOWEST_PRIORITY = 19
STALLED_S = 3600.0
"""A process that has reported nothing for this long hangs, and holds up every job behind it."""


class Pupil:
    def __init__(self, lesson: Lesson, folder: Path) -> None:
        self._folder, self._errors = folder, folder / "errors.log"
        (folder / papers.OUTCOME).unlink(missing_ok=True)
        write_whole(folder / papers.HEADWAY, Headway().model_dump_json().encode())
        write_whole(folder / papers.LESSON, lesson.model_dump_json().encode())
        # The lesson holds all that it needs, and our variables hold passwords.
        variables = {
            name: text for name, text in os.environ.items() if not name.upper().startswith("ODDWATCH_")
        }
        with self._errors.open("wb") as errors:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", "oddwatch.jobs.lessons", folder],
                # Idle threads of a pool spin, which costs most on a busy machine.
                env=variables | {"TMPDIR": str(folder), "OMP_NUM_THREADS": "1"},
                stdin=subprocess.PIPE,
                stdout=errors,
                stderr=errors,
                process_group=0,  # Ctrl-C is for the service, and must not pass for a crash.
            )
        with suppress(OSError):  # It may be gone already, and only Linux has /proc.
            os.setpriority(os.PRIO_PROCESS, self.process.pid, LOWEST_PRIORITY)
            Path(f"/proc/{self.process.pid}/oom_score_adj").write_text("1000")

    def headway(self) -> Headway:
        return Headway.model_validate_json((self._folder / papers.HEADWAY).read_bytes())

    def give_way(self, wanted: bool) -> None:
        flag = self._folder / papers.GIVE_WAY
        with suppress(OSError):  # A full disk is the job's to report.
            flag.touch() if wanted else flag.unlink(missing_ok=True)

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

    def _has_stalled(self) -> bool:
        return time.time() - (self._folder / papers.HEADWAY).stat().st_mtime > STALLED_S
