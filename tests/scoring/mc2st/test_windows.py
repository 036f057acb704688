import numpy as np
import pytest

from oddwatch.scoring.mc2st.windows import Windows, look_ahead_scores


def windows_of(history, count, score_at=lambda last: 0.6, gap_at=None):
    """The numbers, from 1, of the frames in each window's two classes."""
    seen = []

    def ensemble(samples, signs, costs, random):
        frames = samples[0, :, 0]
        seen.append((frames[signs < 0].tolist(), frames[signs > 0].tolist()))
        return np.array([score_at(frames[-1])])

    windows = Windows(history, np.random.default_rng(0), ensemble)
    for frame in range(1, count + 1):
        if frame == gap_at:
            windows.interrupt()
        windows.add(np.array([[frame]]))
    return seen


def test_a_window_sets_eleven_frames_against_the_next_ten_every_five():
    assert windows_of("none", 100) == [
        (list(range(start, start + 11)), list(range(start + 11, start + 21))) for start in range(1, 81, 5)
    ]


def test_random_history_joins_from_frame_66_and_slowly_renews():
    older = [frames for frames, _ in windows_of("random", 3000)]
    assert {len(frames) for frames in older[:13]} == {11}
    assert {len(set(frames)) for frames in older[13:]} == {21}
    assert older[13][10] == 66
    assert max(older[13][:10]) <= 50
    assert 1500 < min(older[-1]) < 2700


def test_screened_history_joins_only_while_scores_are_above_their_mean():
    seen = windows_of("screened", 400, lambda last: 0.9 if 200 < last < 250 else 0.7 - last / 10_000)
    with_history = [newer[-1] for older, newer in seen if len(older) > 11]
    # The high windows' newer frames are 192 to 246, and a window looks at those 15 to 25 before its last.
    assert with_history == list(range(211, 267, 5))


def test_no_window_spans_a_gap():
    seen = windows_of("none", 100, gap_at=50)
    assert all(newer[-1] < 50 or older[0] >= 50 for older, newer in seen)
    assert seen[-1][0][0] > 50


def test_published_scores_peak_around_the_frames_that_changed():
    before, after = np.random.default_rng(0).random((2, 4, 1000), np.float32) ** 4
    (scores,) = look_ahead_scores([before] * 100 + [after] * 100, [Windows("none", None)])
    assert 95 <= scores.argmax() <= 110
    assert scores[50] == pytest.approx(11 / 21)
