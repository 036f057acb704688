"""A picture of scores over time."""

import heapq
from collections.abc import Generator, Iterable
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from oddwatch.errors import SettingsError
from oddwatch.jobs.outputs import check_writable
from oddwatch.scoring.events import ALERT_SCORE
from oddwatch.types import FrameResult

INK, FAINT, SCORE, ALERT, LABEL = "#56616e", "#d5dae0", "#2563a8", "#d6453d", "#f6dfa4"

_FORMATS = (".png", ".svg", ".pdf", ".jpg", ".jpeg")
_MOST_POINTS = 4000  # More than the picture has columns.
_MOST_NAMES = 16  # Of events, and of clips: more would overlap.


class Timeline:
    """Results of any number, in bounded memory. Clips follow one another on one axis."""

    def __init__(self) -> None:
        self._points: list[tuple[float, float, bool]] = []  # Time, highest score, any alert.
        self._frames_per_point = 1
        self._frames = 0
        self._clip: str | None = None
        self._offset_s = self._end_s = 0.0
        self._clips: list[tuple[float, str]] = []
        self._peaks: dict[tuple[str | None, int], tuple[float, float, str]] = {}  # Score, time, reason.

    def add(self, result: FrameResult) -> None:
        if result.clip is not None and result.clip != self._clip:
            self._clip, self._offset_s = result.clip, self._end_s
            self._clips.append((self._offset_s, result.clip))
        self._end_s = self._offset_s + result.time_s
        self._add_point((self._end_s, result.score, result.alert))
        for event in result.events:
            self._peaks[result.clip, event.id] = (
                event.peak_score,
                self._offset_s + event.start_s,
                event.reason,
            )
        if len(self._peaks) > _MOST_NAMES:
            self._peaks = dict(heapq.nlargest(_MOST_NAMES, self._peaks.items(), key=lambda item: item[1]))

    def draw(self, axes: Axes) -> None:
        times_s, scores, alerts = np.reshape(self._points, (-1, 3)).T
        axes.axhline(ALERT_SCORE, color=INK, linewidth=0.8, linestyle=(0, (4, 4)))
        axes.fill_between(times_s, scores, where=alerts > 0, color=ALERT, alpha=0.3, linewidth=0, zorder=2)
        axes.plot(times_s, scores, color=SCORE, linewidth=1.4)
        axes.set(xlim=(0, self._end_s or 1), ylim=(0, 1.03), yticks=(0, ALERT_SCORE, 1))
        tidy(axes)

    def save(self, path: Path) -> None:
        figure = Figure(figsize=(12, 3.6), layout="constrained")
        axes = figure.subplots()
        self.draw(axes)
        axes.set_xlabel("Seconds", color=INK)
        axes.set_ylabel("Score (dashed: threshold; red: alert)", color=INK)
        for _, start_s, reason in self._peaks.values():
            axes.text(start_s, 1.05, reason, color=ALERT, fontsize=9, rotation=35, rotation_mode="anchor")
        if 1 < len(self._clips) <= _MOST_NAMES:
            for start_s, name in self._clips:
                axes.axvline(start_s, color=FAINT, linewidth=1, zorder=0)
                axes.text(start_s, 0.02, f" {name}", color=INK, fontsize=8, parse_math=False, clip_on=True)
        figure.savefig(path, dpi=140)

    def _add_point(self, point: tuple[float, float, bool]) -> None:
        def merged(a: tuple[float, float, bool], b: tuple[float, float, bool]) -> tuple[float, float, bool]:
            return a[0], max(a[1], b[1]), a[2] or b[2]

        if self._frames % self._frames_per_point:
            point = merged(self._points.pop(), point)
        elif len(self._points) == _MOST_POINTS:
            self._points = list(map(merged, self._points[::2], self._points[1::2]))
            self._frames_per_point *= 2
        self._points.append(point)
        self._frames += 1


def tidy(axes: Axes) -> None:
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color(FAINT)
    axes.tick_params(color=FAINT, labelcolor=INK, labelsize=9)


def plotted(results: Iterable[FrameResult], path: Path) -> Generator[FrameResult, None, None]:
    """Pass the results on, and save their timeline when they end or are interrupted."""
    if path.suffix.lower() not in _FORMATS:
        raise SettingsError(f"{path}: end the plot's name with one of {', '.join(_FORMATS)}")
    check_writable(path)
    timeline = None
    try:
        for result in results:
            timeline = timeline or Timeline()
            timeline.add(result)
            yield result
    finally:
        if timeline:
            timeline.save(path)
