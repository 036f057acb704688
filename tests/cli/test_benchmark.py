import json

import pytest

from oddwatch.live import capacity
from oddwatch.types import Size
from support.cli import oddwatch


def test_it_counts_whole_cameras_from_the_rates_that_it_measures(monkeypatch):
    # Real trials, each of which is then taken to have given a known rate, so that no speed is asserted.
    measured, trials, rates_hz = capacity.frames_per_s, [], iter([20, 100, 30, 400])

    def frames_per_s(model, video, cameras, duration_s):
        trials.append(cameras)
        measured(model, video, 2, 0.1)
        return next(rates_hz)

    monkeypatch.setattr(capacity, "frames_per_s", frames_per_s)
    ran = oddwatch(
        "benchmark", "--size", "160x90", "--fps", "10", "--preset", "lite", "--device", "cpu", "--json"
    )

    assert ran.status == 0
    assert json.loads(ran.output) == {
        "busy": int(10 * capacity.BUSY_SHARE),
        "quiet": int(40 * capacity.QUIET_SHARE),
        "preset": "lite",
        "width": 160,
        "height": 90,
        "fps": 10,
        "codec": "h264",
    }
    assert trials[1::2] == [3, 4]


@pytest.mark.parametrize("typed", ["1920x1080", "1920X1080", " 1920 × 1080 "])
def test_a_size_may_be_typed_in_the_usual_ways(monkeypatch, typed):
    asked = []
    monkeypatch.setattr(
        capacity, "measure", lambda *given, **_: asked.append(given) or capacity.Capacity(2, 5, "lite")
    )

    lines = oddwatch("benchmark", "--size", typed).output.splitlines()

    assert asked == [(Size(1920, 1080), 15, "h264")]
    assert [line.split()[:2] for line in lines[1:]] == [["2", "busy,"], ["5", "quiet,"]]


@pytest.mark.parametrize(
    ("flag", "value"),
    [("--size", size) for size in ("1080p", "641x360", "0x0", "9000x9000")]
    + [("--fps", "0"), ("--fps", "nan"), ("--seconds", "1e9")],
)
def test_what_no_camera_sends_is_refused_by_name(flag, value):
    assert oddwatch("benchmark", flag, value).status.startswith(f"oddwatch: {flag} takes ")
