import numpy as np
import pytest

from oddwatch.scoring.calibration import footage_s_for, scales_of, threshold_for
from oddwatch.scoring.cues.place import Place
from oddwatch.scoring.cues.speed import Speed

HOUR_S = 3600


def peaks(hours, seed):
    """Six hundred an hour, of which 600·exp(4 − t) pass a threshold t."""
    return np.sort(4 + np.random.default_rng(seed).exponential(size=int(600 * hours)))[::-1]


@pytest.mark.parametrize(("hours", "per_day"), [(2, 240), (1, 5)])
def test_the_threshold_gives_the_rate_that_was_asked_for(hours, per_day):
    fits = [threshold_for(peaks(hours, seed), hours * HOUR_S, per_day) for seed in range(40)]

    assert {supported for _, supported in fits} == {per_day}
    assert np.median([24 * 600 * np.exp(4 - threshold) for threshold, _ in fits]) == pytest.approx(
        per_day, rel=0.3
    )


@pytest.mark.parametrize("per_day", [1, 5, 1000])
def test_the_footage_that_a_rate_is_said_to_take_supports_it_and_less_does_not(per_day):
    enough, less = (
        threshold_for(peaks(1, 0), share * footage_s_for(per_day), per_day)[1] for share in (1, 0.9)
    )
    assert enough == per_day < less


def test_two_oddities_do_not_move_the_threshold():
    clean = peaks(0.1, 0)
    odd = np.concatenate([[60, 50], clean[2:]])
    assert threshold_for(odd, 360, 5) == threshold_for(clean, 360, 5)


@pytest.mark.parametrize(("footage_s", "weight"), [(20, 0.5), (HOUR_S, 1)])
def test_short_footage_says_less_of_places_than_of_speeds(footage_s, weight):
    scales = scales_of([Speed, Place], [np.linspace(0, 1, 100)] * 2, 1 / 15, footage_s)

    assert (scales["speed"].weight, scales["place"].weight) == pytest.approx((1, weight), abs=0.01)
