import numpy as np
import pytest

from oddwatch.jobs.evaluation.measures import auroc
from oddwatch.jobs.evaluation.search import search_weights


@pytest.mark.parametrize("count", [3, 8])
def test_the_search_favours_the_telling_cue_and_drops_the_misleading_one(count):
    truth = np.arange(400) < 200
    evidence = np.random.default_rng(0).normal(size=(400, count))
    evidence[truth, :2] += (2, -2)
    weights = search_weights(lambda weights: auroc(truth, evidence @ weights), count)
    assert weights[0] > weights[2:].max()
    assert weights[1] == 0


@pytest.mark.parametrize("count", [1, 4, 6])
@pytest.mark.parametrize("merit", [None, 70.0])
def test_weights_stay_at_one_when_nothing_is_better(count, merit):
    assert search_weights(lambda weights: merit, count).tolist() == [1] * count
