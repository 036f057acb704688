"""Alerts from a running service."""

import json
import re

import jinja2
import pytest

from oddwatch.errors import SettingsError
from oddwatch.settings import Settings
from support.docs import example
from support.receivers import Mosquitto, WebReceiver
from support.reports import anomaly
from support.servers import wait_until
from support.service import ServiceProcess, serving, stock


@pytest.fixture
def broker(tmp_path):
    with Mosquitto(tmp_path) as mosquitto:
        yield mosquitto


def nowhere(broker):
    """For a camera that stays paused."""
    return f"rtsp://127.0.0.1:{broker.port}/unused"


def latest(messages, topic):
    return dict(messages).get(topic)


def all_of(messages, topic):
    return [json.loads(payload) for each, payload in list(messages) if each == topic]


def test_home_assistant_discovers_a_camera_and_sees_its_alert(tmp_path, broker, plaza_bundle):
    stock(tmp_path, plaza=plaza_bundle)
    cameras = {"Tür.1": {"url": "demo:plaza", "model": "plaza"}}
    with broker.subscriber() as heard:
        with serving(tmp_path, cameras=cameras, alerts={"mqtt": broker.settings}):
            wait_until(lambda: latest(heard, "oddwatch/cameras/Tür.1/event"), "an event", 120)
            found = {
                re.fullmatch(r"homeassistant/(\w+)/[a-z0-9_]+/[a-z]+/config", topic)[1]: json.loads(payload)
                for topic, payload in list(heard)
                if topic.startswith("homeassistant/")
            }
            assert set(found) == {"binary_sensor", "sensor", "event", "image"}
            assert {entity["device"]["name"] for entity in found.values()} == {"Tür.1"}
            assert len({entity["unique_id"] for entity in found.values()}) == 4
            sensor = found["binary_sensor"]

            def readings():
                template = jinja2.Template(sensor["value_template"])
                return {template.render(value_json=state) for state in all_of(heard, sensor["state_topic"])}

            wait_until(lambda: readings() == {"ON", "OFF"}, "the sensor to turn on", 120)
            assert [latest(heard, each["topic"]) for each in sensor["availability"]] == [b"online"] * 2
            assert (
                all_of(heard, found["event"]["state_topic"])[0]["event_type"] in found["event"]["event_types"]
            )
            assert latest(heard, found["image"]["image_topic"]).startswith(b"\xff\xd8")
        wait_until(lambda: latest(heard, "oddwatch/status") == b"offline", "the goodbye")


def test_the_broker_says_that_a_killed_service_is_offline(tmp_path, broker):
    with broker.subscriber() as heard:
        with ServiceProcess(tmp_path, ALERTS=json.dumps({"mqtt": broker.settings})):
            wait_until(lambda: latest(heard, "oddwatch/status") == b"online", "the greeting", 300)
        wait_until(lambda: latest(heard, "oddwatch/status") == b"offline", "the will")


def test_a_broker_that_comes_back_empty_gets_the_cameras_again_and_what_it_missed(tmp_path, broker):
    with serving(tmp_path, alerts={"mqtt": broker.settings}) as client:
        client.add_camera("gate", nowhere(broker), paused=True)
        with broker.subscriber() as heard:
            wait_until(lambda: latest(heard, "oddwatch/cameras/gate/state"), "the camera")
        broker.stop()
        ids = [client.service.events.record(anomaly()).id for _ in range(3)]
        (receiver,) = wait_until(
            lambda: [r for r in client.read("/alerts/receivers") if r["fault"]], "a fault"
        )
        assert receiver["waiting"] == 3
    broker.start()
    with broker.subscriber() as heard, serving(tmp_path, alerts={"mqtt": broker.settings}) as client:
        wait_until(lambda: len(all_of(heard, "oddwatch/events")) >= 3, "the events")
        assert [event["id"] for event in all_of(heard, "oddwatch/events")[:3]] == ids
        broker.stop()
        broker.start()
        with broker.subscriber() as afresh:
            wait_until(
                lambda: latest(afresh, "oddwatch/cameras/gate/availability") == b"offline", "the camera"
            )
            assert latest(afresh, "oddwatch/status") == b"online"


