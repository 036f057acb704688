"""Takes the clips that cameras offer into their samples, and keeps those within their limits."""

from collections.abc import Collection

from oddwatch.live.learning.selection import DAY_S, surplus
from oddwatch.live.messages import SampleMade
from oddwatch.settings import Settings
from oddwatch.store.samples import SampleStore
from oddwatch.store.versions import Course

MAX_AGE_S = 7 * DAY_S
"""A week holds every kind of day, and a scene that is gone is forgotten in that time."""
SWEEP_EVERY_S = 60.0
HOLD_OUT_EVERY = 5


class SampleKeeper:
    """Deletes no clip of a camera that is training, since its job may be reading it."""

    def __init__(self, settings: Settings, samples: SampleStore) -> None:
        self._samples = samples
        self._most = settings.learning.sample_s, settings.learning.gigabytes * 1e9
        self._age_s = min(MAX_AGE_S, settings.retention.days * DAY_S)
        self._swept: float | None = None

    def keep(self, made: SampleMade, course: Course, *, training: bool) -> bool:
        """Returns whether the sample changed."""
        if made.clip.at < course.since:
            return False
        clips = self._samples.of(course.camera)
        latest = clips[1 - HOLD_OUT_EVERY :]
        held_out = len(latest) == HOLD_OUT_EVERY - 1 and not any(clip.held_out for clip in latest)
        clip = made.clip.model_copy(update={"held_out": held_out, "size_bytes": len(made.content)})
        deleted = surplus([*clips, clip], *self._most, course.tried_at or 0)
        if clip in deleted or (deleted and training):
            return False
        self._samples.delete(deleted)
        self._samples.add(clip, made.content)
        return True

    def sweep(self, now: float, training: Collection[str]) -> None:
        if (period := now // SWEEP_EVERY_S) != self._swept:
            self._samples.forget_before(now - self._age_s, but_of=training)
            self._swept = period
