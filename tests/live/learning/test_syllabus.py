"""What a camera's stored clips and events make it learn, and when."""

import pytest

from oddwatch.live.learning.selection import DAY_S
from oddwatch.live.learning.syllabus import Syllabus
from oddwatch.live.learning.timetable import FILL_EVERY_S, REST_S, SAMPLE_EVERY_S, plan
from oddwatch.settings import Learning
from oddwatch.store.database import Database
from oddwatch.store.events import EventStore, new_key
from oddwatch.store.media import MediaFolder
from oddwatch.store.samples import SampleClip, SampleStore
from oddwatch.store.versions import Course
from support.reports import anomaly

LIMITS = Learning(first_s=60, sample_s=600)


class Gate:
    def __init__(self, database, folder):
        for name in "media", "samples":
            (folder / name).mkdir()
        self.events = EventStore(database, MediaFolder(folder / "media"))
        self.samples = SampleStore(database, folder / "samples")

    def sample(self, *times, content=b"clip", **changes):
        for at in times:
            usual = {"camera": "gate", "duration_s": 20, "light": "colour 7", "novel": False}
            self.samples.add(SampleClip(key=new_key(), at=at, **usual | changes), content)

    def alert(self, at, verdict=None, **changes):
        report = anomaly(at=at, **changes)
        event = self.events.record(report)
        self.events.attach_clip(report.key, b"clip")
        self.events.judge(event.id, verdict)
        return f"event {event.id}"

    def syllabus(self, since=0):
        return Syllabus("gate", since, self.samples, self.events)

    def plan(self, now, has_model=True, scene_changed=False, limits=LIMITS, **course):
        course = Course(camera="gate", **course)
        return plan(self.syllabus(), course, limits, now, has_model=has_model, scene_changed=scene_changed)


@pytest.fixture
def gate(tmp_path):
    database = Database(tmp_path / "oddwatch.db")
    yield Gate(database, tmp_path)
    database.close()


def test_clips_of_events_called_normal_are_learned_and_real_ones_are_the_trial(gate):
    normal = gate.alert(1000, "normal")
    real = gate.alert(2000, "real", reason="place")
    gate.alert(2003, "normal")  # Its clip shows the real one too.
    gate.alert(3000, reason="dwell")
    assert [piece.name for piece in gate.syllabus().split(compared=False)[0]] == [normal]
    assert [each.piece.name for each in gate.syllabus().confirmed()] == [real]
    assert gate.syllabus(since=2500).confirmed() == []


def test_a_version_never_learns_from_what_it_is_tried_on(gate):
    gate.sample(0, 100)
    assert [len(part) for part in gate.syllabus().split(compared=False)] == [2, 0]
    assert [len(part) for part in gate.syllabus().split(compared=True)] == [1, 1]
    gate.sample(50, held_out=True)
    taught, tried = gate.syllabus().split(compared=True)
    assert (len(taught), [piece.name for piece in tried]) == (2, ["the clip of 1970-01-01T00:00:50.000Z"])


def test_a_changed_scene_is_gathered_at_once_but_tried_at_most_twice_an_hour(gate):
    gate.sample(10, 30, 50)
    assert gate.plan(REST_S, scene_changed=True, tried_at=0, tried_s=60).sample_every_s == 0
    gate.sample(70, 90, 110, novel=True)
    assert gate.plan(200, scene_changed=True, tried_at=0).waiting_for == "the next try, in 27 min"
    assert gate.plan(REST_S, scene_changed=True, tried_at=0).train == "scene"


def test_a_familiar_scene_is_relearned_daily_or_when_its_footage_has_doubled(gate):
    gate.sample(900, 1800, 2700)
    assert gate.plan(3600, tried_at=0, tried_s=40).train is None
    assert gate.plan(3600, tried_at=0, tried_s=30).train == "routine"
    assert gate.plan(DAY_S, tried_at=0, tried_s=40).train == "routine"
    assert gate.plan(2 * DAY_S, tried_at=2000, tried_s=40).train is None


def test_sampling_slows_down_once_the_sample_is_full(gate):
    gate.sample(*range(0, 400, 20))
    assert gate.plan(600, tried_at=500).sample_every_s == FILL_EVERY_S
    gate.sample(*range(400, 600, 20))
    assert gate.plan(600, tried_at=500).sample_every_s == SAMPLE_EVERY_S


def test_a_stream_that_fills_its_space_first_still_trains(gate):
    gate.sample(0, content=bytes(600_000))
    assert gate.plan(30, has_model=False).train is None
    assert gate.plan(30, has_model=False, limits=Learning(gigabytes=0.001)).train == "first"
