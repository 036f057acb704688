import numpy as np
import pytest

from oddwatch.scoring.mc2st.features import SIZE, binned, difference, motion_samples

BLACK = np.zeros(SIZE[::-1], np.uint8)


def test_the_blur_does_not_darken_the_borders():
    assert difference(BLACK + 51, BLACK) == pytest.approx(0.2)


def test_an_odd_map_shares_its_middle_among_the_bins():
    feature_map = np.zeros((13, 13, 2))
    feature_map[6, 6], feature_map[0, 12] = 1, 10
    bins = binned(feature_map)
    assert bins.shape == (4, 7 * 7 * 2)
    assert bins.sum(axis=1).tolist() == [2, 22, 2, 2]


def test_a_cell_that_moves_is_kept_and_noise_is_not():
    random = np.random.default_rng(0)
    pictures = [random.integers(100, 106, BLACK.shape, np.uint8) for _ in range(12)]
    pictures[7][72:78, 22:28] = 255

    samples = np.array(list(motion_samples(iter(pictures))))

    assert samples.shape == (12, 4, 4800)
    kept = np.count_nonzero(samples, axis=2)
    assert kept[5:10, 2].min() > 90
    assert kept.sum() == kept[5:10, 2].sum() <= 500
