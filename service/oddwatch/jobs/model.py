"""A bundle made ready to run: the object that Python callers hold."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, cast

from oddwatch.errors import ModelError, OddwatchError, SourceError
from oddwatch.jobs.runtimes import runtime_for
from oddwatch.scoring.bundle import Bundle
from oddwatch.scoring.grid import same_shape
from oddwatch.scoring.inspection import Inspection, inspect
from oddwatch.scoring.networks import Networks
from oddwatch.scoring.networks.runner import Runtime
from oddwatch.scoring.rules import NO_RULES, Rules
from oddwatch.scoring.scorer import Scorer
from oddwatch.scoring.untrained import UNTRAINED
from oddwatch.settings import Settings
from oddwatch.store import bundles
from oddwatch.types import GAP_S, Event, Frame, FrameResult
from oddwatch.video.sources import Clip, Limits, open_source

Source = str | Path | Clip | Sequence[str | Path | Clip] | Iterable[Frame]
warn = logging.getLogger("oddwatch").warning


@dataclass(frozen=True, slots=True)
class Scores:
    frames: list[FrameResult]

    @property
    def events(self) -> list[Event]:
        """Each event as it ended."""
        return list({event.id: event for frame in self.frames for event in frame.events}.values())

    def to_json(self) -> dict[str, Any]:
        return {
            "frames": [each.to_json() for each in self.frames],
            "events": [e.to_json() for e in self.events],
        }


@dataclass
class _Frames:
    """A caller's own frames, as a clip."""

    given: Iterable[Frame]
    name: str = "the source"
    live: bool = False
    expected_frames: int | None = None
    notes: list[str] = field(default_factory=list)

    def frames(self) -> Iterator[Frame]:
        return iter(self.given)


class Model:
    """Any number of streams, on any threads, may share one."""

    def __init__(self, bundle: Bundle, runtime: Runtime) -> None:
        self.bundle, self._runtime = bundle, runtime
        self.networks = Networks(bundle, runtime)

    @property
    def rate_hz(self) -> float | None:
        """The training footage's rate, which a source with none of its own takes."""
        return self.bundle.rate_hz if self.bundle.size else None

    def scorer(self, rules: Rules = NO_RULES, *, all_regions: bool = False) -> Scorer:
        """The per-frame step for one stream. `all_regions` also reports what scores far below the threshold."""
        return Scorer(self.bundle, self.networks, rules, all_regions=all_regions)

    def stream(
        self,
        source: Source,
        *,
        fps: float | None = None,
        limits: Limits | None = None,
        rules: Rules = NO_RULES,
        all_regions: bool = False,
        note: Callable[[str], None] = warn,
    ) -> Iterator[FrameResult]:
        """Each frame's result, as it comes. Every clip starts afresh, and its last frame ends its events."""
        clips = self._clips(source, fps, limits)
        scorer = self.scorer(rules, all_regions=all_regions)
        sources = (self._checked(clip, note) for clip in clips)
        # A camera's results can't wait for a batch to fill.
        for number, results in scorer.steps(sources, at_once=any(clip.live for clip in clips)):
            for result in _closed(results, scorer):
                yield result if len(clips) == 1 else _of_clip(result, clips[number].name)

    def _clips(self, source: Source, fps: float | None, limits: Limits | None) -> list[Clip]:
        if isinstance(source, str | Path):
            return open_source(source, fps=fps, fallback_fps=self.rate_hz, limits=limits)
        if not isinstance(source, Iterable):
            return [source]
        if (
            isinstance(source, Sequence)
            and source
            and (isinstance(source[0], str | Path) or hasattr(source[0], "frames"))
        ):
            return [clip for each in source for clip in self._clips(cast(Source, each), fps, limits)]
        return [_Frames(cast(Iterable[Frame], source))]

    def _checked(self, clip: Clip, note: Callable[[str], None]) -> Iterator[Frame]:
        """The clip's frames, with a word to the user where their scores would mean nothing."""
        last_s, steps, gaps = None, 0, 0
        for frame in clip.frames():
            if not isinstance(frame, Frame):
                raise SourceError("a frame must be a Frame(index, time_s, ArrayPicture(array))")
            if last_s is not None:
                steps, gaps = steps + 1, gaps + (frame.time_s - last_s >= GAP_S)
            elif self.bundle.size and not same_shape(frame.picture.size, self.bundle.size):
                note(f"{clip.name}: its shape is not the model's; it may be another view, or on its side")
            last_s = frame.time_s
            yield frame
        if gaps > steps / 2:
            note(f"{clip.name}: nothing is judged, since frames {GAP_S:g} s or more apart can't be followed")
        for text in clip.notes:
            note(text)

    def score(self, source: Source, **options: Any) -> Scores:
        """All results at once. Takes the options of `stream`."""
        return Scores(list(self.stream(source, **options)))

    def inspect(self, frames: Iterable[Frame]) -> Iterator[Inspection]:
        """What GMM-DAE makes of each object, at each of the detector's ticks."""
        return inspect(self.bundle, self.networks, frames)

    def reweighted(self, weights: Mapping[str, float]) -> "Model":
        """The same model with each named cue's evidence multiplied by its weight."""
        return Model(
            replace(self.bundle, calibration=self.bundle.calibration.reweighted(weights)), self._runtime
        )

    def save(self, path: str | Path) -> None:
        bundles.write(self.bundle, Path(path).expanduser())


def _closed(results: Iterator[FrameResult], scorer: Scorer) -> Iterator[FrameResult]:
    """The results, with the end of the open events added to the last. Only one with an open event waits."""
    waiting: list[FrameResult] = []
    broken_by: BaseException | None = None
    try:
        for result in results:
            yield from waiting
            waiting = [result] if result.alert else []
            if not result.alert:
                yield result
    except (SourceError, KeyboardInterrupt) as error:  # A camera's frames end in no other way.
        broken_by = error
    ended = scorer.close()
    yield from (replace(last, events=last.events + ended) for last in waiting)
    if broken_by:
        raise broken_by


def _of_clip(result: FrameResult, clip: str) -> FrameResult:
    return replace(result, clip=clip, events=tuple(replace(event, clip=clip) for event in result.events))


def load(bundle: str | Path, *, device: str | None = None) -> Model:
    """Read a bundle and compile its networks for `device`: auto, cpu, cuda or cuda:N."""
    path = Path(bundle).expanduser()
    contents, runtime = bundles.read(path), runtime_for(device or Settings().device)
    try:
        return Model(contents, runtime)
    except OddwatchError:
        raise
    except Exception as error:  # Weights that don't fit their architecture fail in every way.
        cause = " ".join(str(error).split())[:200]
        raise ModelError(f"{path}: the bundle's networks can't be built ({cause})") from error


def untrained() -> Model:
    """Scoring with no model."""
    return Model(UNTRAINED, runtime_for("cpu"))
