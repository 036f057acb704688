import numpy as np
import pytest

from oddwatch.scoring.ring import Ring, Ticker, dynamic_image, rank_weights


def test_the_rank_weights_are_the_papers():
    published = [-12.219, -3.219, 0.281, 1.948, 2.698, 2.898, 2.731, 2.303, 1.678, 0.900]
    assert rank_weights(10) == pytest.approx(published, abs=0.001)


def test_flicker_leaves_no_mark_on_a_dynamic_image_and_motion_does():
    view = np.random.default_rng(0).integers(50, 200, (20, 20))
    assert (
        np.abs(dynamic_image([(view * gain).astype(np.uint8) for gain in np.linspace(0.7, 1.2, 10)])).max()
        < 30
    )
    assert np.abs(dynamic_image([np.roll(view, step, 1).astype(np.uint8) for step in range(10)])).max() > 500


def test_the_ring_goes_by_time_and_not_by_count():
    ring = Ring(rate_hz=30)
    for index in range(20):
        ring.add(index / 15, np.array(index))
    assert ring.frames() == [14, 15, 15, 16, 16, 17, 17, 18, 18, 19]


@pytest.mark.parametrize("fps", [15, 30, 60])
def test_ticks_keep_their_rate_despite_jitter(fps):
    ticker, jitter = Ticker(15), np.random.default_rng(0).uniform(-0.001, 0.001, 10 * fps)
    assert 150 <= sum(ticker.due(index / fps + each) for index, each in enumerate(jitter)) <= 200
