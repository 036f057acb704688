import threading
from contextlib import closing
from dataclasses import replace

from oddwatch.live.journal import MAX_WAITING, Journal
from oddwatch.live.messages import EventChanged, Scored, ViewHeld
from oddwatch.live.retention import Sweeper
from oddwatch.settings import Retention
from oddwatch.store.cameras import CameraStore
from oddwatch.store.database import Database, StorageError
from oddwatch.store.events import EventFilter, EventStore
from oddwatch.store.history import ScoreHistory
from oddwatch.store.media import MediaFolder
from support.reports import anomaly
from support.servers import wait_until


class BrokenSweeper:
    def __init__(self):
        self.go, self.failed = threading.Event(), False

    def sweep(self, _):
        self.failed = self.go.wait(60)
        raise ValueError


def test_only_a_report_that_itself_cannot_be_stored_is_lost(tmp_path):
    with closing(Database(tmp_path / "oddwatch.db")) as database:
        events, sweeper = EventStore(database, MediaFolder(tmp_path)), BrokenSweeper()
        journal = Journal(events, ScoreHistory(database), CameraStore(database), sweeper)
        for report in anomaly(detail="first"), replace(anomaly(), kind="nonsense"), anomaly(detail="last"):
            journal.write(EventChanged(report))
        sweeper.go.set()
        wait_until(lambda: sweeper.failed, "the sweep")
        journal.close(60)
        assert [event.detail for event in events.page(EventFilter(), limit=9)] == ["last", "first"]
    assert journal.lost == 1


class FullStore(EventStore):
    full, refusals = True, 0

    def record(self, *report):
        if self.full:
            self.refusals += 1
            raise StorageError("the disk is full")
        return super().record(*report)


def test_on_a_full_disk_only_events_pile_up(tmp_path, monkeypatch):
    monkeypatch.setattr("oddwatch.live.journal.RETRY_S", 0.01)
    monkeypatch.setattr("oddwatch.live.journal.HISTORY_EVERY_S", 0)
    with closing(Database(tmp_path / "oddwatch.db")) as database:
        media, history = MediaFolder(tmp_path), ScoreHistory(database)
        events = FullStore(database, media)
        journal = Journal(
            events, history, CameraStore(database), Sweeper(Retention(), events, history, media)
        )
        journal.write(EventChanged(anomaly(detail="first")))
        wait_until(lambda: journal.fault, "the fault")
        journal.note_score(Scored("gate", 5, 0.5, 0, ""))
        for _ in range(MAX_WAITING):
            journal.write(ViewHeld("gate", b"view", "stream", tampered=False))
        journal.write(EventChanged(anomaly(detail="last")))
        refusals = events.refusals
        wait_until(lambda: events.refusals > refusals + 1, "a whole new try")
        events.full = False
        journal.close(60)
        assert [event.detail for event in events.page(EventFilter(), limit=9)] == ["last", "first"]
        assert history.peaks("gate", 0, 9, 1) == []
