"""Training footage as the scoring path observes it, kept on disk so that memory stays flat."""

import pickle
import tempfile
import zlib
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import IO, Self

from oddwatch.errors import TrainingError
from oddwatch.scoring.drift import Sampler
from oddwatch.scoring.networks import Networks
from oddwatch.scoring.observer import Observation, Observer, Senses
from oddwatch.scoring.pipeline import pipelined
from oddwatch.types import Frame

STRETCH_S = 2.0
FINGERPRINT_FRAMES, FINGERPRINT_ROWS = 5, 8
FOLDS = 8
MAX_BLOCK_S = 60.0
"""Long footage is dealt to the folds a minute at a time, so that every fold sees every hour of it."""


@dataclass(frozen=True, slots=True)
class Stretch:
    """A few seconds of one clip: the unit that is left out for calibration, or as an oddity."""

    clip: str
    start_s: float
    duration_s: float
    footage_before_s: float
    ticks: int
    objects: int
    offset: int


class Footage:
    def __init__(self, seed: int) -> None:
        self.sampler = Sampler(seed)
        self.stretches: list[Stretch] = []
        self.duration_s = self.repeated_s = 0.0
        self._seen: set[int] = set()
        # The file has no name, so what is unpickled from it is only ever what this process wrote.
        self._file: IO[bytes] = tempfile.TemporaryFile()  # noqa: SIM115 - closed on exit.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._file.close()

    def observe(self, clip: str, frames: Iterable[Frame], senses: Senses, networks: Networks) -> None:
        observer = Observer(senses)
        stretch: list[Observation] = []
        for observation, objects in pipelined(self._unrepeated(frames, senses), observer.look, networks):
            if observation is None:
                continue
            if objects is not None:
                observer.complete(observation, objects)
            self.sampler.add(observation)
            observation.grey = None
            stretch.append(observation)
            if observation.time_s - stretch[0].time_s >= STRETCH_S:
                self._add(clip, stretch)
                stretch = []
        if stretch:
            self._add(clip, stretch)

    def _unrepeated(self, frames: Iterable[Frame], senses: Senses) -> Iterator[Frame]:
        """Without copies of earlier footage, which would be on both sides of every fold and flatter them."""
        last_s, recent, skipped = 0.0, deque[int](maxlen=FINGERPRINT_FRAMES), False
        for frame in frames:
            self.sampler.add_colour(frame)
            recent.append(zlib.crc32(frame.picture.grey(senses.size)[::FINGERPRINT_ROWS].tobytes()))
            fingerprint = hash(tuple(recent))
            # A still picture repeats too, and is what its view really shows.
            repeated = fingerprint in self._seen and len(set(recent)) == FINGERPRINT_FRAMES
            self._seen.add(fingerprint)
            if repeated:
                self.repeated_s += frame.time_s - last_s
            else:
                yield replace(frame, after_gap=True) if skipped else frame
            last_s, skipped = frame.time_s, repeated

    def _add(self, clip: str, observations: list[Observation]) -> None:
        duration_s = sum(each.interval_s for each in observations)
        objects = sum(len(each.objects or ()) for each in observations)
        start_s, offset = observations[0].time_s, self._file.seek(0, 2)
        try:
            pickle.dump(observations, self._file)
            self._file.flush()
        except OSError as error:
            raise TrainingError(
                f"{tempfile.gettempdir()}: {error.strerror}; free some space, or set TMPDIR"
            ) from error
        self.stretches.append(
            Stretch(clip, start_s, duration_s, self.duration_s, len(observations), objects, offset)
        )
        self.duration_s += duration_s

    @property
    def tick_s(self) -> float:
        return self.duration_s / sum(stretch.ticks for stretch in self.stretches)

    def fold(self, stretch: Stretch) -> int:
        block_s = min(MAX_BLOCK_S, self.duration_s / FOLDS)
        return int((stretch.footage_before_s + stretch.duration_s / 2) / block_s) % FOLDS

    def read(self, stretches: Iterable[Stretch]) -> Iterator[tuple[Stretch, list[Observation]]]:
        for stretch in stretches:
            self._file.seek(stretch.offset)
            yield stretch, pickle.load(self._file)
