"""The senses: what a stream shows at each tick, before any of it is judged."""

from dataclasses import dataclass

from oddwatch.scoring import gaze
from oddwatch.scoring.grid import length_scale
from oddwatch.scoring.groups import Groups, grouped
from oddwatch.scoring.objects import NO_OBJECTS, Objects, Request, Scenery
from oddwatch.scoring.rests import RestFinder, Rests
from oddwatch.scoring.ring import Ring, Ticker
from oddwatch.scoring.tracks import PointTracker
from oddwatch.types import GAP_S, Floats, Frame, Image, Size

EAGER_S = 0.09
"""A stream's first frames are all tracked, so that it has velocities at once."""
WHOLE_LOOK_HZ = 0.2
"""Now and then the detector looks everywhere, to know what stands there before somebody passes it."""


@dataclass(frozen=True, slots=True)
class Senses:
    """How a stream is looked at."""

    size: Size
    rate_hz: float
    track_hz: float
    objects_hz: float
    """0 where there are no networks."""
    detector_size: Size | None
    still_objects: bool


@dataclass(slots=True)
class Observation:
    time_s: float
    interval_s: float
    """Since the last observation; 0 for the first, and after a gap."""
    movers: Groups
    rests: Rests
    grey: Image | None
    objects: Objects | None = None
    """None between the detector's ticks."""
    sight: Floats | None = None
    """Where the detector looked, if it did."""


class Observer:
    """`look` never depends on `complete`, so a caller may look ahead while the networks run."""

    def __init__(self, senses: Senses) -> None:
        self.senses = senses
        self._scale = length_scale(senses.size)
        self._scenery = Scenery()
        self._restart(float("-inf"))

    def _restart(self, time_s: float) -> None:
        senses = self.senses
        self._ring, self._tracker = Ring(senses.rate_hz), PointTracker(senses.size)
        self._rests = RestFinder()
        self._ring_ticks, self._track_ticks = Ticker(senses.rate_hz), Ticker(senses.track_hz)
        self._object_ticks = Ticker(senses.objects_hz) if senses.objects_hz else None
        self._whole_looks = Ticker(WHOLE_LOOK_HZ)
        self._start_s = self._seen_s = self._observed_s = time_s

    def look(self, frame: Frame, slowdown: int = 1) -> tuple[Observation | None, Request | None]:
        """No observation for a frame between ticks, and a request only where the networks are due."""
        time_s, senses = frame.time_s, self.senses
        if frame.after_gap or not 0 <= time_s - self._seen_s < GAP_S:
            self._restart(time_s)
        self._seen_s = time_s
        if not self._ring_ticks.due(time_s):
            return None, None
        grey = frame.picture.grey(senses.size)
        self._ring.add(time_s, grey)
        if not (self._track_ticks.due(time_s) or time_s - self._start_s < EAGER_S):
            return None, None

        movers = grouped(self._tracker.step(grey, time_s), self._scale)
        rests = self._rests.step(grey, movers.boxes, time_s)
        observation = Observation(time_s, time_s - self._observed_s, movers, rests, grey)
        self._observed_s = time_s

        # The first frame can't tell what moves, so it doesn't count as a tick, and the next one looks again.
        first = not observation.interval_s
        if self._object_ticks is None or not (first or self._object_ticks.due(time_s, slowdown)):
            return observation, None
        if frame.after_gap or not (movers or senses.still_objects or (first and senses.detector_size)):
            observation.objects = NO_OBJECTS
            return observation, None
        if (size := senses.detector_size) is None:
            return observation, Request(self._ring.frames(), None, movers.boxes)
        if self._whole_looks.due(time_s) or senses.still_objects:
            window = gaze.whole(size)
        else:
            window = gaze.window_around(movers.boxes * size.width / senses.size.width, size)
        observation.sight = gaze.sight(window, size, senses.size)
        return observation, Request(self._ring.frames(), frame.picture.grey(size), movers.boxes, window)

    def complete(self, observation: Observation, objects: Objects) -> None:
        """Add the networks' answer to the request that came with this observation."""
        if observation.sight is not None and not self.senses.still_objects:
            moving = self._scenery.without(
                objects, observation.movers.boxes, observation.sight, observation.time_s
            )
            objects = moving if observation.interval_s else objects
        observation.objects = objects
