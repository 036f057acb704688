from contextlib import closing
from itertools import count

import cv2
import pytest
from matplotlib.figure import Figure

from oddwatch.errors import SettingsError
from oddwatch.jobs.plots import Timeline, plotted
from oddwatch.types import Event, FrameResult


def drawn(results):
    timeline, axes = Timeline(), Figure().subplots()
    for result in results:
        timeline.add(result)
    timeline.draw(axes)
    return axes.lines[-1].get_data()


def test_a_long_run_keeps_few_points_and_still_shows_a_one_frame_peak():
    times_s, scores = drawn(
        FrameResult(at, at / 10, 0.9 if at == 77_777 else 0.1, False) for at in range(100_000)
    )
    assert 1000 < len(scores) <= 4000
    assert scores.max() == 0.9
    assert times_s[scores.argmax()] == pytest.approx(7777.7, abs=4)


def test_clips_follow_one_another():
    times_s, _ = drawn(FrameResult(at, at, 0.1, False, clip=clip) for clip in "ab" for at in range(3))
    assert times_s.tolist() == [0, 1, 2, 2, 3, 4]


def test_an_interrupted_stream_still_gets_its_plot(tmp_path):
    endless = (FrameResult(at, at, 0.1, False) for at in count())
    with closing(plotted(endless, tmp_path / "plot.PNG")) as results:
        assert [next(results).frame for _ in range(3)] == [0, 1, 2]
    assert cv2.imread(str(tmp_path / "plot.PNG")).std() > 0


def test_events_are_named_and_clip_names_stay_text(tmp_path):
    event = Event(1, 1, "started", 1.0, None, 0.9, (0, 0, 1, 1), "dwell", "")
    results = [
        FrameResult(at, at, 0.9, True, events=(event,), clip=clip)
        for clip in ("a", r"$\no$")
        for at in (0, 2)
    ]
    assert list(plotted(results, tmp_path / "plot.svg")) == results
    assert (tmp_path / "plot.svg").read_text().count("dwell") == 2


@pytest.mark.parametrize(("name", "cause"), [("plot.txt", r"\.png"), ("missing/plot.png", "no folder")])
def test_a_plot_that_cannot_be_saved_is_refused_before_any_scoring(tmp_path, name, cause):
    with pytest.raises(SettingsError, match=cause):
        next(plotted([FrameResult(0, 0, 0.1, False)], tmp_path / name))
