"""Labelled footage: scene folders, and the public sets as they are downloaded."""

import re
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
import scipy.io
from numpy.typing import NDArray

from oddwatch.errors import LabelsError
from oddwatch.jobs.evaluation.labels import Span, read_labels
from oddwatch.jobs.evaluation.regions import Track, tracks_of
from oddwatch.types import Floats
from oddwatch.video.sources import Clip, open_source

_UCSD_FPS = 30.0  # The set is bare frames. At this rate its pedestrians walk at 1.3 m/s.


@dataclass(frozen=True)
class LabelledClip:
    clip: Clip
    spans: Sequence[Span]
    tracks: Sequence[Track] | None = None
    """None where the clip has no masks."""

    def events(self, frames: NDArray[np.integer], times_s: Floats) -> NDArray[np.bool_]:
        """Events × frames: which of these frames each labelled event covers."""
        covered = np.zeros((len(self.spans), len(frames)), bool)
        for row, span in zip(covered, self.spans, strict=True):
            # People copy times from results, which give milliseconds.
            places = frames if span.unit == "frames" else times_s.round(3)
            row[:] = (span.first <= places) & (places <= span.last)
            if not row.any():
                raise LabelsError(
                    f"clip {self.clip.name!r}: the label from {span.first:g} to {span.last:g} {span.unit} "
                    f"holds no frame; the clip runs from {places[0]:g} to {places[-1]:g} {span.unit}"
                )
        return covered


@dataclass(frozen=True)
class Scene:
    """One camera's view, which one model serves."""

    name: str
    train: Sequence[Clip]
    test: Sequence[LabelledClip]


@dataclass(frozen=True)
class Dataset:
    name: str
    scenes: Sequence[Scene]


def read_dataset(
    folder: str | Path,
    *,
    only: str | None = None,
    fps: float | None = None,
    fallback_fps: float | None = None,
) -> Dataset:
    """Tell the layout by its folders. `only` picks one scene of a set that has several."""
    folder = Path(folder).expanduser()
    if not folder.is_dir():
        raise LabelsError(
            f"{folder}: no such folder; give a scene's folder, with train/, test/ and labels.csv"
        )
    name = folder.resolve().name

    def clips(path: Path | None, rate: float | None = fallback_fps) -> list[Clip]:
        return open_source(path, fps=fps, fallback_fps=rate) if path else []

    if (folder / "testing" / "test_frame_mask").is_dir():
        return Dataset(name, _shanghaitech(folder, only, clips))
    if only is not None:
        raise LabelsError(f"{folder} holds one scene, so leave --scene out")
    if labels := _child(folder, "labels.csv"):
        return Dataset(name, [_scene_folder(name, folder, labels, clips)])
    if labels := _child(folder / "Test", r"UCSD\w+\.m"):
        return Dataset(name, [_ucsd(name, folder, labels, clips)])
    if (folder / "testing_videos").is_dir():
        return Dataset(name, [_avenue(name, folder, clips)])
    raise LabelsError(
        f"{folder} has no labels.csv; give a folder with train/, test/ and labels.csv, "
        "or UCSDped1, UCSDped2, Avenue or ShanghaiTech as downloaded"
    )


_Opener = Callable[..., list[Clip]]


def _scene_folder(name: str, folder: Path, labels: Path, clips: _Opener) -> Scene:
    test = clips(_child(folder, "test") or folder / "test")
    with _reading(labels):
        spans = read_labels(labels, [clip.name for clip in test])
    labelled = []
    for clip in test:
        tracks = None
        if (path := folder / "masks" / f"{clip.name}.npz").exists():
            with _reading(path), np.load(path) as archive:
                tracks = tracks_of(archive["mask"])
        labelled.append(LabelledClip(clip, spans[clip.name], tracks))
    return Scene(name, clips(_child(folder, "train")), labelled)


