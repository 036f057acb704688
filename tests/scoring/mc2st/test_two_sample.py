from dataclasses import astuple, replace

import numpy as np
import pytest
from scipy.signal import lfilter
from scipy.stats import norm

from oddwatch.scoring.mc2st.two_sample import Outcome, independent_rows, two_sample_test

ALPHA = 0.05
TRIALS = 500


def nearest_means(rows, is_second, asked):
    """Five classifiers that share most of their features, so that their answers are far from independent."""
    first, second = rows[~is_second].mean(axis=0), rows[is_second].mean(axis=0)
    votes = (asked - (first + second) / 2) * (second - first)
    return np.array([np.delete(votes, left_out, axis=1).sum(axis=1) > 0 for left_out in range(5)])


def trials(shift=0.0, sizes=(200, 200), correlation=0.0, told=0.0):
    for seed in range(TRIALS):
        random = np.random.default_rng(seed)
        first, second = (
            lfilter([1], [1, -correlation], random.standard_normal((size, 10)), axis=0) for size in sizes
        )
        yield two_sample_test(first, second + shift, nearest_means, told)


def rejected(outcomes):
    return np.mean([outcome.rejects(ALPHA) for outcome in outcomes])


@pytest.mark.parametrize("sizes", [(200, 200), (400, 40)])
def test_equal_distributions_are_rejected_about_alpha_of_the_time(sizes):
    assert 0.02 <= rejected(trials(sizes=sizes)) <= 0.08


def test_taking_the_classifiers_for_independent_would_reject_far_too_often():
    assert rejected(replace(outcome, c0=0.0) for outcome in trials()) > 0.15


def test_neighbours_that_are_alike_count_for_less():
    assert rejected(trials(correlation=0.8)) > 0.12
    assert rejected(trials(correlation=0.8, told=0.8)) <= 0.08


def test_the_theorem_predicts_the_power():
    outcomes = list(trials(shift=0.13))
    predicted = Outcome(*np.mean([astuple(each) for each in outcomes], axis=0)).power(ALPHA)
    assert 0.3 < predicted < 0.8
    assert rejected(outcomes) == pytest.approx(predicted, abs=0.07)


@pytest.mark.parametrize("copies", [1, 5])
def test_copies_of_one_classifier_give_the_plain_binomial_test(copies):
    correct = np.tile(np.arange(50) < 30, (copies, 1))
    outcome = Outcome.of((correct, correct), (50, 50))
    assert outcome.accuracy == pytest.approx(0.6)
    assert outcome.p_value == pytest.approx(norm.sf(2))
    assert outcome.threshold(ALPHA) == pytest.approx(0.5 + 1.6449 * 0.05, abs=1e-4)
    assert outcome.power(ALPHA) == pytest.approx(norm.cdf((1 - 1.6449 * 0.5) / 0.24**0.5), abs=1e-4)


def test_rows_that_are_all_alike_are_worth_one():
    assert [independent_rows(40, correlation) for correlation in (0, 1)] == pytest.approx([40, 1])
