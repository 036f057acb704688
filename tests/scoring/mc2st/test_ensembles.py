import numpy as np
import pytest

from oddwatch.scoring.mc2st.ensembles import ENSEMBLES, sequential
from oddwatch.scoring.mc2st.solver import COST, balanced_costs
from support import liblinear

SIGNS = np.repeat([-1.0, 1.0], [11, 10])


@pytest.mark.parametrize("costs", [COST, balanced_costs(SIGNS)], ids=["plain", "balanced"])
@pytest.mark.parametrize("active", [1500, 900], ids=["dense", "mostly still"])
def test_sequential_removal_agrees_with_refitting_liblinear(active, costs):
    random = np.random.default_rng(0)
    samples = np.zeros((4, 21, 1500), np.float32)
    samples[..., :active] = random.random((4, 21, active)) ** 2
    samples[0, 11:, :200] += 0.3
    samples[1, :6] = samples[2, 15:] = 0

    expected = liblinear.sequential(samples, SIGNS, costs, random)

    assert np.ptp(expected) > 0.05
    assert sequential(samples, SIGNS, costs, random) == pytest.approx(expected, abs=0.01)


def test_a_row_that_loses_all_its_features_becomes_uniform():
    samples = np.zeros((1, 21, 1000), np.float32)
    samples[0, 11:, :25] = np.random.default_rng(0).random((10, 25))
    assert sequential(samples, SIGNS, COST, None) == pytest.approx([(1 + 9 * 11 / 21) / 10])


@pytest.mark.parametrize("name", ENSEMBLES)
def test_only_the_bin_that_changed_is_told_apart(name):
    random = np.random.default_rng(0)
    samples = np.tile(random.random((4, 1, 2000), np.float32), (1, 21, 1))
    samples[2, 11:] = random.random(2000) ** 4

    accuracies = ENSEMBLES[name](samples, SIGNS, COST, random)

    assert accuracies[2] > 0.9
    assert accuracies[[0, 1, 3]] == pytest.approx(11 / 21)


def test_a_change_in_a_few_features_fades_as_they_are_removed():
    samples = np.full((2, 21, 2000), 0.01, np.float32)
    samples[0, 11:, :20] = samples[1, 11:, :400] = 1
    shallow, deep = sequential(samples, SIGNS, COST, None)
    assert shallow < 0.6
    assert deep == 1
