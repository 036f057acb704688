import itertools
import math
from dataclasses import replace
from typing import get_args

import cv2
import numpy as np
import pytest

from oddwatch.types import Size
from oddwatch.video.plaza import DAY, DEMO, DUSK, NIGHT, VIEW, Kind, Oddity, Plaza, day_and_night
from oddwatch.video.plaza.actors import crowd
from support.conditions import CONDITIONS

EMPTY = Plaza(density=0)


def changed(plaza, time_s):
    """The pixels that differ by more than a shadow does from the plaza with nobody in it."""
    return cv2.absdiff(plaza.draw(time_s), replace(EMPTY, size=plaza.size).draw(0)).max(axis=2) > 55


def test_a_picture_depends_only_on_the_seed_and_the_time():
    first = Plaza(seed=1).draw(1e6)
    Plaza(seed=1).draw(5)
    assert np.array_equal(Plaza(seed=1).draw(1e6), first)
    assert not np.array_equal(Plaza(seed=2).draw(1e6), first)


def test_nothing_moves_at_no_density():
    assert all(np.array_equal(EMPTY.draw(time_s), EMPTY.draw(0)) for time_s in range(1, 200, 13))


def test_the_crowd_grows_with_the_density():
    def mean_count(density):
        return np.mean([len(list(crowd(0, density, time_s))) for time_s in range(0, 3600, 20)])

    assert mean_count(1) == pytest.approx(9, abs=1)
    assert mean_count(2) == pytest.approx(18, abs=2)


def test_no_walker_appears_or_vanishes_in_view():
    for before_s, after_s in itertools.pairwise(np.arange(0, 300, 0.1)):
        for actor in set(crowd(0, 1, before_s)) ^ set(crowd(0, 1, after_s)):
            assert actor.box(before_s, VIEW) is None or actor.box(after_s, VIEW) is None


def test_the_crowd_keeps_off_the_lawn():
    visited = np.any([changed(Plaza(), time_s) for time_s in range(0, 600, 3)], axis=0)
    left, top, right, bottom = Oddity("lawn", 0).box(2.5)
    assert visited.mean() > 0.2
    assert not visited[top:bottom, left:right].any()


@pytest.mark.parametrize("size", [VIEW, Size(960, 540), Size(320, 240)])
@pytest.mark.parametrize("kind", get_args(Kind))
def test_an_oddity_is_drawn_where_and_when_its_ground_truth_says(kind, size):
    oddity = Oddity(kind, start_s=10)
    plaza = replace(EMPTY, oddities=(oddity,), size=size)
    x, y, width, height = cv2.boundingRect(changed(plaza, 13).astype(np.uint8))
    assert oddity.box(13, size) == pytest.approx((x, y, x + width, y + height), abs=size.height / 35)
    for time_s in (oddity.actor.enters_s + 0.01, oddity.actor.leaves_s - 0.01, 1e4):
        assert oddity.box(time_s, size) is None
        assert not changed(plaza, time_s).any()


def test_a_lingerer_stands_still_from_its_start_to_its_end():
    lingerer = Oddity("lingerer", 10, stays_s=30)
    assert lingerer.box(9) != lingerer.box(10) == lingerer.box(lingerer.end_s) != lingerer.box(41)


def test_a_car_can_stay_for_ever():
    car = Oddity("parked_car", 0, stays_s=math.inf)
    assert car.box(10) == car.box(1e6)
    assert changed(replace(EMPTY, oddities=(car,)), 1e6).any()


def test_every_size_shows_the_same_view():
    large = cv2.resize(Plaza(size=Size(960, 540)).draw(20), VIEW, interpolation=cv2.INTER_AREA)
    assert cv2.absdiff(large, Plaza().draw(20)).mean() < 1


def test_dusk_is_dim_and_night_is_grey():
    day, dusk, night = (Plaza(light=light).draw(0) for light in (DAY, DUSK, NIGHT))
    assert dusk.mean() < 0.6 * day.mean()
    assert np.ptp(night, axis=2).max() == 0
    cycling = Plaza(light=lambda time_s: day_and_night(time_s, day_s=100), density=0)
    assert np.array_equal(cycling.draw(150), replace(EMPTY, light=NIGHT).draw(0))
    assert np.array_equal(cycling.draw(200), EMPTY.draw(0))


def test_a_clip_starts_at_zero_and_can_be_read_again():
    plaza = Plaza(fps=10)
    clip = plaza.clip(2, start_s=50)
    assert [frame.time_s for frame in clip.frames()] == [index / 10 for index in range(20)]
    assert np.array_equal(next(clip.frames()).picture.bgr(VIEW), plaza.draw(50))
    assert (clip.expected_frames, clip.live, plaza.clip().live) == (20, False, True)


def test_the_demo_has_an_oddity_every_few_seconds_for_ever():
    starts = [oddity.start_s for oddity in DEMO.oddities]
    assert starts[0] <= 4
    assert all(8 <= gap <= 10 for gap in np.diff([*starts, starts[0] + DEMO.repeat_s]))
    alone = replace(DEMO, density=0)
    assert changed(alone, 5).any()
    assert np.array_equal(alone.draw(5 + 1000 * DEMO.repeat_s), alone.draw(5))


@pytest.mark.parametrize("name", CONDITIONS)
def test_a_condition_changes_the_footage_the_same_way_each_time(name):
    def pictures(frames):
        return [frame.picture.bgr(frame.picture.size).tobytes() for frame in frames]

    clip = Plaza(size=Size(161, 90), fps=8).clip(3)
    first, second = (pictures(CONDITIONS[name](clip.frames())) for _ in range(2))
    assert first == second != pictures(clip.frames())
