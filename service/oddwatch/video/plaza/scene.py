"""The plaza as pictures, frames and clips."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from oddwatch.scoring.pictures import ArrayPicture
from oddwatch.types import Frame, Image, Size
from oddwatch.video.plaza.actors import crowd
from oddwatch.video.plaza.backdrop import backdrop
from oddwatch.video.plaza.ground import VIEW
from oddwatch.video.plaza.light import DAY, lit
from oddwatch.video.plaza.oddities import Oddity


@dataclass(frozen=True)
class Plaza:
    seed: int = 0
    density: float = 1.0
    """At 1, about nine people are in view; at 0, nobody."""
    oddities: tuple[Oddity, ...] = ()
    repeat_s: float | None = None
    """The oddities come again this often, among other passers-by."""
    light: float | Callable[[float], float] = DAY
    """A level, or the level at each time."""
    size: Size = VIEW
    fps: float = 15.0

    def draw(self, time_s: float) -> Image:
        """The BGR picture at that time."""
        times = [time_s]
        if self.repeat_s and time_s >= self.repeat_s:  # One of the last round may still be leaving.
            times = [time_s % self.repeat_s, time_s % self.repeat_s + self.repeat_s]
        planted = (oddity.actor for oddity in self.oddities)
        cast = [
            (actor, at_s) for actor in planted for at_s in times if actor.enters_s <= at_s < actor.leaves_s
        ]
        cast += [(actor, time_s) for actor in crowd(self.seed, self.density, time_s)]
        image = backdrop(self.size).copy()
        for actor, at_s in sorted(cast, key=lambda member: member[0].foot(member[1])[1]):
            actor.draw(image, at_s)
        return lit(image, self.light(time_s) if callable(self.light) else self.light)

    def clip(
        self, duration_s: float | None = None, *, start_s: float = 0.0, name: str = "plaza"
    ) -> "PlazaClip":
        """Endless with no duration. Its own time begins at zero, when the plaza's is `start_s`."""
        frames = None if duration_s is None else round(duration_s * self.fps)
        return PlazaClip(self, start_s, name, frames, live=frames is None)


@dataclass
class PlazaClip:
    """A `Clip` whose frames come as fast as they are asked for, even from an endless one."""

    plaza: Plaza
    start_s: float
    name: str
    expected_frames: int | None
    live: bool
    notes: list[str] = field(default_factory=list)

    def frames(self) -> Iterator[Frame]:
        for index in itertools.islice(itertools.count(), self.expected_frames):
            time_s = index / self.plaza.fps
            yield Frame(index, time_s, _DrawnPicture(self.plaza, self.start_s + time_s))


class _DrawnPicture:
    def __init__(self, plaza: Plaza, time_s: float) -> None:
        self.size = plaza.size
        self._plaza = plaza
        self._time_s = time_s

    def grey(self, size: Size) -> Image:
        return self._drawn.grey(size)

    def bgr(self, size: Size) -> Image:
        return self._drawn.bgr(size)

    @cached_property
    def _drawn(self) -> ArrayPicture:
        return ArrayPicture(self._plaza.draw(self._time_s))


DEMO = Plaza(
    seed=7,
    oddities=(
        Oddity("runner", 2),
        Oddity("lawn", 11),
        Oddity("wrong_way", 20),
        Oddity("lingerer", 29, stays_s=15),
        Oddity("runner", 38),
        Oddity("lawn", 47),
        Oddity("wrong_way", 56),
    ),
    repeat_s=63,
)
"""The demo's camera. Learn it from a `Plaza` with another seed and no oddities."""
