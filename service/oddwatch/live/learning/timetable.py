"""When a camera trains, and what it waits for until then."""

import math
from dataclasses import dataclass
from typing import Literal

from oddwatch.live.learning.selection import DAY_S
from oddwatch.live.learning.syllabus import Syllabus
from oddwatch.settings import Learning
from oddwatch.store.jobs import Cause
from oddwatch.store.samples import SampleClip
from oddwatch.store.versions import Course

Stage = Literal["gathering", "training", "learned", "waiting", "pinned", "off"]

SAMPLE_EVERY_S = 900.0
FILL_EVERY_S = 120.0
"""The pace until the sample is full. A model's false alerts fall steeply as its footage grows."""
FULL_SHARE = 0.9
REST_S = 1800.0
"""The least time between two tries that nobody asked for. A dusk then costs two or three, and not twelve."""


@dataclass(frozen=True, slots=True)
class Plan:
    stage: Stage
    progress: float | None = None
    waiting_for: str | None = None
    sample_every_s: float | None = SAMPLE_EVERY_S
    train: Cause | None = None


def plan(
    syllabus: Syllabus, course: Course, limits: Learning, now: float, *, has_model: bool, scene_changed: bool
) -> Plan:
    tried_at = -math.inf if course.tried_at is None else course.tried_at
    fresh = [clip for clip in syllabus.clips if clip.at > tried_at]

    def share(clips: list[SampleClip]) -> float:
        """Of what training needs. A stream of a high bit rate fills its space sooner than its time."""
        normal_s = syllabus.normal_s(clips)
        normal_bytes = sum(clip.size_bytes * syllabus.normal_s([clip]) / clip.duration_s for clip in clips)
        return max(normal_s / limits.first_s, normal_bytes / (limits.gigabytes * 1e9 / 2))

    filled = max(
        sum(clip.duration_s for clip in syllabus.clips) / limits.sample_s,
        sum(clip.size_bytes for clip in syllabus.clips) / (limits.gigabytes * 1e9),
    )
    learned = Plan("learned", sample_every_s=FILL_EVERY_S if filled < FULL_SHARE else SAMPLE_EVERY_S)
    gathered = share([clip for clip in fresh if clip.novel] if has_model else fresh)
    needy = scene_changed or not has_model
    if (rest_s := tried_at + REST_S - now) > 0:
        waiting_for = f"the next try, in {math.ceil(rest_s / 60)} min"
        return Plan("waiting", None, waiting_for) if needy else learned
    if gathered >= 1:
        return Plan("training", train="scene" if has_model else "first")
    if needy:
        footage = "footage of the changed scene" if has_model else "normal footage"
        waiting_for = f"{math.ceil((1 - gathered) * limits.first_s)} s more of {footage}"
        return Plan("gathering", round(gathered, 3), waiting_for, sample_every_s=0)
    doubled = syllabus.normal_s(syllabus.clips) >= 2 * course.tried_s
    if share(fresh) >= 1 and (doubled or now - tried_at >= DAY_S):
        return Plan("training", train="routine")
    return learned
