from oddwatch.scoring.events import EventTracker
from oddwatch.types import Region, Size

SIZE = Size(640, 360)


def region(x, score=0.7, reason="speed"):
    return Region((x, 100, x + 20, 150), score, reason, "")


def changes(ticks):
    """Runs ten ticks a second."""
    tracker = EventTracker()
    return [event for index, regions in enumerate(ticks) for event in tracker.step(index / 10, regions, SIZE)]


def test_a_glitch_opens_no_event():
    assert changes([[region(0)], [region(0)], [], [region(0)], []]) == []


def test_a_moving_flickering_incident_is_one_event_with_its_peak():
    path = [[region(10 * step, 0.9 if step == 21 else 0.6)] if step % 7 < 5 else [] for step in range(40)]
    events = changes(path + [[]] * 15)

    assert [(event.id, event.seq, event.state) for event in events] == [
        (1, 1, "started"),
        (1, 2, "updated"),
        (1, 3, "ended"),
    ]
    assert (events[-1].start_s, events[-1].end_s, events[-1].peak_score) == (0, 3.9, 0.9)
    assert (events[-1].box[0], events[-1].extent) == (210, (0, 100, 410, 150))


def test_a_crowd_that_scatters_is_one_event_and_a_later_runner_elsewhere_is_another():
    crowd = [region(0), region(200)]
    events = changes([crowd] * 30 + [[*crowd, region(600)]] * 5)
    assert [event.start_s for event in events if event.state == "started"] == [0, 3]


def test_a_runner_who_passes_a_lingerer_is_an_event_of_its_own():
    lingerer = region(300, reason="dwell")
    events = changes(
        [[lingerer]] * 20 + [[region(280 + 10 * step, 0.9), lingerer] for step in range(10)] + [[]] * 15
    )
    assert [event.reason for event in events if event.state == "ended"] == ["dwell", "speed"]


def test_a_runner_who_is_hidden_for_a_second_is_one_event():
    events = changes([[] if 10 <= step < 20 else [region(15 * step)] for step in range(30)])
    assert {event.id for event in events} == {1}
