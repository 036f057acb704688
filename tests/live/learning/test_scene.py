import pytest

from oddwatch.live.ingest import Arrival
from oddwatch.live.learning.scene import RATION_S, SETTLED_S, SceneWatch
from oddwatch.scoring.drift import Drift
from oddwatch.store import bundles
from oddwatch.types import Event
from oddwatch.video.plaza import DAY, DUSK, Plaza


@pytest.fixture(scope="module")
def bundle(plaza_bundle):
    return bundles.read(plaza_bundle)


def watching(bundle, relearns=True):
    watch = SceneWatch()
    watch.follow(bundle, watching=True, relearns=relearns, blanking=None)
    return watch


def show(watch, light, first_s, last_s, speed=1):
    for frame in Plaza(seed=5, fps=2, light=light).clip(last_s).frames():
        if frame.time_s >= first_s:
            watch.look(Arrival(frame, speed * frame.time_s, 0), urgently=False)


def admitted(watch, at, *reasons):
    events = [
        Event(hash((at, i)), 1, "started", 0, None, 0.8, (0, 0, 9, 9), r, "") for i, r in enumerate(reasons)
    ]
    return [event.reason for event in watch.admitted(tuple(events), at)]


def test_a_familiar_scene_changes_nothing(bundle):
    watch = watching(bundle)
    show(watch, DAY, 0, 40)
    assert (watch.bundle is bundle, watch.notice) == (True, None)
    assert admitted(watch, 40, "appearance", "place", "place") == ["appearance", "place", "place"]


def test_a_changed_scene_rations_every_reason_but_speed(bundle):
    watch = watching(bundle)
    show(watch, DUSK, 0, 15)
    assert watch.changed
    assert admitted(watch, 15, "appearance", "place", "place", "speed", "speed") == [
        "place",
        "speed",
        "speed",
    ]
    assert admitted(watch, 16, "place", "dwell") == ["dwell"]
    assert admitted(watch, 15 + RATION_S, "place") == ["place"]


def test_an_alert_at_the_switch_of_a_light_is_doubted_at_once(bundle):
    watch = watching(bundle)
    show(watch, DAY, 0, 5)
    frame = list(Plaza(seed=5, fps=2, light=DUSK).clip(6).frames())[-1]
    watch.look(Arrival(frame, 6, 0), urgently=True)
    assert (admitted(watch, 6, "appearance", "speed"), watch.notice) == (["speed"], None)


def test_doubt_that_the_test_cannot_settle_ends_in_a_notice(bundle, monkeypatch):
    monkeypatch.setattr(Drift, "verdict", "unsure")
    watch = watching(bundle)
    watch.look(Arrival(next(Plaza(seed=5, fps=2, light=DUSK).clip(1).frames()), 0, 0), urgently=True)
    show(watch, DUSK, 0, 25)
    assert (watch.bundle is bundle, watch.notice) == (False, None)
    show(watch, DUSK, 25, 65)
    assert watch.changed
    assert "relearning" in watch.notice


def test_a_floodlight_that_comes_and_goes_keeps_one_notice_until_all_has_settled(bundle):
    watch = watching(bundle)
    show(watch, DUSK, 0, 15)
    show(watch, DAY, 15, 40)
    assert (watch.changed, watch.bundle is bundle) == (False, True)
    assert "relearning" in watch.notice
    show(watch, DAY, 40, 55, speed=SETTLED_S)
    assert watch.notice is None


def test_a_camera_that_does_not_relearn_gets_the_notice_and_scores_as_before(bundle):
    watch = watching(bundle, relearns=False)
    show(watch, DUSK, 0, 15)
    assert "train its model" in watch.notice
    assert (watch.bundle is bundle, admitted(watch, 15, "appearance")) == (True, ["appearance"])
