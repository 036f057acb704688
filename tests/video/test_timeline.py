import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oddwatch.video.timeline import LiveTimeline, Timeline

WRAP_S = 2**33 / 90_000


def recorded(stamps_s, step_s=0.04):
    timeline = Timeline(step_s)
    return [timeline.place(stamp_s) for stamp_s in stamps_s]


def live(stamps_s, arrivals_s):
    timeline = LiveTimeline(0.04)
    moments = [timeline.place(*pair) for pair in zip(stamps_s, arrivals_s, strict=True)]
    return np.array([moment.time_s for moment in moments]), [i for i, m in enumerate(moments) if m.after_gap]


@pytest.mark.parametrize("jump_s", [3600, 11, -0.5, -WRAP_S])
def test_a_clock_jump_is_closed_up_and_marked(jump_s):
    stamps_s = [500 + index * 0.1 + (jump_s if index >= 10 else 0) for index in range(20)]

    moments = recorded(stamps_s)
    times_s, gaps = live(stamps_s, np.arange(20) * 0.1)

    assert [moment.time_s for moment in moments] == pytest.approx(np.arange(20) * 0.1)
    assert times_s == pytest.approx(np.arange(20) * 0.1)
    assert [index for index, moment in enumerate(moments) if moment.after_gap] == gaps == [10]


@pytest.mark.parametrize(
    ("stamps_s", "step_s"), [([0, 0.04, 0.24, 1.24, 1.28, 5.28], 0.04), ([0, 60, 120, 180], 60)]
)
def test_a_variable_or_very_low_rate_is_kept(stamps_s, step_s):
    assert [moment.time_s for moment in recorded(stamps_s, step_s)] == stamps_s


@given(st.lists(st.tuples(st.none() | st.integers(-(10**8), 10**8), st.integers(0, 5000)), min_size=1))
def test_time_starts_at_zero_and_grows_whatever_the_clocks_do(frames):
    stamps_s = [None if stamp_ms is None else stamp_ms / 1000 for stamp_ms, _ in frames]
    arrivals_s = np.cumsum([wait_ms / 1000 for _, wait_ms in frames])

    for times_s in ([moment.time_s for moment in recorded(stamps_s)], live(stamps_s, arrivals_s)[0]):
        assert times_s[0] == 0
        assert (np.diff(times_s) > 0).all()


def test_good_stamps_win_over_bursts_and_stalls():
    times_s, gaps = live(np.arange(60) * 0.1, np.arange(60) // 30 * 3.0)

    assert times_s == pytest.approx(np.arange(60) * 0.1)
    assert not gaps


@pytest.mark.parametrize("stamps", ["missing", "frozen", "made on sending"])
def test_bursts_are_spread_out_when_stamps_are_useless(stamps):
    arrivals_s = np.arange(200) // 5 * 0.5 + np.arange(200) % 5 * 0.001
    stamps_s = {"missing": [None] * 200, "frozen": [7.0] * 200, "made on sending": arrivals_s}[stamps]

    times_s, gaps = live(stamps_s, arrivals_s)

    assert np.diff(times_s)[10:].min() > 0.085
    assert times_s[-1] == pytest.approx(19.9, abs=0.3)
    assert not gaps


def test_a_camera_that_slows_down_is_followed_at_once():
    arrivals_s = np.cumsum([0.04] * 100 + [0.2] * 20)

    assert np.diff(live([None] * 120, arrivals_s)[0])[99:] == pytest.approx(0.2, abs=1e-5)


def test_a_real_pause_is_kept_and_marked():
    arrivals_s = np.cumsum([0.1] * 30 + [5] + [0.1] * 29)

    for stamps_s in (arrivals_s, [None] * 60):
        times_s, gaps = live(stamps_s, arrivals_s)
        assert times_s == pytest.approx(arrivals_s - 0.1)
        assert gaps == [30]


def test_a_stated_rate_that_no_camera_has_gives_no_step():
    timeline = LiveTimeline(1 / 90_000)
    moments = [timeline.place(stamp_s, 0.0) for stamp_s in (None, 0.2, 0.4)]

    assert [moment.after_gap for moment in moments] == [False, True, False]
    assert moments[2].time_s - moments[1].time_s == pytest.approx(0.2)
