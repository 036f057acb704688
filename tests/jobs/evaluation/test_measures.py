import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from oddwatch.jobs.evaluation.measures import alert_intervals, auroc, centred, min_max, outcome
from oddwatch.types import Event, FrameResult

TIMES_S = np.arange(200) / 10


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 5)), min_size=1))
def test_auroc_agrees_with_scikit_learn_ties_included(frames):
    truth, scores = map(np.array, zip(*frames, strict=True))
    expected = pytest.approx(100 * roc_auc_score(truth, scores)) if len(set(truth)) == 2 else None
    assert auroc(truth, scores) == expected


@pytest.mark.parametrize("fps", [10, 60])
def test_centred_smoothing_spreads_as_many_seconds_each_way_at_any_rate(fps):
    times_s = np.arange(4 * fps + 1) / fps
    spread = centred((times_s == 2).astype(float), times_s)
    assert spread == pytest.approx(spread[::-1])
    assert np.sqrt(spread @ (times_s - 2) ** 2) == pytest.approx(0.25, abs=0.01)


def test_one_frame_or_equal_scores_divide_nothing_by_zero():
    assert centred(np.array([3.0]), np.array([0.0])).tolist() == [3]
    assert min_max(np.array([3.0, 3.0])).tolist() == [0, 0]
    assert min_max(np.array([3.0, 4.0, 7.0])).tolist() == [0, 0.25, 1]


def test_an_alert_counts_from_when_it_was_announced_and_apart_from_other_alerts():
    def event(number, state):
        return Event(number, 0, state, 0.0, None, 0.9, (0, 0, 1, 1), "speed", "")

    changes = {
        2: [event(1, "started")],
        3: [event(2, "started"), event(1, "updated")],
        6: [event(1, "ended")],
    }
    results = [FrameResult(at, at, 0.5, True, events=tuple(changes.get(at, ()))) for at in range(9)]
    assert alert_intervals(results) == [(2, 5), (3, 8)]


def test_an_event_is_caught_only_by_an_alert_that_overlaps_it():
    labelled = [(2, 4), (8, 9), (14, 15)]
    assert outcome(TIMES_S, labelled, [(3.5, 3.6), (2.5, 3), (7, 8), (15.1, 16)]).delays_s == [0.5, 0, None]


def test_an_alert_is_false_only_over_a_second_from_every_label():
    assert outcome(TIMES_S, [(5, 6)], [(3, 3.9), (3.5, 4), (7, 9), (7.1, 8)]).false_alerts == [
        (3, 3.9),
        (7.1, 8),
    ]


def test_an_alert_that_never_ends_shows_in_the_normal_time():
    endless = outcome(TIMES_S, [(5, 6)], [(0, 19.9)])
    assert (endless.delays_s, endless.false_alerts) == ([0], [])
    assert endless.alerting_normal_s == endless.normal_s == pytest.approx(16.9)
    assert outcome(TIMES_S, [(5, 6)], [(5, 9)]).alerting_normal_s == pytest.approx(2)
