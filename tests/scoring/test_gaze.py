import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from oddwatch.scoring import gaze
from oddwatch.scoring.boxes import within
from oddwatch.scoring.objects import Objects, Scenery
from oddwatch.types import Size

PICTURE = Size(640, 360)
EVERYWHERE = gaze.sight(gaze.whole(PICTURE), PICTURE, PICTURE)
CORNER = gaze.sight((0, 0, 320, 224), PICTURE, PICTURE)
shares = st.floats(0, 1)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(
    st.sampled_from([PICTURE, Size(360, 640), Size(640, 427), Size(640, 40)]),
    st.lists(st.tuples(shares, shares, shares, shares), min_size=1, max_size=4),
)
def test_a_window_has_a_compiled_size_and_shows_every_mover_whole(picture, corners):
    movers = np.sort(np.reshape(corners, (-1, 2, 2)) * picture, axis=1).reshape(-1, 4)

    left, top, right, bottom = window = gaze.window_around(movers, picture)

    assert (right - left, bottom - top) in gaze.input_sizes(picture)
    assert min(left, top) >= 0
    assert within(movers, gaze.sight(window, picture, picture)).all()


def test_one_walker_costs_under_a_third_of_the_picture():
    left, top, right, bottom = gaze.window_around(np.array([[500.0, 200, 530, 280]]), PICTURE)
    assert (right - left) * (bottom - top) < 640 * 360 / 3


def judged(scenery, box, sight, time_s):
    """Whether a detection counts as moving while a mover covers it."""
    boxes = np.array([box], float)
    objects = Objects(boxes, np.zeros((1, 1)), np.zeros((1, 2, 1, 1), np.uint8), np.zeros((1, 0)))
    return len(scenery.without(objects, boxes, sight, time_s)) == 1


def test_a_parked_thing_is_remembered_while_the_detector_looks_elsewhere():
    scenery, parked = Scenery(), [500, 250, 560, 300]
    assert [judged(scenery, parked, EVERYWHERE, time_s) for time_s in range(6)][::5] == [True, False]

    for time_s in range(6, 100):
        judged(scenery, [time_s, 10, time_s + 2, 50], CORNER, time_s)

    assert not judged(scenery, parked, EVERYWHERE, 100)


def test_a_thing_that_the_window_cuts_is_not_judged():
    assert judged(Scenery(), [250, 100, 300, 150], CORNER, 0)
    assert not judged(Scenery(), [270, 100, 320, 150], CORNER, 0)
