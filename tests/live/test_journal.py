import threading
from contextlib import closing
from dataclasses import replace

from oddwatch.live.journal import Journal
from oddwatch.live.messages import EventChanged
from oddwatch.store.cameras import CameraStore
from oddwatch.store.database import Database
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
