import json
import sqlite3
from dataclasses import asdict, replace

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from oddwatch.live.retention import DAY_S, Sweeper
from oddwatch.settings import Retention
from oddwatch.store import tables
from oddwatch.store.cameras import CameraStore, stream_of
from oddwatch.store.database import Database, StorageError
from oddwatch.store.events import EventFilter, EventStore
from oddwatch.store.history import ScoreHistory
from oddwatch.store.media import MediaFolder
from support.reports import anomaly

NOW = 1_700_000_000
ALL = EventFilter()


@pytest.fixture
def database(tmp_path):
    database = Database(tmp_path / "oddwatch.db")
    yield database
    database.close()


@pytest.fixture
def media(tmp_path):
    (tmp_path / "media").mkdir()
    return tmp_path / "media"


@pytest.fixture
def store(database, media):
    return EventStore(database, MediaFolder(media), clock=lambda: NOW)


@pytest.fixture
def sweeper(database, store, media):
    return Sweeper(Retention(gigabytes=1e-5), store, ScoreHistory(database), MediaFolder(media))  # 10 kB


def ended(store, *, clip_bytes=0, verdict=None, **changes):
    report = anomaly(**{"at": NOW} | changes)
    event = store.record(report)
    store.record(replace(report, state="ended"))
    if clip_bytes:
        store.attach_clip(report.key, bytes(clip_bytes))
    if verdict:
        store.judge(event.id, verdict)
    return event.id


def messages(store):
    return [json.loads(text) for _, text in store.changes_after(0)]


def test_the_migrations_build_the_tables_that_the_code_uses(database):
    with database.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), tables.metadata) == []


def test_a_new_view_ends_the_verdicts_of_that_camera_alone(store):
    def judged(camera):
        store.judge(store.record(anomaly(camera=camera)).id, "normal")

    for camera in "gate", "yard":
        judged(camera)
    store.note_new_view("gate")
    assert (store.verdicts("gate"), store.anomalies("gate", 0), len(store.verdicts("yard"))) == ((), [], 1)
    judged("gate")
    assert len(store.verdicts("gate")) == 1


def test_a_removed_cameras_view_goes_with_its_last_event(store, database):
    cameras = CameraStore(database)
    for name in "gate", "yard":
        cameras.hold_view(name, b"view", stream_of("demo:plaza"), tampered=False)
    store.record(anomaly(at=NOW))
    store.recover()
    cameras.remove("gate")
    store.forget_before(NOW - 1)
    assert cameras.former_view("gate", "another") == b"view"
    store.forget_before(NOW + 1)
    assert (cameras.former_view("gate", "another"), cameras.held_view("yard", "demo:plaza")) == (
        None,
        b"view",
    )


def test_the_view_of_a_camera_that_left_the_config_goes_unless_it_was_tampered_with(store, database):
    cameras, names = CameraStore(database), ("kept", "left", "turned")
    for name in names:
        cameras.hold_view(name, b"view", stream_of("demo:plaza"), tampered=name == "turned")
    cameras.release_views(but_of=["kept"])
    store.forget_before(NOW)
    assert [cameras.former_view(name, "another") for name in names] == [b"view", None, b"view"]


def test_a_database_from_a_newer_release_is_refused(database, tmp_path):
    with database.writing() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(StorageError, match="newer oddwatch"):
        Database(tmp_path / "oddwatch.db")


def test_a_damaged_database_is_refused_with_the_way_out(tmp_path):
    (tmp_path / "bad.db").write_bytes(b"not a database" * 100)
    with pytest.raises(StorageError, match=r"bad\.db.*backup"):
        Database(tmp_path / "bad.db")


def test_an_event_is_on_disk_before_anyone_is_told(store, tmp_path):
    seen = []

    def look():
        other = sqlite3.connect(tmp_path / "oddwatch.db")
        seen.extend(other.execute("SELECT state FROM events"))
        other.close()

    with store.listening(look):
        store.record(anomaly())
    assert seen == [("started",)]


def test_reports_that_come_twice_or_late_make_one_event(store):
    report = anomaly(at=NOW)
    end = replace(report, state="ended", seen_at=NOW + 4)
    for each in report, report, replace(report, state="updated"), end, end, replace(report, state="updated"):
        store.record(each)
    assert [(m["seq"], m["state"]) for m in messages(store)] == [(1, "started"), (2, "updated"), (3, "ended")]
    (event,) = store.page(ALL, limit=5)
    assert (event.start_s, event.end_s, event.ended_at) == (10, 14, "2023-11-14T22:13:24.000Z")


