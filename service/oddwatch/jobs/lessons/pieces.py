"""Parts of video files, as clips."""

from collections.abc import Iterator

from oddwatch.jobs.lessons.papers import Piece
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
