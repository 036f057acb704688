import pickle
import subprocess
import sys
from dataclasses import replace
from itertools import chain, islice

import numpy as np
import pytest

from oddwatch.jobs.evaluation import evaluate
from oddwatch.jobs.model import untrained
from oddwatch.scoring.boxes import overlap
from oddwatch.scoring.cues.base import Scene
from oddwatch.scoring.cues.streaming import MEMORY_S
from oddwatch.scoring.grid import Grid
from oddwatch.scoring.observer import Observer
from oddwatch.scoring.pictures import ArrayPicture
from oddwatch.scoring.untrained import UNTRAINED
from oddwatch.types import Frame, Size
from oddwatch.video.plaza import Oddity, Plaza
from support.conditions import CONDITIONS
from support.panics import panics

PLAZA = Plaza(seed=2, size=Size(320, 180), fps=10)
EMPTY = replace(PLAZA, density=0)
WALKER = Oddity("walker", 0)


def played(*parts):
    """Clips' frames, one after another on one clock."""
    start_s = 0.0
    for frames in parts:
        for frame in frames:
            time_s = start_s + frame.time_s
            yield replace(frame, time_s=time_s)
        start_s = time_s + 0.1


def nobody(duration_s):
    picture = ArrayPicture(EMPTY.draw(0))
    return (Frame(second, float(second), picture) for second in range(duration_s + 1))


def on(event, oddity, size, times_s):
    boxes = [box for time_s in times_s if (box := oddity.box(time_s, size))]
    return overlap(np.array([event.box], float), np.array(boxes, float)).max() > 0.5


def test_every_frame_is_scored_at_once_and_marked():
    results = untrained().score(PLAZA.clip(3), all_regions=True).frames
    assert [result.to_json()["model"] for result in results] == [None] * 30
    assert all(result.regions and 0 < result.score < 0.5 for result in results[10:])
    assert results[-1].cues["mc2st"] > 0.03


def test_no_score_depends_on_a_later_frame_or_an_earlier_stream():
    model = untrained()
    whole = model.score(PLAZA.clip(6)).frames
    assert model.score(PLAZA.clip(4)).frames == whole[:40]


def test_it_imports_no_torch():
    code = (
        "import sys; from oddwatch.jobs.model import untrained; from oddwatch.video.plaza import Plaza;"
        "untrained().score(Plaza().clip(2)); sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_people_entering_an_empty_scene_in_the_first_minutes_raise_no_alert():
    alone = replace(EMPTY, oddities=(WALKER,)).clip(12).frames()
    assert untrained().score(played(nobody(120), alone, nobody(5), PLAZA.clip(8).frames())).events == []


@pytest.mark.parametrize("busy_s", [0, 5])
def test_after_ten_empty_minutes_one_walker_alerts_once(busy_s):
    walking = replace(EMPTY, oddities=(WALKER,)).clip(19)
    before = [PLAZA.clip(busy_s).frames()] if busy_s else []

    (event,) = untrained().score(played(*before, nobody(600), walking.frames())).events

    assert event.start_s - busy_s < 603
    assert (event.reason, event.detail) == ("motion", "movement after 10 min of stillness here")
    assert on(event, WALKER, EMPTY.size, np.arange(0, 18, 0.1))


def test_time_spent_disconnected_is_not_stillness():
    frames = replace(EMPTY, oddities=(WALKER,)).clip(5).frames()
    late = (replace(frame, time_s=frame.time_s + 3600) for frame in frames)
    assert untrained().score(chain(nobody(5), late)).events == []


@pytest.mark.parametrize(
    "name",
    [
        "brightness_step",
        "brightness_ramp",
        "flicker",
        "colour_to_grey",
        "sensor_noise",
        "rain",
        "camera_shake",
    ],
)
def test_light_and_weather_are_not_movement_even_after_long_stillness(name):
    assert untrained().score(played(nobody(600), CONDITIONS[name](EMPTY.clip(5).frames()))).events == []


@pytest.mark.parametrize(("size", "fps"), [(Size(320, 180), 10), (Size(800, 450), 25)])
def test_a_runner_among_walkers_alerts_even_after_a_reconnect(size, fps):
    runner = Oddity("runner", 24)
    frames = replace(PLAZA, size=size, fps=fps, oddities=(runner,)).clip(29).frames()

    events = untrained().score(replace(each, after_gap=each.index == 23 * fps) for each in frames).events

    assert events
    for event in events:
        assert event.start_s > runner.start_s
        assert event.reason == "speed"
        assert on(event, runner, size, np.arange(24, 29, 0.04))


@pytest.mark.parametrize("cue_type", UNTRAINED.preset.cues, ids=lambda cue: cue.name)
def test_a_cue_stops_growing(cue_type):
    size = Size(160, 90)
    observer = Observer(UNTRAINED.senses(size))
    *_, observation = (observer.look(frame)[0] for frame in islice(PLAZA.clip().frames(), 8))
    assert observation.movers
    cue, sizes = cue_type({}, Scene(Grid(size))).start(), []
    for _ in range(2):
        for _ in range(round(2 * MEMORY_S) if cue_type.name != "mc2st" else 200):
            cue.measure(replace(observation, interval_s=0.5))
        sizes.append(len(pickle.dumps(cue)))
    assert sizes[1] < 1.25 * sizes[0]


def test_ped2_is_ranked_well_and_its_normal_clips_are_quiet(test_data):
    scene = test_data / "footage" / "ped2"
    assert evaluate(scene, untrained()).summary.auroc >= 85
    assert untrained().score(scene / "train").events == []


def test_panics_alert_after_ten_calm_seconds(test_data):
    outcomes = list(panics(test_data / "footage", untrained()))
    assert len(outcomes) == 8
    assert sum(each.delays_s[0] is not None for each in outcomes) >= 7
    assert sum(len(each.false_alerts) for each in outcomes) <= 1
