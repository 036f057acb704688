"""Whether a new bundle may replace the one in use."""

from collections.abc import Iterator

import numpy as np

from oddwatch.jobs.lessons.papers import Confirmed, Piece, Trial
from oddwatch.jobs.lessons.pieces import PieceClip
from oddwatch.jobs.model import Model
from oddwatch.scoring import boxes as geometry
from oddwatch.scoring.fusion import SAME_THING
from oddwatch.types import Floats, Frame, Progress

STAGE = "Trying the new model"


def judge(new: Model, old: Model, trial: Trial, progress: Progress) -> tuple[bool, str]:
    """Whether it passes, and why. A confirmed event that the old one misses too is not held against it."""
    # Scoring with no model is quiet because it sees little, so a first bundle need not match it.
    normal = trial.normal if trial.incumbent else []
    done, total = 0, len(trial.confirmed) + len(normal)

    def extents(model: Model, piece: Piece) -> Floats:
        size = [1, 1]

        def frames() -> Iterator[Frame]:
            for frame in PieceClip(piece).frames():
                size[:] = frame.picture.size
                progress(STAGE, done, total)
                yield frame

        events = model.score(frames(), rules=trial.rules).events
        return np.reshape([event.extent for event in events], (-1, 4)) / (size * 2)

    def catches(model: Model, event: Confirmed) -> bool:
        return bool(
            (geometry.overlap(extents(model, event.piece), np.array([event.box])) >= SAME_THING).any()
        )

    caught = 0
    for event in trial.confirmed:
        if catches(new, event):
            caught += 1
        elif catches(old, event):
            return False, f"it misses {event.piece.name}, which was called real"
        done += 1
    ours = theirs = 0
    for piece in normal:
        ours, theirs, done = ours + len(extents(new, piece)), theirs + len(extents(old, piece)), done + 1

    found = [f"it catches {caught} of {len(trial.confirmed)} confirmed events"] if trial.confirmed else []
    if normal:
        normal_s = sum(piece.duration_s for piece in normal)
        found.append(
            f"false alerts in {normal_s:.0f} s of normal footage: {ours}, where the old one has {theirs}"
        )
    return ours <= theirs, "; ".join(found) or "there was no model to compare it with"
