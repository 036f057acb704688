from dataclasses import replace

import pytest

from oddwatch.live.learning.selection import DAY_S, RECURRING_DAYS, Precedents, surplus
from oddwatch.scoring.rules import Verdict
from oddwatch.store.events import Anomaly
from oddwatch.store.samples import Alert, SampleClip

HERE, THERE = (0.1, 0.1, 0.3, 0.4), (0.6, 0.5, 0.8, 0.9)
LORRY = Alert(start_s=8, end_s=10, reason="place", box=HERE, peak_score=0.7)
NORMAL = Verdict("place", HERE, 0.7, real=False)


def clip(at=0.0, **changes):
    usual = {
        "key": str(at),
        "camera": "gate",
        "at": at,
        "duration_s": 20,
        "light": "colour 7",
        "novel": False,
    }
    return SampleClip(**usual | {"size_bytes": 1000} | changes)


def past(times, **changes):
    return [replace(Anomaly(1, at, at + 2, "place", HERE, 0.7, None, None), **changes) for at in times]


def spans(anomalies=(), verdicts=(), alerts=(LORRY,)):
    return list(Precedents(anomalies, [], verdicts).normal_spans(clip(alerts=alerts)))


LEFT_OUT, WHOLE = [(0, 5), (13, 20)], [(0, 20)]
EVERY_DAY = [day * DAY_S for day in range(RECURRING_DAYS)]


def test_what_alerted_is_left_out_with_a_margin():
    assert spans(alerts=()) == WHOLE
    assert spans() == LEFT_OUT
    assert spans(alerts=[LORRY.model_copy(update={"reason": "dwell"})]) == [(13, 20)]


def test_what_was_called_normal_is_learned_for_that_reason_and_place_only():
    assert spans(verdicts=(NORMAL,)) == WHOLE
    assert spans(verdicts=(replace(NORMAL, box=THERE),)) == LEFT_OUT
    assert spans(verdicts=(replace(NORMAL, reason="speed"),)) == LEFT_OUT


def test_what_recurs_on_separate_days_is_learned_unless_it_was_called_real():
    assert spans(past(EVERY_DAY)) == WHOLE
    assert spans(past(EVERY_DAY), verdicts=(replace(NORMAL, real=True),)) == LEFT_OUT


@pytest.mark.parametrize(
    "anomalies",
    [
        past(EVERY_DAY[1:]),
        past(range(0, 2 * DAY_S, 600)),
        past(EVERY_DAY, box=THERE),
        past(EVERY_DAY, reason="speed"),
        past(EVERY_DAY, peak_score=0.52),
    ],
    ids=["too few days", "often within two days", "elsewhere", "for another reason", "far milder"],
)
def test_other_repeats_excuse_nothing(anomalies):
    assert spans(anomalies) == LEFT_OUT


def test_alerts_outside_the_schedule_recur_too():
    assert Precedents([], [clip(at, alerts=[LORRY]) for at in EVERY_DAY], ()).excuse(LORRY)


def sampled(clips, most_s=600, most_bytes=1e9, tried_at=0):
    kept = []
    for each in clips:
        kept.append(each)
        for deleted in surplus(kept, most_s, most_bytes, tried_at):
            kept.remove(deleted)
    return kept


def test_the_sample_spans_its_days_and_a_long_night_leaves_the_day_in_it():
    hours = [hour / 4 for hour in range(4 * 24 * 5)]
    kept = sampled(clip(3600 * hour, light="colour 7" if hour % 24 < 4 else "grey 6") for hour in hours)
    assert len(kept) == 30
    for light in "colour 7", "grey 6":
        assert sum(each.light == light for each in kept) == 15
        assert {each.at // DAY_S for each in kept if each.light == light} == {0, 1, 2, 3, 4}


def test_a_full_sample_makes_room_for_a_changed_scene():
    old = [clip(900.0 * index) for index in range(30)]
    new = [clip(30_000.0 + 20 * index, novel=True) for index in range(10)]
    assert sampled([*old, *new])[-10:] == new


def test_the_sample_keeps_within_its_bytes():
    assert len(sampled((clip(900.0 * index) for index in range(30)), most_bytes=4500)) == 4
    assert sampled([clip(size_bytes=9000)], most_bytes=4500) == []
