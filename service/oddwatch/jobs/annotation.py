"""Video with each frame's boxes, reasons and score drawn on it."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

import cv2
import numpy as np

from oddwatch.jobs.outputs import check_writable
from oddwatch.scoring.events import ALERT_SCORE
from oddwatch.types import Frame, FrameResult, Image, Picture, Region, Size
from oddwatch.video.sources import Clip
from oddwatch.video.writing import VideoWriter

_SIDES = (720, 1280)  # The longer side: enough to read the text, and no more than is quick to encode.
_NOMINAL_FPS = 25  # Each frame is written with its own time; this only parts one clip from the next.
_BAR_HEIGHT = 32
_RED, _AMBER, _GREEN = (61, 69, 214), (30, 150, 225), (120, 176, 72)
_WHITE, _GREY, _DARK = (255, 255, 255), (84, 76, 70), (40, 34, 30)
_FONT, _FONT_SCALE = cv2.FONT_HERSHEY_SIMPLEX, 0.5


def annotated(
    clips: Sequence[Clip], stream: Callable[[Sequence[Clip]], Iterable[FrameResult]], path: Path
) -> Generator[FrameResult, None, None]:
    """Pass on what `stream` makes of the clips, writing one video meanwhile. Each clip is read once."""
    check_writable(path)
    unscored: deque[Frame] = deque()  # As long as the scorer reads ahead, and no longer.
    writer, offset_s, end_s, clip = None, 0.0, 0.0, None
    with ExitStack() as stack:
        for result in stream([_Tapped(clip, unscored.append) for clip in clips]):
            picture = unscored.popleft().picture
            if writer is None:
                size = fitted(picture.size, min(max(*picture.size, _SIDES[0]), _SIDES[1]))
                writer = stack.enter_context(
                    VideoWriter(path, Size(size.width, size.height + _BAR_HEIGHT), _NOMINAL_FPS)
                )
            elif result.clip != clip:
                offset_s = end_s + 1 / _NOMINAL_FPS
            clip, end_s = result.clip, offset_s + result.time_s
            image = with_regions(picture, result.regions, size)
            writer.write(np.vstack([image, _score_bar(result, size.width)]), end_s)
            yield result


def with_regions(picture: Picture, regions: Sequence[Region], size: Size) -> Image:
    """The picture at `size`, with a named box around each region."""
    image = picture.bgr(size).copy()
    scale = np.tile(np.divide(size, picture.size), 2)
    for region in sorted(regions, key=lambda region: region.score):
        colour = _RED if region.score >= ALERT_SCORE else _AMBER
        left, top, right, bottom = np.multiply(region.box, scale).round().astype(int).tolist()
        cv2.rectangle(image, (left, top), (right, bottom), colour, 2)
        text = f"{region.reason} {region.score:.2f}"
        (width, height), _ = cv2.getTextSize(text, _FONT, _FONT_SCALE, 1)
        left, top = max(min(left - 1, size.width - width - 8), 0), max(top, height + 10)
        cv2.rectangle(image, (left, top - height - 10), (left + width + 8, top), colour, cv2.FILLED)
        _write(image, text, left + 4, top - 6)
    return image


def _score_bar(result: FrameResult, width: int) -> Image:
    bar = np.full((_BAR_HEIGHT, width, 3), _DARK, np.uint8)
    left, length = 10, 120
    bar[11:21, left : left + length] = _GREY
    bar[11:21, left : left + round(length * result.score)] = _RED if result.alert else _GREEN
    bar[7:25, left + round(length * ALERT_SCORE)] = _WHITE
    text = f"{result.score:.2f}   {result.time_s:.1f} s"
    if result.alert and result.regions:
        text += f"   {max(result.regions, key=lambda region: region.score).detail}"
    _write(bar, text, left + length + 10, 21)
    return bar


def _write(image: Image, text: str, left: int, baseline: int) -> None:
    cv2.putText(image, text, (left, baseline), _FONT, _FONT_SCALE, _WHITE, 1, cv2.LINE_AA)


def fitted(size: Size, longer_side: int) -> Size:
    """H.264 needs even sides."""
    return Size(*(2 * max(round(side * longer_side / max(size) / 2), 1) for side in size))


class _Tapped:
    """A clip that shows each frame to a listener on its way to the scorer."""

    def __init__(self, clip: Clip, listener: Callable[[Frame], None]) -> None:
        self.name, self.live, self.expected_frames = clip.name, clip.live, clip.expected_frames
        self.notes: list[str] = []
        self._clip = clip
        self._listener = listener

    def frames(self) -> Iterator[Frame]:
        for frame in self._clip.frames():
            self._listener(frame)
            yield frame
        self.notes = self._clip.notes