def test_cameras_that_are_gone_leave_no_topic_and_hostile_names_never_get_one(tmp_path, broker):
    def kept():
        return {topic for topic, payload in dict(heard).items() if payload and topic != "oddwatch/status"}

    alerts, paused = {"mqtt": broker.settings}, {"url": nowhere(broker), "paused": True}
    with broker.subscriber() as heard:
        with serving(tmp_path, alerts=alerts, cameras={"old": paused}) as client:
            for name in "<img src=x onerror=alert(1)>", "=1+1", "a/#":
                refusal = client.post("/cameras", json=paused | {"name": name})
                assert refusal.status_code == 422
                assert "use up to 64 letters" in refusal.json()["detail"]
            client.add_camera("gate", **paused)
            wait_until(lambda: len(kept()) == 12, "two cameras")
            assert {t.split("/")[2] for t in kept() if t.startswith("oddwatch/")} == {"old", "gate"}
            client.delete("/cameras/gate")
            wait_until(lambda: len(kept()) == 6, "one camera")
        with serving(tmp_path, alerts=alerts):
            wait_until(lambda: not kept(), "no camera")


def test_the_test_alert_says_who_took_it_and_why_the_others_did_not(tmp_path):
    with WebReceiver() as web, Mosquitto(tmp_path, anonymous=False) as broker:
        mqtt = broker.settings | {"username": "me", "password": "hunter2"}
        apprise = {"phone": f"json://127.0.0.1:{web.server_port}/"}
        with serving(
            tmp_path, alerts={"mqtt": mqtt, "webhooks": {"a": web.webhook}, "apprise": apprise}
        ) as client:
            wait_until(lambda: client.read("/alerts/receivers")[0]["fault"], "the broker's refusal")
            faults = {each["name"]: each["fault"] for each in client.post("/alerts/test").json()}
            assert "Not authorized" in faults.pop("mqtt")
            assert faults == {"webhooks.a": None, "apprise.phone": None}
            assert ["this is a test alert" in request.body.decode() for request in web.taken] == [True, True]
            assert client.events() == []


def test_a_broker_with_tls_is_trusted_only_through_its_authority(tmp_path):
    with Mosquitto(tmp_path, tls=True) as broker:
        mqtt = broker.settings | {"tls": True}
        with serving(tmp_path, alerts={"mqtt": mqtt}) as client:
            fault = wait_until(lambda: client.read("/alerts/receivers")[0]["fault"], "the refusal")
            assert "certificate verify failed" in fault
        with serving(tmp_path, alerts={"mqtt": mqtt | {"ca_file": broker.certificate}}) as client:
            wait_until(lambda: client.post("/alerts/test").json()[0]["fault"] is None, "a delivery")


def test_a_receiver_that_hangs_holds_up_no_camera_and_no_other_receiver(tmp_path):
    with WebReceiver() as stuck, WebReceiver() as prompt:
        stuck.answering.clear()
        alerts = {"webhooks": {"stuck": stuck.webhook, "prompt": prompt.webhook}}
        with serving(tmp_path, cameras={"plaza": "demo:plaza"}, alerts=alerts) as client:
            client.service.events.record(anomaly())
            wait_until(lambda: stuck.asked, "the first webhook")
            scored = client.read("/cameras/plaza")["frames_scored"]
            second = client.service.events.record(anomaly()).id
            wait_until(lambda: any(second in batch for batch in prompt.batches()), "the other receiver")
            client.camera_when("plaza", lambda camera: camera["frames_scored"] > scored + 10)
            assert stuck.taken == []
            stuck.answering.set()
            wait_until(lambda: any(second in batch for batch in stuck.batches()), "the stuck receiver")


def test_the_manuals_settings_are_valid(tmp_path):
    (tmp_path / "oddwatch.yml").write_text(example("alerts.md", "yaml"))
    alerts = Settings(config=tmp_path / "oddwatch.yml").alerts
    assert (alerts.mqtt.host, len(alerts.webhooks), len(alerts.apprise)) == ("192.168.1.5", 1, 2)


@pytest.mark.parametrize(
    ("alerts", "cause"),
    [
        ({"mqtt": {"host": "mqtt://me:hunter2@broker"}}, "alerts.mqtt.host: give a host name"),
        ({"mqtt": {"host": "broker:1883"}}, "no scheme or port"),
        ({"mqtt": {"host": "broker", "topic": "a/#"}}, "alerts.mqtt.topic: use letters"),
        ({"mqtt": {"host": "broker", "ca_file": "ca.pem"}}, "tls: true"),
        ({"webhooks": {"a": {"url": "hunter2.example.org", "secret": "x" * 16}}}, "starts with http"),
        ({"webhooks": {"a": {"url": "https://example.org", "secret": "hunter2"}}}, "secret: .*at least 16"),
    ],
)
def test_unusable_settings_are_refused_by_name(alerts, cause):
    with pytest.raises(SettingsError, match=cause) as refusal:
        Settings(alerts=alerts)
    assert "hunter2" not in str(refusal.value)
