import math
from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest

import oddwatch
from oddwatch.scoring.boxes import overlap
from oddwatch.scoring.rules import Rules, Verdict
from oddwatch.types import Size
from oddwatch.video.plaza import VIEW, Oddity, Plaza, day_and_night
from support.conditions import CONDITIONS

RUNNER = Oddity("runner", 3)


@pytest.fixture(scope="module")
def model(plaza_bundle):
    return oddwatch.load(plaza_bundle)


@pytest.fixture(scope="module")
def detecting_model(trained, weights):
    return oddwatch.load(trained("plaza-default", Plaza(seed=1).clip(duration_s=60), weights=weights))


def frames(*oddities, seconds=10, **options):
    return list(Plaza(seed=2, oddities=oddities, **options).clip(duration_s=seconds).frames())


def first_alert(model, oddity, seconds, **options):
    """The first event, and whether its box was on the oddity."""
    results = model.score(frames(oddity, seconds=seconds, **options)).frames
    result = next(result for result in results if result.events)
    event, size = result.events[0], options.get("size", VIEW)
    return event, overlap(np.array([event.box]), np.array([oddity.box(result.time_s, size)])).item() > 0.5


@pytest.mark.parametrize(
    ("kind", "reason", "words"),
    [
        ("runner", "speed", "times the usual speed"),
        ("wrong_way", "direction", "left, against the usual flow"),
        ("lawn", "place", "where hardly anything moves"),
        ("lingerer", "dwell", "stopped for"),
    ],
)
def test_each_oddity_alerts_where_it_is_and_for_its_own_reason(model, kind, reason, words):
    event, on_it = first_alert(model, Oddity(kind, 6), 20 if kind == "lingerer" else 10)

    assert (event.reason, on_it) == (reason, True)
    assert words in event.detail


def test_a_car_at_walking_pace_alerts_for_its_kind(detecting_model):
    results = detecting_model.score(frames(Oddity("parked_car", 0, stays_s=0), density=0))

    (event,) = results.events
    assert (event.reason, event.detail.split()[-1] in ("car", "truck")) == ("object", True)
    assert results.frames[0].score < 0.5


def test_a_cart_at_walking_pace_alerts_for_its_looks_with_no_detector():
    model = oddwatch.train(Plaza(seed=1, density=0.25).clip(duration_s=120), preset="lite")
    event, on_it = first_alert(model, Oddity("cart", 0), 8, density=0)
    assert (event.reason, on_it) == ("appearance", True)


def test_a_car_that_parks_is_one_event_that_ends_and_hides_no_other(model):
    car = Oddity("parked_car", 0, stays_s=math.inf)
    events = model.score(frames(car, Oddity("lawn", 20), seconds=100)).events

    assert [event.reason for event in events] == ["dwell", "place"]
    assert events[0].start_s < events[1].start_s < events[0].end_s < 70


def test_a_car_that_was_always_there_is_no_news(detecting_model):
    parked = Plaza(seed=2, oddities=(Oddity("parked_car", 0, stays_s=math.inf),)).clip(
        duration_s=15, start_s=20
    )
    assert detecting_model.score(parked).events == []


@pytest.mark.parametrize("condition", CONDITIONS)
def test_light_weather_and_codecs_raise_no_alert_and_hide_none(model, condition):
    events = model.score(CONDITIONS[condition](iter(frames(Oddity("runner", 6))))).events
    assert [(event.reason, event.start_s > 6) for event in events] == [("speed", True)]


def test_boxes_are_in_the_pixels_of_the_source(model):
    assert first_alert(model, RUNNER, 6, size=VIEW._replace(width=1280, height=720))[1]


def test_no_score_depends_on_a_later_frame_or_on_how_frames_are_batched(model):
    seen = frames(RUNNER, seconds=6)
    whole = [result.to_json() for result in model.stream(seen)]

    assert [result.to_json() for result in model.stream(seen[:67])] == whole[:67]
    assert [result.to_json() for result in map(model.scorer().step, seen)] == whole
    assert [each["frame"] for each in whole] == list(range(90))
    assert all(0 <= each["score"] < 1 for each in whole)


