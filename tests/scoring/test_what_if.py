import numpy as np
import pytest

import oddwatch
from oddwatch.scoring.rules import Rules
from oddwatch.scoring.what_if import near_misses, still_alerting
from oddwatch.video.plaza import DEMO


def test_a_near_miss_holds_through_a_dip_and_is_not_part_of_an_alert_that_happened():
    seconds = np.array([0, 1, 2, 3, 4, 5, 6, 60.0])
    peaks = np.array([0.3, 0.4, 0.3, 0.4, 0.1, 0.4, 1.0, 0.35])
    assert near_misses(seconds, peaks, 0.0) == []
    assert near_misses(seconds, peaks, 1.0) == [1, 60]


def test_a_lower_sensitivity_keeps_the_events_with_enough_evidence():
    assert [still_alerting(np.array([0.5, 0.66, 0.67]), by) for by in (0, -1)] == [3, 1]


def test_the_estimate_is_near_what_the_scorer_then_does(plaza_bundle):
    model = oddwatch.load(plaza_bundle, device="cpu")
    scorers = {sensitivity: model.scorer(Rules(sensitivity)) for sensitivity in (-1, 0, 1)}
    seconds = np.arange(45.0)
    peaks, events = np.zeros_like(seconds), {sensitivity: {} for sensitivity in scorers}
    for frame in DEMO.clip(duration_s=len(seconds)).frames():
        for sensitivity, scorer in scorers.items():
            result = scorer.step(frame)
            events[sensitivity] |= {event.id: event.peak_score for event in result.events}
            if sensitivity == 0:
                peaks[int(frame.time_s)] = max(peaks[int(frame.time_s)], result.score)
    happened = np.array(list(events[0].values()))
    estimated = {by: still_alerting(happened, by) + len(near_misses(seconds, peaks, by)) for by in scorers}
    assert estimated[0] == len(happened) > 3
    assert estimated == pytest.approx({by: len(events[by]) for by in scorers}, rel=0.5)
