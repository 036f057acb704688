"""Trains on the lesson in a folder, and leaves the bundle and the outcome there."""

import atexit
import os
import signal
import sys
import threading
import time
from pathlib import Path

from oddwatch.errors import OddwatchError
from oddwatch.jobs.lessons import papers
from oddwatch.jobs.lessons.papers import Headway, Lesson, Outcome
from oddwatch.store.folder import write_whole

REPORT_EVERY_S = 0.25
TURN_S = 0.25
GIVE_WAY_S = 2.0
"""The pause after each turn while a camera is behind. Priority alone is no help under a CPU quota."""


class Reporter:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._due_s = 0.0

    def __call__(self, stage: str, done: int, total: int | None) -> None:
        if time.monotonic() < self._due_s:
            return
        headway = Headway(stage=stage, progress=round(min(done / total, 1), 3) if total else None)
        write_whole(self._folder / papers.HEADWAY, headway.model_dump_json().encode())
        self._due_s = time.monotonic() + REPORT_EVERY_S


def study(lesson: Lesson, folder: Path) -> Outcome:
    from oddwatch.jobs.lessons.pieces import PieceClip, without_lost_clips
    from oddwatch.jobs.lessons.trial import judge
    from oddwatch.jobs.model import load, untrained
    from oddwatch.jobs.training import train

    notes: list[str] = []
    lesson = without_lost_clips(lesson, notes.append)
    progress, trial = Reporter(folder), lesson.trial
    try:
        model = train(
            [PieceClip(piece, lesson.fps, lesson.limits) for piece in lesson.footage],
            out=folder / papers.CANDIDATE,
            preset=lesson.preset,
            weights=lesson.weights,
            device=lesson.device,
            progress=progress,
            note=notes.append,
        )
        passed, detail = True, ""
        if trial:
            old = load(trial.incumbent, device=lesson.device) if trial.incumbent else untrained()
            passed, detail = judge(model, old, trial, progress)
    except OddwatchError as error:
        return Outcome(detail=str(error), notes=notes)
    return Outcome(detail=detail, summary=model.bundle.summary(), passed=passed, notes=notes)


def _die_with_the_service() -> None:
    """The service never writes to this pipe, and the system closes it however the service ends."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def _take_turns(flag: Path) -> None:
    """By a timer of CPU time, which also runs where nothing is reported, as while torch is imported."""
    signal.signal(signal.SIGVTALRM, lambda *_: time.sleep(GIVE_WAY_S) if flag.exists() else None)
    signal.setitimer(signal.ITIMER_VIRTUAL, TURN_S, TURN_S)
    atexit.register(signal.setitimer, signal.ITIMER_VIRTUAL, 0)


def main(folder: Path) -> None:
    threading.Thread(target=_die_with_the_service, daemon=True).start()
    _take_turns(folder / papers.GIVE_WAY)
    outcome = study(Lesson.model_validate_json((folder / papers.LESSON).read_bytes()), folder)
    write_whole(folder / papers.OUTCOME, outcome.model_dump_json().encode())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