def _ucsd(name: str, folder: Path, labels: Path, clips: _Opener) -> Scene:
    with _reading(labels):
        lines = re.findall(r"^[^%\n]*gt_frame\s*=\s*\[(.*?)\]", labels.read_text("latin-1"), re.MULTILINE)
    paths = _children(folder / "Test", r"Test\d+")
    if len(lines) != len(paths):
        raise LabelsError(
            f"{labels} labels {len(lines)} clips, but {len(paths)} lie beside it; restore the set"
        )
    test = []
    for path, line in zip(paths, lines, strict=True):
        spans = [
            Span(int(first) - 1, int(last) - 1) for first, last in re.findall(r"(\d+)\s*:\s*(\d+)", line)
        ]
        masks = _children(path.with_name(f"{path.name}_gt"), r"(frame)?\d+\.bmp")
        tracks = tracks_of(map(_bitmap, masks)) if masks else None
        test.append(LabelledClip(clips(path, _UCSD_FPS)[0], spans, tracks))
    train = [clips(path, _UCSD_FPS)[0] for path in _children(folder / "Train", r"Train\d+")]
    return Scene(name, train, test)


def _avenue(name: str, folder: Path, clips: _Opener) -> Scene:
    masks_folder = next(folder.rglob("testing_label_mask"), None)  # It is a download of its own.
    if masks_folder is None:
        raise LabelsError(f"{folder} has no testing_label_mask; unpack Avenue's ground truth into it")
    test = []
    for clip in clips(folder / "testing_videos"):
        with _reading(masks_folder / f"{clip.name.lstrip('0')}_label.mat") as path, path.open("rb") as file:
            masks = scipy.io.loadmat(file)["volLabel"].ravel()
            test.append(LabelledClip(clip, _spans([mask.any() for mask in masks]), tracks_of(masks)))
    return Scene(name, clips(_child(folder, "training_videos")), test)


def _shanghaitech(folder: Path, only: str | None, clips: _Opener) -> list[Scene]:
    testing = folder / "testing"
    paths = _children(testing / "frames", r"\d+_\d+")
    prefixes = sorted({path.name.partition("_")[0] for path in paths})
    chosen = [prefix for prefix in prefixes if only is None or prefix.lstrip("0") == only.lstrip("0")]
    if not chosen:
        raise LabelsError(f"{testing} has no frames of that scene; it has: {', '.join(prefixes) or 'none'}")
    scenes = []
    for prefix in chosen:
        train = [clips(path)[0] for path in _children(folder / "training" / "videos", rf"{prefix}_\d+\.\w+")]
        test = []
        for path in _children(testing / "frames", rf"{prefix}_\d+"):
            with _reading(testing / "test_frame_mask" / f"{path.name}.npy") as labels:
                spans = _spans(np.load(labels))
            with _reading(testing / "test_pixel_mask" / f"{path.name}.npy") as masks:
                tracks = tracks_of(np.load(masks, mmap_mode="r")) if masks.exists() else None
            # The test frames carry no rate, but the same camera made the training videos.
            (clip,) = clips(path, _rate(train[0])) if train else clips(path)
            test.append(LabelledClip(clip, spans, tracks))
        scenes.append(Scene(prefix, train, test))
    return scenes


def _rate(clip: Clip) -> float | None:
    times_s = [frame.time_s for frame in islice(clip.frames(), 2)]
    return round(1 / (times_s[1] - times_s[0]), 2) if len(times_s) == 2 else None


def _spans(abnormal: Sequence[bool] | NDArray) -> list[Span]:
    edges = np.flatnonzero(np.diff(np.asarray(abnormal, bool), prepend=False, append=False))
    return [Span(first, after - 1) for first, after in edges.reshape(-1, 2).tolist()]


def _bitmap(path: Path) -> NDArray:
    with _reading(path):
        mask = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_GRAYSCALE)
        if mask is None:
            raise ValueError("it is not a picture")
        return mask


def _children(folder: Path, pattern: str) -> list[Path]:
    return sorted(path for path in folder.glob("*") if re.fullmatch(pattern, path.name, re.IGNORECASE))


def _child(folder: Path, pattern: str) -> Path | None:
    return next(iter(_children(folder, pattern)), None)


@contextmanager
def _reading(path: Path) -> Iterator[Path]:
    unreadable = (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error, cv2.error)
    try:
        yield path
    except (*unreadable, scipy.io.matlab.MatReadError) as error:
        cause = str(getattr(error, "strerror", None) or error).partition("\n")[0]
        raise LabelsError(f"{path} can't be read as labels: {cause}") from None
