"""A folder of pictures as a clip, and what a folder holds."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import cast

import cv2
import numpy as np

from oddwatch.errors import SourceError
from oddwatch.scoring.pictures import ArrayPicture
from oddwatch.types import Frame, Image
from oddwatch.video.limits import Limits
from oddwatch.video.timeline import assumed_rate

PICTURE_SUFFIXES = re.compile(r"\.(jpe?g|png|tiff?|bmp|webp|p[gp]m)", re.IGNORECASE)
VIDEO_SUFFIXES = re.compile(
    r"\.(mp4|m4v|mov|3gp|3g2|mkv|webm|avi|m?2?ts|mpe?g|vob|flv|wmv|asf|og[gv]|mxf|nut|ivf|dv|rm|y4m"
    r"|[h]?26[456]|hevc|mjpe?g|dav|ifv)",
    re.IGNORECASE,
)
# What operating systems and network drives leave behind: ._1.jpg, __MACOSX, @eaDir, $RECYCLE.BIN.
_LITTER_PREFIXES = (".", "__MACOSX", "@eaDir", "$RECYCLE")


def entries(folder: Path) -> list[Path]:
    """What the folder holds, without litter, in the order that a person counts: 2 before 10."""
    try:
        paths = [path for path in folder.iterdir() if not path.name.startswith(_LITTER_PREFIXES)]
    except OSError as error:
        raise SourceError(f"{folder}: it can't be read ({error.strerror})") from None
    return sorted(paths, key=lambda path: (_counting_order(path.stem), path.name))


def files_among(paths: Sequence[Path], suffixes: re.Pattern[str]) -> list[Path]:
    return [path for path in paths if suffixes.fullmatch(path.suffix) and path.is_file()]


def _counting_order(name: str) -> list[str | int]:
    return [
        int(part) if place % 2 else part for place, part in enumerate(re.split(r"(\d+)", name.casefold()))
    ]


class FrameFolder:
    live = False

    def __init__(
        self,
        folder: Path,
        paths: Sequence[Path],
        *,
        fps: float | None,
        fallback_fps: float | None,
        limits: Limits,
    ) -> None:
        self.name = folder.resolve().name
        self.expected_frames: int | None = len(paths)
        self._label, self._paths, self._limits = str(folder), paths, limits
        self._rate_hz, note = assumed_rate(self._label, fps, fallback_fps)
        self.notes = [note]
        limits.check_position(self._label, len(paths) - 1, (len(paths) - 1) / self._rate_hz)

    def frames(self) -> Iterator[Frame]:
        """An unreadable file keeps its index and its time, so that labels still fit the frames after it."""
        unreadable = []
        size = None
        for index, path in enumerate(self._paths):
            image = _read(path)
            if image is None:
                unreadable.append(path.name)
                continue
            picture = ArrayPicture(image)
            self._limits.check_size(self._label, picture.size)
            yield Frame(index, index / self._rate_hz, picture, after_gap=size not in (None, picture.size))
            size = picture.size
        if size is None:
            raise SourceError(f"{self._label}: none of its pictures can be decoded")
        if unreadable:
            self.notes[1:] = [
                f"{self._label}: part of it is unreadable and was skipped; "
                f"{len(unreadable)} of its pictures, starting with {unreadable[0]}"
            ]


def _read(path: Path) -> Image | None:
    """Upright, with 8 bits a sample and no alpha, whatever the file has."""
    try:
        return cast(Image | None, cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_ANYCOLOR))
    except (OSError, cv2.error):
        return None