def test_an_event_deleted_while_open_leaves_nothing_and_stays_deleted(store, media):
    report = anomaly()
    store.delete(store.record(report, b"jpeg").id)
    store.record(replace(report, state="ended"), b"jpeg")
    store.attach_clip(report.key, b"mp4")
    assert store.page(ALL, limit=5) == list(media.iterdir()) == []
    assert messages(store) == [{"id": 1, "seq": 2, "change": "deleted"}]


def test_recovery_ends_open_events_and_clears_only_our_stray_files(store, media):
    kept = store.record(anomaly(at=NOW), b"jpeg")
    for name in f"{'a' * 32}.mp4", f"{'b' * 32}.partial", "holiday.mp4":
        (media / name).touch()
    store.recover()
    assert store.get(kept.id).ended_at == kept.started_at
    assert set(media.iterdir()) == {store.media_path(kept.id, "snapshot"), media / "holiday.mp4"}


def test_a_verdict_holds_for_its_camera_reason_and_place_until_undone(store):
    event_id = ended(store, verdict="normal")
    (verdict,) = store.verdicts("gate")
    assert (verdict.reason, verdict.box, verdict.real) == ("speed", (0.1, 0.1, 0.2, 0.5), False)
    assert store.verdicts("yard") == ()
    store.judge(event_id, None)
    assert store.verdicts("gate") == ()


def test_verdicts_come_oldest_event_first_whenever_they_were_given(store):
    older, _ = ended(store), ended(store, verdict="normal")
    store.judge(older, "real")
    assert [verdict.real for verdict in store.verdicts("gate")] == [True, False]


def test_a_page_costs_no_more_among_a_hundred_thousand_events(store, database):
    def fill(count, first):
        row = asdict(anomaly(state="ended")) | {"seq": 0}
        rows = [row | {"key": str(n), "camera": f"c{n % 2}"} for n in range(first, first + count)]
        with database.writing() as connection:
            connection.execute(tables.events.insert(), rows)

    def steps(last_id):
        """Of SQLite's virtual machine, which a loaded computer does not change."""
        counted.clear()
        for wanted in ALL, EventFilter(camera="c1", kind="anomaly"), EventFilter(verdict="none"):
            for before in None, last_id // 2:
                assert len(store.page(wanted, before=before, limit=20)) == 20
        assert store.page(EventFilter(verdict="real"), limit=20) == []
        store.last_seq()
        return len(counted)

    counted = []
    sa.event.listen(
        database.engine, "checkout", lambda raw, *_: raw.set_progress_handler(lambda: counted.append(1), 100)
    )
    fill(100, 0)
    few = steps(100)
    fill(99_900, 100)
    assert 0 < steps(100_000) <= 2 * few


def test_old_events_go_but_verdicts_and_confirmed_media_stay(store, sweeper, database, media):
    old = NOW - 15 * DAY_S
    ended(store, at=old, clip_bytes=10)
    normal, real = (ended(store, at=old, clip_bytes=10, verdict=verdict) for verdict in ("normal", "real"))
    recent = ended(store, at=NOW - 13 * DAY_S, clip_bytes=10)
    history = ScoreHistory(database)
    history.add({("gate", old): 0.9, ("gate", NOW): 0.2})
    sweeper.sweep(NOW)
    kept = {event.id: bool(event.clip_url) for event in store.page(ALL, limit=9)}
    assert kept == {normal: False, real: True, recent: True}
    assert len(list(media.iterdir())) == 2
    assert history.peaks("gate", 0, NOW, 1) == [(NOW, 0.2)]


def test_past_the_size_limit_the_oldest_unconfirmed_media_go_first(store, sweeper):
    ids = [ended(store, clip_bytes=3000, verdict=verdict) for verdict in ("real", None, None, None)]
    sweeper.sweep(NOW)
    assert [store.media_path(each, "clip") is not None for each in ids] == [True, False, True, True]
    assert sweeper.has_room_for_clips


def test_when_confirmed_events_fill_the_space_one_notice_says_so_until_there_is_room(store, sweeper):
    confirmed = ended(store, clip_bytes=10_000, verdict="real")
    sweeper.sweep(NOW)
    sweeper.sweep(NOW + 60)
    (notice,) = store.page(EventFilter(kind="storage"), limit=5)
    assert "without clips" in notice.detail
    assert not sweeper.has_room_for_clips
    store.delete(confirmed)
    sweeper.sweep(NOW + 120)
    assert store.get(notice.id).state == "ended"
    assert sweeper.has_room_for_clips


def test_the_history_keeps_each_steps_peak(database):
    history = ScoreHistory(database)
    history.add({("gate", 10): 0.2, ("gate", 11): 0.7, ("gate", 20): 0.1, ("yard", 12): 0.9})
    history.add({("gate", 11): 0.3})
    assert history.peaks("gate", 0, 30, 10) == [(10, 0.7), (20, 0.1)]
