"""Events and cameras' states over MQTT."""

import asyncio
import json
import logging
import ssl
from collections.abc import Callable, Sequence
from contextlib import suppress

import aiomqtt

from oddwatch.errors import SettingsError
from oddwatch.live.messages import CameraStatus
from oddwatch.live.notifiers.courier import TIMEOUT_S, DeliveryError, Snapshots
from oddwatch.live.notifiers.home_assistant import retained
from oddwatch.settings import MqttSettings
from oddwatch.store.outbox import Change, Interest

log = logging.getLogger(__name__)

RECONNECT_S = 2.0
STATES_EVERY_S = 0.25
KEEPALIVE_S = 20
"""The broker says that a vanished service is offline after one and a half times this."""


class Broker:
    interest = Interest()
    cooldown_s = 0.0

    def __init__(self, settings: MqttSettings, statuses: Callable[[], Sequence[CameraStatus]]) -> None:
        self.fault: str | None = None
        self._settings, self._statuses = settings, statuses
        self._status_topic = f"{settings.topic}/status"
        self._client: aiomqtt.Client | None = None
        try:
            self._tls = ssl.create_default_context(cafile=settings.ca_file) if settings.tls else None
        except OSError as error:
            raise SettingsError(f"settings: alerts.mqtt.ca_file: {error.strerror}") from None

    async def stay_connected(self) -> None:
        while True:
            try:
                async with self._new_client() as client:
                    await self._serve(client)
            except* aiomqtt.MqttError as errors:
                fault = f"no connection to the broker ({errors.exceptions[0]})"
                if self.fault is None:
                    log.warning("MQTT: %s", fault)
                self.fault = fault
            await asyncio.sleep(RECONNECT_S)

    async def send(self, batch: Sequence[Change], snapshot_of: Snapshots) -> None:
        client, topic = self._client, self._settings.topic
        if client is None:
            raise DeliveryError(self.fault or "no connection to the broker yet")
        try:
            for change in batch:
                if change["change"] == "started" and change["camera"]:
                    base = f"{topic}/cameras/{change['camera']}"
                    if snapshot := snapshot_of(change):  # First, so that an automation finds it there.
                        await client.publish(f"{base}/snapshot", snapshot, qos=1)
                    event = change | {"event_type": change["kind"]}
                    await client.publish(f"{base}/event", json.dumps(event), qos=1)
                await client.publish(f"{topic}/events", json.dumps(change), qos=1)
        except aiomqtt.MqttError as error:
            raise DeliveryError(f"the broker did not take the message ({error})") from None

    def _new_client(self) -> aiomqtt.Client:
        settings = self._settings
        return aiomqtt.Client(
            settings.host,
            settings.port or (8883 if settings.tls else 1883),
            username=settings.username,
            password=settings.password.get_secret_value() if settings.password else None,
            will=aiomqtt.Will(self._status_topic, "offline", qos=1, retain=True),
            timeout=TIMEOUT_S,
            keepalive=KEEPALIVE_S,
            tls_context=self._tls,
        )

    async def _serve(self, client: aiomqtt.Client) -> None:
        try:
            await client.subscribe(f"{self._settings.topic}/cameras/+/state")
            await client.publish(self._status_topic, "online", qos=1, retain=True)
            log.info("MQTT: connected to %s", self._settings.host)
            self._client, self.fault = client, None
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._keep_states_current(client))
                await self._clear_strangers(client)
        except asyncio.CancelledError:
            with suppress(aiomqtt.MqttError):  # A broker sends no will after an orderly goodbye.
                await client.publish(self._status_topic, "offline", qos=1, retain=True)
            raise
        finally:
            self._client = None

    async def _keep_states_current(self, client: aiomqtt.Client) -> None:
        told: dict[str, str] = {}
        told_of: list[CameraStatus] = []
        while True:
            if (statuses := list(self._statuses())) != told_of:
                now = {t: text for status in statuses for t, text in retained(status, self._settings).items()}
                for topic, payload in (dict.fromkeys(told, "") | now).items():
                    if payload != told.get(topic):
                        await client.publish(topic, payload, qos=1, retain=True)
                told, told_of = now, statuses
            await asyncio.sleep(STATES_EVERY_S)

    async def _clear_strangers(self, client: aiomqtt.Client) -> None:
        """Clear the topics of cameras that went while there was no connection. Raises as this one ends."""
        async for message in client.messages:
            camera = message.topic.value.split("/")[-2]
            if message.retain and all(status.camera != camera for status in self._statuses()):
                for topic in retained(CameraStatus(camera, "offline"), self._settings):
                    await client.publish(topic, "", qos=1, retain=True)
