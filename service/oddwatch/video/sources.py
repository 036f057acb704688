"""Whatever a user names as a source, as clips of frames."""

import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import Protocol

from oddwatch.errors import SourceError
from oddwatch.types import Frame
from oddwatch.video.files import VideoFile
from oddwatch.video.folders import PICTURE_SUFFIXES, VIDEO_SUFFIXES, FrameFolder, entries, files_among
from oddwatch.video.limits import Limits
from oddwatch.video.streams import StreamClip
from oddwatch.video.urls import looks_like_url, redact

__all__ = ["Clip", "Limits", "open_source"]

# Labelled sets keep each clip's masks beside it, in a folder of pictures such as Test001_gt.
_MASKS_SUFFIX = "_gt"


class Clip(Protocol):
    """One unbroken piece of video. It keeps nothing open, and `frames` may be called again and again."""

    name: str
    live: bool
    """A camera: its frames never end, and are never the same twice."""
    expected_frames: int | None
    """For progress bars only."""
    notes: list[str]
    """One-line things to tell the user. Complete once `frames` is exhausted."""

    def frames(self) -> Iterator[Frame]: ...


def open_source(
    source: str | Path,
    *,
    fps: float | None = None,
    fallback_fps: float | None = None,
    limits: Limits | None = None,
    display_name: str | None = None,
) -> list[Clip]:
    """The clips of a video file, a camera URL, or a folder of videos, of frames or of folders of frames.

    A source with no rate of its own takes `fps`, the user's choice, else `fallback_fps`, a model's training
    rate, else 25. `display_name` stands for a file's path in its name and in all messages, as for an upload.
    """
    limits = limits or Limits()
    if isinstance(source, str) and looks_like_url(source):
        return [StreamClip(source, limits)]
    path = Path(os.path.expanduser(source))  # noqa: PTH111 - pathlib's raises for a file named ~draft.mp4.
    label = " ".join((display_name or str(path)).splitlines())
    if not source or not os.path.exists(path):  # noqa: PTH110 - pathlib's raises for a name that is too long.
        raise SourceError(f"{display_name or redact(str(source))}: no such file or folder")
    if path.is_dir():
        return _folder_clips(path, fps, fallback_fps, limits)
    if not path.is_file():
        raise SourceError(f"{label}: a device or pipe, not a file; watch a webcam with `oddwatch serve`")
    name = PurePath(label).stem
    return [VideoFile(path, name=name, label=label, fps=fps, fallback_fps=fallback_fps, limits=limits)]


def _folder_clips(folder: Path, fps: float | None, fallback_fps: float | None, limits: Limits) -> list[Clip]:
    """Videos come before pictures, which beside them are thumbnails."""
    paths = entries(folder)
    if videos := files_among(paths, VIDEO_SUFFIXES):
        stems = Counter(path.stem for path in videos)
        return [
            VideoFile(
                path,
                name=path.stem if stems[path.stem] == 1 else path.name,
                label=str(path),
                fps=fps,
                fallback_fps=fallback_fps,
                limits=limits,
            )
            for path in videos
        ]

    inner = [path for path in paths if path.is_dir() and not path.name.endswith(_MASKS_SUFFIX)]
    pictures = {path: files_among(entries(path), PICTURE_SUFFIXES) for path in inner}
    own = files_among(paths, PICTURE_SUFFIXES)
    # A cover picture does not hide the folders of frames, nor a folder of thumbnails the frames.
    if len(own) >= max(map(len, pictures.values()), default=0):
        pictures = {folder: own}
    clips: list[Clip] = [
        FrameFolder(path, frames, fps=fps, fallback_fps=fallback_fps, limits=limits)
        for path, frames in pictures.items()
        if frames
    ]
    if not clips:
        advice = f"; name one of its folders, such as {inner[0]}" if inner else ""
        raise SourceError(f"{folder}: no videos or frames in this folder{advice}")
    return clips