def test_the_detectors_scores_do_not_depend_on_later_frames_or_batches_either(detecting_model):
    seen = frames(RUNNER, seconds=5)
    alone = [result.score for result in map(detecting_model.scorer().step, seen)]
    assert [result.score for result in detecting_model.stream(seen[:60])] == pytest.approx(
        alone[:60], abs=0.001
    )


def test_each_clip_scores_as_it_does_alone_even_if_a_later_one_is_broken(model):
    clips = [Plaza(seed=2, oddities=[RUNNER]).clip(duration_s=4), Plaza(seed=3).clip(duration_s=1)]
    alone = [(each.score, each.alert) for clip in clips for each in model.stream(clip)]
    results = []

    def broken():
        raise oddwatch.errors.SourceError("unreadable")

    with pytest.raises(oddwatch.OddwatchError, match="unreadable"):
        results.extend(model.stream([*clips, SimpleNamespace(name="last", live=False, frames=broken)]))

    assert [(each.score, each.alert) for each in results] == alone
    assert [event.state for each in results for event in each.events][-1] == "ended"


def test_a_caller_may_fill_one_buffer_again_and_again(model):
    buffer, scorer, alerts = np.empty(VIEW[::-1], np.uint8), model.scorer(), []
    for frame in frames(RUNNER, seconds=6):
        buffer[:] = frame.picture.grey(VIEW)
        alerts.append(scorer.step(replace(frame, picture=oddwatch.ArrayPicture(buffer))).alert)
    assert alerts[-1]


def test_an_open_event_is_ended_when_its_source_breaks(model):
    def broken():
        yield from frames(RUNNER, seconds=6)
        raise oddwatch.errors.SourceError("the stream broke off")

    results = []
    with pytest.raises(oddwatch.OddwatchError):
        results.extend(model.stream(SimpleNamespace(name="gate", live=True, notes=[], frames=broken)))
    assert (len(results), results[-1].events[-1].state) == (90, "ended")


@pytest.mark.parametrize(
    ("options", "words"), [({"fps": 0.4}, "nothing is judged"), ({"size": Size(270, 480)}, "shape")]
)
def test_footage_whose_scores_would_mean_nothing_is_named(model, options, words):
    notes = []
    model.score(frames(seconds=8, **options), note=notes.append)
    assert words in notes[0]


def test_infrared_going_off_leaves_nobody_standing(model):
    dawn = Plaza(seed=12, light=partial(day_and_night, day_s=300)).clip(duration_s=45, start_s=810)
    assert model.score(dawn).events == []


def test_a_cut_is_no_anomaly(model):
    after = Plaza(seed=5).clip(duration_s=4, start_s=77).frames()
    later = [replace(frame, time_s=frame.time_s + 4, after_gap=not frame.index) for frame in after]
    assert model.score(frames(seconds=4) + later).events == []


def test_an_open_event_carries_on_through_a_change_of_model(model):
    scorer, changes = model.scorer(), []
    for frame in frames(RUNNER, seconds=12):
        if frame.index == 80:
            scorer.switch(model.bundle, model.networks)
        changes += scorer.step(frame).events

    assert {event.id for event in changes} == {1}
    assert changes[0].start_s < 80 / 15 < changes[-1].end_s


def test_an_ignored_zone_silences_only_itself(model):
    promenade = ((0, 0), (1, 0), (1, 0.6), (0, 0.6))
    seen = frames(RUNNER, Oddity("wrong_way", 3))

    assert {event.reason for event in model.score(seen).events} == {"speed", "direction"}
    assert {event.reason for event in model.score(seen, rules=Rules(ignored=(promenade,))).events} == {
        "direction"
    }


def test_a_verdict_holds_for_its_reason_and_place_only(model):
    (event,) = model.score(frames(RUNNER)).events
    normal = Verdict("speed", tuple(np.divide(event.extent, VIEW * 2)), event.peak_score, real=False)

    def reasons(*verdicts):
        return [each.reason for each in model.score(frames(RUNNER), rules=Rules(verdicts=verdicts)).events]

    assert reasons(normal) == []
    assert reasons(replace(normal, reason="place")) == ["speed"]
    assert reasons(replace(normal, box=(0, 0.8, 1, 1))) == ["speed"]
    assert reasons(normal, replace(normal, real=True)) == ["speed"]
    assert reasons(replace(normal, real=True), normal) == []
