"""The one scoring path: a frame goes in and its result comes out, with no I/O and no look ahead."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from oddwatch.scoring import boxes as geometry
from oddwatch.scoring.bundle import Bundle
from oddwatch.scoring.events import HOLD_SCORE, EventTracker
from oddwatch.scoring.fusion import SAME_THING, Fusion, Suspects
from oddwatch.scoring.networks import Networks
from oddwatch.scoring.objects import Objects, Request
from oddwatch.scoring.observer import Observation, Observer
from oddwatch.scoring.pipeline import one_by_one, pipelined
from oddwatch.scoring.rules import NO_RULES, Rules
from oddwatch.types import Event, Frame, FrameResult, Region, Size

Output = Objects
MAX_REGIONS = 16
SCORE_DIGITS = 6


def score_of(evidence: float, threshold: float) -> float:
    """0.5 at the threshold, and slow enough to near 0 and 1 that order is kept at both ends."""
    return round(evidence / (evidence + threshold), SCORE_DIGITS)


@dataclass(slots=True)
class _Watch:
    """One bundle's view of the stream."""

    bundle: Bundle
    observer: Observer
    fusion: Fusion


@dataclass(frozen=True, slots=True)
class Step:
    """A frame between `prepare` and `finish`."""

    index: int
    time_s: float
    size: Size
    watch: _Watch
    observation: Observation | None
    request: Request | None


class Scorer:
    """One stream's state. Steps are finished in the order prepared; any number may be in between."""

    def __init__(
        self, bundle: Bundle, networks: Networks, rules: Rules = NO_RULES, *, all_regions: bool = False
    ):
        self.rules = rules
        self.detector_slowdown = 1
        self._least_score = 0.0 if all_regions else HOLD_SCORE
        self._events = EventTracker()
        self._last = FrameResult(0, 0.0, 0.0, False)
        self.switch(bundle, networks)

    def switch(self, bundle: Bundle, networks: Networks) -> None:
        """Score the frames prepared from now on with another bundle. Open events carry on."""
        self._bundle, self._networks = bundle, networks
        self._watch: _Watch | None = None

    def prepare(self, frame: Frame) -> Step:
        if self._watch is None:
            bundle, senses = self._bundle, self._bundle.senses(frame.picture.size)
            self._watch = _Watch(
                bundle, Observer(senses), Fusion(bundle.cues(senses.size), bundle.calibration.scales)
            )
        observation, request = self._watch.observer.look(frame, self.detector_slowdown)
        return Step(frame.index, frame.time_s, frame.picture.size, self._watch, observation, request)

    def finish(self, step: Step, output: Output | None) -> FrameResult:
        watch, observation = step.watch, step.observation
        if observation is None:
            return replace(self._last, frame=step.index, time_s=step.time_s, events=())
        if output is not None:
            watch.observer.complete(observation, output)
        threshold = watch.bundle.calibration.threshold * 2**-self.rules.sensitivity
        suspects = watch.fusion.step(observation, self.rules, threshold)
        regions = self._regions(suspects, threshold, step)
        events = self._events.step(step.time_s, regions, step.size)
        cues = watch.fusion.cues
        parts = (
            suspects.parts[suspects.evidence.argmax()].tolist() if len(suspects.boxes) else [0.0] * len(cues)
        )
        self._last = FrameResult(
            step.index,
            step.time_s,
            score_of(suspects.smoothed, threshold),
            self._events.alert,
            regions,
            events,
            {cue.name: part for cue, part in zip(cues, parts, strict=True)},
            trained=watch.bundle.size is not None,
        )
        return self._last

    def step(self, frame: Frame) -> FrameResult:
        step = self.prepare(frame)
        return self.finish(step, self._networks.run([step.request])[0] if step.request else None)

    def steps(
        self, clips: Iterable[Iterable[Frame]], *, at_once: bool = False
    ) -> Iterator[tuple[int, Iterator[FrameResult]]]:
        """Each clip's number, and what `step` gives for its frames, but sooner. Every clip starts afresh.

        The next clip is begun while the networks finish one, so that no core waits in between.
        """
        numbers: deque[int] = deque()
        preparing = None

        def frames() -> Iterator[Frame]:
            for number, clip in enumerate(clips):
                for frame in clip:
                    numbers.append(number)
                    yield frame

        def prepared(frame: Frame) -> tuple[tuple[int, Step], Request | None]:
            nonlocal preparing
            if (number := numbers.popleft()) != preparing:
                preparing, self._watch = number, None
            step = self.prepare(frame)
            return (number, step), step.request

        answered = (one_by_one if at_once else pipelined)(frames(), prepared, self._networks)
        for number, its_own in groupby(answered, lambda each: each[0][0]):
            yield number, (self.finish(step, output) for (_, step), output in its_own)

    def close(self) -> tuple[Event, ...]:
        """End the open events."""
        self._last = replace(self._last, alert=False)
        return self._events.close()

    def _regions(self, suspects: Suspects, threshold: float, step: Step) -> tuple[Region, ...]:
        """One region a thing, highest first, in the source's pixels. None scores above its frame."""
        if not len(suspects.boxes) or score_of(suspects.smoothed, threshold) < self._least_score:
            return ()
        size = np.array(step.size * 2)
        boxes = (suspects.boxes * size / np.array(step.watch.observer.senses.size * 2)).round().clip(0, size)
        same = geometry.overlap(suspects.boxes, suspects.boxes) >= SAME_THING
        taken = np.zeros(len(boxes), bool)
        regions: list[Region] = []
        for index in np.argsort(-suspects.evidence, kind="stable"):
            score = score_of(min(float(suspects.evidence[index]), suspects.smoothed), threshold)
            if score < self._least_score or len(regions) == MAX_REGIONS:
                break
            main = step.watch.fusion.main_cue(suspects.parts[index])
            source = suspects.sources[index, main]
            if taken[index] or taken[source]:
                continue
            taken |= same[index] | same[source]
            cue = step.watch.fusion.cues[main]
            left, top, right, bottom = boxes[source].astype(int).tolist()
            regions.append(
                Region((left, top, right, bottom), score, cue.reason, cue.describe(suspects.notes[source]))
            )
        return tuple(regions)
