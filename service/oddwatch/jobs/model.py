"""A bundle made ready to run: the object that Python callers hold."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any, cast

from oddwatch.errors import ModelError, OddwatchError
from oddwatch.jobs.runtimes import runtime_for
from oddwatch.scoring.bundle import Bundle
from oddwatch.scoring.inspection import Inspection, inspect
from oddwatch.scoring.networks import Networks
from oddwatch.scoring.networks.runner import Runtime
from oddwatch.scoring.rules import NO_RULES, Rules
from oddwatch.scoring.scorer import Scorer
from oddwatch.scoring.untrained import UNTRAINED
from oddwatch.settings import Settings
from oddwatch.store import bundles
from oddwatch.types import Event, Frame, FrameResult
from oddwatch.video.sources import Clip, Limits, open_source

Source = str | Path | Clip | Sequence[Clip] | Iterable[Frame]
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
        if isinstance(source, str | Path):
            source = open_source(source, fps=fps, fallback_fps=self.rate_hz, limits=limits)
        scorer = self.scorer(rules, all_regions=all_regions)
        clips = [source] if hasattr(source, "frames") else source
        if not (isinstance(clips, Sequence) and clips and hasattr(clips[0], "frames")):
            yield from _closed(scorer.steps(cast(Iterable[Frame], source)), scorer)
            return
        for clip in cast(Sequence[Clip], clips):
            scorer.switch(self.bundle, self.networks)
            results = _closed(
                (map(scorer.step, clip.frames()) if clip.live else scorer.steps(clip.frames())), scorer
            )
            for result in results:
                yield result if len(clips) == 1 else _of_clip(result, clip.name)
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
    for result in results:
        yield from waiting
        waiting = [result] if result.alert else []
        if not result.alert:
            yield result
    ended = scorer.close()
    yield from (replace(last, events=tuple(chain(last.events, ended))) for last in waiting)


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
