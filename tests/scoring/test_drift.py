from dataclasses import replace

import numpy as np
import pytest

from oddwatch.scoring import drift
from oddwatch.scoring.pictures import ArrayPicture
from oddwatch.types import Frame, Size
from oddwatch.video.plaza import DUSK, Plaza

PLAZA = Plaza(size=Size(320, 180), fps=2)


def sample(plaza, duration_s=30, edit=lambda grey: grey):
    sampler = drift.Sampler()
    for frame in plaza.clip(duration_s).frames():
        sampler.add_picture(edit(frame.picture.grey(plaza.size)), 1 / plaza.fps)
    return sampler.arrays()


@pytest.fixture(scope="module")
def day():
    return sample(PLAZA, 60)


@pytest.mark.parametrize(
    "change", [{"seed": 5}, {"density": 0}, {"density": 2}, {"size": Size(640, 360)}, {"fps": 7}], ids=str
)
def test_other_passers_by_and_other_streams_of_the_view_are_no_drift(day, change):
    assert drift.compare(day, sample(replace(PLAZA, **{"seed": 3} | change), 15)).verdict == "same"


def test_a_small_change_is_significant_and_located_but_does_not_matter(day):
    def with_crate(grey):
        grey = grey.copy()
        grey[92:134, 216:264] = 20
        return grey

    found = drift.compare(day, sample(replace(PLAZA, seed=3), edit=with_crate))

    assert found.test.p_value < 0.01
    assert found.verdict == "same"
    assert found.places[0] * (320, 180, 320, 180) == pytest.approx([216, 92, 264, 134], abs=25)


def test_dusk_is_drift_unless_the_reference_saw_one(day):
    dusk = sample(replace(PLAZA, seed=3, light=DUSK / 1.5))
    found = drift.compare(day, dusk)
    assert found.verdict == "drifted"
    assert 0.35 < found.light < 0.6

    whole_day = sample(replace(PLAZA, light=lambda time_s: 1 - time_s / 120), 120)
    assert drift.compare(whole_day, dusk).verdict == "same"
    assert drift.compare(whole_day, sample(PLAZA, 15, np.fliplr)).verdict == "drifted"


def test_a_view_in_which_nothing_ever_moves_can_drift():
    empty = replace(PLAZA, density=0)
    assert drift.compare(sample(empty), sample(empty, 5)).verdict == "same"
    assert drift.compare(sample(empty), sample(empty, 5, np.flipud)).verdict == "drifted"


def test_a_large_difference_is_unsure_on_too_few_independent_samples(day, monkeypatch):
    found = drift.compare(day, sample(PLAZA, 2, np.flipud))
    assert found.verdict == "drifted"
    monkeypatch.setattr(drift, "two_sample_test", lambda *_: replace(found.test, n=2))
    assert replace(found).verdict == "unsure"


def test_a_long_stream_is_sampled_evenly_in_order_and_in_fixed_memory():
    sampler = drift.Sampler(seed=1)
    for level in np.linspace(0, 255, 5000):
        sampler.add_picture(np.full((16, 16), level, np.uint8), drift.EVERY_S)
    light = sampler.arrays()["looks"][:, 0, 0, 0].astype(float)
    levels = np.exp(light / drift.LIGHT_WEIGHT) - drift.DARK_LEVELS
    assert levels == pytest.approx(np.linspace(0, 255, drift.MAX_LOOKS), abs=25)
    assert (np.diff(levels) >= 0).all()


def test_a_missing_short_or_damaged_sample_is_not_comparable(day):
    looks = day["looks"]
    assert drift.comparable(day)
    assert not drift.comparable({})
    assert not any(drift.comparable({"looks": bad}) for bad in (looks[:3], looks[..., :2], looks * np.nan))


def test_footage_that_is_the_same_costs_no_two_sample_test(day, monkeypatch):
    monkeypatch.delattr(drift, "two_sample_test")
    assert drift.compare(day, sample(replace(PLAZA, seed=3), 5)).verdict == "same"


def test_a_switch_to_or_from_infrared_counts_only_if_the_reference_has_none_of_it():
    def reference(*pictures):
        sampler = drift.Sampler()
        for index, picture in enumerate(pictures):
            sampler.add_colour(Frame(index, index * drift.COLOUR_EVERY_S, picture))
        return sampler.arrays()

    colour = ArrayPicture(PLAZA.draw(0))
    grey = ArrayPicture(colour.grey(PLAZA.size))
    references = reference(colour), reference(grey), reference(colour, grey), reference()
    assert [drift.switched(each, grey) for each in references] == ["infrared", None, None, None]
    assert [drift.switched(each, colour) for each in references] == [None, "colour", None, None]
