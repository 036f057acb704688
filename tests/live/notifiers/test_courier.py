"""Delivery from the outbox to a real web server, on a clock that the test turns."""

import asyncio
import base64
import logging
from dataclasses import replace

import pytest

from oddwatch.errors import SettingsError
from oddwatch.live.notifiers.courier import LAST_RETRY_S, MAX_BATCH, Courier
from oddwatch.live.notifiers.messengers import Messenger
from oddwatch.live.notifiers.webhook import Webhook
from oddwatch.settings import AppriseSettings, WebhookSettings
from oddwatch.store.database import Database
from oddwatch.store.events import EventStore
from oddwatch.store.media import MediaFolder
from oddwatch.store.outbox import Outbox
from support.docs import example
from support.receivers import SECRET, WebReceiver
from support.reports import anomaly


class Office:
    def __init__(self, folder):
        self.now = 1000.0
        self.database = Database(folder / "oddwatch.db")
        self.events, self.outbox = EventStore(self.database, MediaFolder(folder)), Outbox(self.database)

    def start(self, receiver):
        """As at each start of the service."""
        self.outbox.enrol(["it"], self.events.last_seq())
        self.courier = Courier("it", receiver, self.outbox, self.events, lambda: self.now)

    def alert(self, snapshot=None, **changes):
        return self.events.record(anomaly(**changes), snapshot).id

    def deliver(self):
        return asyncio.run(self.courier.deliver())

    def drain(self):
        while (wait_s := self.deliver()) is not None:
            self.now += wait_s


@pytest.fixture
def office(tmp_path):
    office = Office(tmp_path)
    yield office
    office.database.close()


@pytest.fixture
def web():
    with WebReceiver() as receiver:
        yield receiver


def webhook(web, **settings):
    return Webhook(WebhookSettings(**web.webhook | settings))


def messenger(web):
    settings = AppriseSettings(url=f"json://user:hunter2@127.0.0.1:{web.server_port}/hook-token")
    return Messenger("phone", settings, "https://cameras.example.org")


def test_a_webhook_has_the_snapshot_and_a_signature_that_the_manuals_code_accepts(office, web):
    office.start(webhook(web))
    event_id = office.alert(b"a picture")
    office.drain()
    (request,) = web.taken
    assert web.batches() == [[event_id]]
    assert base64.b64decode(request.json["snapshot"]) == b"a picture"
    manual = {}
    exec(example("alerts.md", "python"), manual)
    assert manual["is_genuine"](request.headers, request.body, SECRET)
    assert not manual["is_genuine"](request.headers, request.body.replace(b"gate", b"yard"), SECRET)
    assert not manual["is_genuine"](request.headers, request.body, "another secret")


def test_a_receiver_that_is_down_for_ten_minutes_across_a_restart_loses_nothing(office, web):
    office.start(webhook(web))
    web.status, ids = 503, []
    while office.now < 1600:
        ids.append(office.alert())
        wait_s = office.deliver()
        assert 0 < wait_s <= LAST_RETRY_S
        office.now += wait_s
    assert (office.courier.fault, office.courier.waiting()) == ("it answered with status 503", len(ids))
    assert web.asked < 20
    office.start(webhook(web))
    web.status = 200
    office.drain()
    office.start(webhook(web))
    office.drain()
    assert web.batches() == [ids]
    assert (office.courier.fault, office.courier.waiting()) == (None, 0)


def test_a_receiver_that_goes_on_refusing_is_tried_hourly_until_it_has_taken_something(office, web):
    office.start(webhook(web))
    office.alert()
    web.status = 403
    waits_s = [office.deliver() for _ in range(30)]
    assert (waits_s[18], waits_s[-2:]) == (60, [3600, 3600])
    web.status = 200
    assert office.deliver() == 0
    office.alert()
    web.status = 403
    assert [office.deliver() for _ in range(8)] == waits_s[:8]


def test_a_cooldown_sends_the_first_alert_at_once_and_batches_the_rest(office, web):
    office.start(webhook(web, cooldown_s=60))
    first = office.alert()
    office.deliver()
    office.now += 20
    rest = [office.alert(b"low", peak_score=0.6), office.alert(b"high", peak_score=0.9), office.alert()]
    office.start(webhook(web, cooldown_s=60))
    assert office.deliver() == 40
    assert web.batches() == [[first]]
    office.drain()
    assert web.batches() == [[first], rest]
    assert base64.b64decode(web.taken[1].json["snapshot"]) == b"high"


def test_a_backlog_goes_in_bounded_batches_with_no_cooldown_between_them(office, web):
    office.start(webhook(web, cooldown_s=3600))
    ids = [office.alert() for _ in range(MAX_BATCH + 3)]
    assert [office.deliver(), office.deliver()] == [0, 0]
    assert web.batches() == [ids[:MAX_BATCH], ids[MAX_BATCH:]]


def test_a_receiver_gets_only_the_starts_that_it_asked_for_since_it_was_added(office, web):
    office.alert()
    office.start(webhook(web, cameras=["gate"], notices=False))
    office.alert(camera="yard")
    office.alert(kind="offline")
    report = anomaly()
    wanted = office.events.record(report).id
    office.events.record(replace(report, state="ended"))
    office.drain()
    assert web.batches() == [[wanted]]


def test_apprise_gets_words_links_and_the_snapshot(office, web):
    office.start(messenger(web))
    ids = [office.alert(b"a picture"), office.alert(camera="yard", peak_score=0.6)]
    office.drain()
    (request,) = web.taken
    assert request.json["title"] == "2 alerts from gate, yard"
    for line, camera, event_id in zip(
        request.json["message"].splitlines(), ["gate", "yard"], ids, strict=True
    ):
        link = f"https://cameras.example.org/#/events/{event_id}"
        assert line.endswith(f"{camera}: 2.7 times the usual speed here {link}")
    assert base64.b64decode(request.json["attachments"][0]["base64"]) == b"a picture"


@pytest.mark.parametrize(
    "receiver", [messenger, lambda web: webhook(web, url=f"{web.url}-token?key=hunter2")]
)
def test_a_failure_is_retried_and_shows_no_secret(office, web, receiver, caplog):
    caplog.set_level(logging.WARNING)
    office.start(receiver(web))
    office.alert()
    web.status = 500
    assert office.deliver() > 0
    said = office.courier.fault + caplog.text
    assert "alerts wait" in said
    assert "hunter2" not in said
    assert "hook-token" not in said
    web.status = 200
    office.drain()
    assert len(web.taken) == 1


def test_an_apprise_url_that_is_no_use_is_refused_by_name_without_its_secret():
    with pytest.raises(SettingsError, match=r"alerts\.apprise\.phone\.url") as refusal:
        Messenger("phone", AppriseSettings(url="nonsense://hunter2"), None)
    assert "hunter2" not in str(refusal.value)
