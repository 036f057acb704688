"""Parts of video files, as clips."""

from collections.abc import Callable, Iterator

from oddwatch.errors import SourceError
from oddwatch.jobs.lessons.papers import Lesson, Piece
from oddwatch.types import Frame
from oddwatch.video.sources import Limits, open_source


class PieceClip:
    live = False

    def __init__(self, piece: Piece, fps: float | None = None, limits: Limits | None = None) -> None:
        self._piece = piece
        (self._whole,) = open_source(piece.path, fps=fps, limits=limits, display_name=piece.name)
        self.name, self.notes = piece.name, self._whole.notes
        self.expected_frames = self._whole.expected_frames

    def frames(self) -> Iterator[Frame]:
        for frame in self._whole.frames():
            if self._piece.end_s is not None and frame.time_s > self._piece.end_s:
                return
            if frame.time_s >= self._piece.start_s:
                yield frame


def without_lost_clips(lesson: Lesson, note: Callable[[str], None]) -> Lesson:
    """One stored clip that is deleted or damaged must not stop a camera from learning for a week."""
    if (trial := lesson.trial) is None:
        return lesson

    def opens(piece: Piece) -> bool:
        try:
            PieceClip(piece)
        except SourceError as error:
            note(f"left out {error}")
            return False
        return True

    confirmed = [event for event in trial.confirmed if opens(event.piece)]
    trial = trial.model_copy(update={"normal": list(filter(opens, trial.normal)), "confirmed": confirmed})
    return lesson.model_copy(update={"footage": list(filter(opens, lesson.footage)), "trial": trial})
