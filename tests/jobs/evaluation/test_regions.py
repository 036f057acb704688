import numpy as np
import pytest

from oddwatch.jobs.evaluation.regions import detection_criteria, match, tracks_of

BOX = np.array([0, 0, 0.1, 0.1])
ELSEWHERE = BOX + 0.5


def criteria(tracks, frames):
    """Each frame is a list of (box, score)."""
    detections = [
        (
            frame,
            np.reshape([box for box, _ in found], (-1, 4)),
            np.array([score for _, score in found], float),
        )
        for frame, found in enumerate(frames)
    ]
    return detection_criteria([match(tracks, detections)])


def test_masks_become_one_track_for_each_thing():
    masks = np.zeros((5, 10, 20), bool)
    for frame in range(4):
        masks[frame, 0:2, frame : frame + 4] = True
    masks[2:, 6:10, 10:15] = True
    moving, still = tracks_of(masks)
    assert (list(moving), list(still)) == ([0, 1, 2, 3], [2, 3, 4])
    assert still[2].tolist() == [0.5, 0.6, 0.75, 1.0]


def test_a_track_is_found_with_a_tenth_of_its_regions():
    track = dict.fromkeys(range(30), BOX)
    assert criteria([track], [[(BOX, 1)]] * 3 + [[]] * 27) == pytest.approx((10, 100))
    assert criteria([track], [[(BOX, 1)]] * 2 + [[]] * 28) == pytest.approx((100 / 15, 0))


def test_a_region_is_found_at_an_overlap_of_a_tenth():
    assert criteria([{0: BOX}], [[(BOX * 3.1, 1)]]) == (100, 100)
    assert criteria([{0: BOX}], [[(BOX * 3.2, 1)]]) == (0, 0)


def test_only_false_regions_that_score_as_high_cost_area():
    frames = [[(BOX, 0.5), (BOX, 0.4)], [(ELSEWHERE, 0.9)], [(BOX, 0.5)], [(ELSEWHERE, 0.1)] * 9]
    assert criteria([{0: BOX}], frames) == (50, 50)


def test_nothing_counts_past_one_false_region_a_frame():
    assert criteria([{0: BOX}], [[(BOX, 0.5)] + [(ELSEWHERE, 0.9)] * 3]) == (0, 0)


def test_there_is_no_figure_without_a_labelled_region():
    assert criteria([], [[(BOX, 0.5)]]) is None
