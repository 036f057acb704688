"""Alerts as signed JSON, with the headers of the Standard Webhooks specification."""

import asyncio
import base64
import hashlib
import hmac
import json
import time
from collections.abc import Callable, Sequence

import httpx

from oddwatch.live.notifiers.courier import TIMEOUT_S, DeliveryError, Snapshots, foremost
from oddwatch.settings import WebhookSettings
from oddwatch.store.outbox import Change, Interest


class Webhook:
    def __init__(self, settings: WebhookSettings, clock: Callable[[], float] = time.time) -> None:
        self.interest = Interest(["started"], settings.kinds, settings.cameras)
        self.cooldown_s = settings.cooldown_s
        self._settings, self._clock = settings, clock

    async def send(self, batch: Sequence[Change], snapshot_of: Snapshots) -> None:
        snapshot = snapshot_of(foremost(batch))
        message = {"events": batch, "snapshot": base64.b64encode(snapshot).decode() if snapshot else None}
        body = json.dumps(message).encode()
        url = self._settings.url.get_secret_value()
        try:
            # Streamed, so that the reply's body, of whatever size, is never read.
            async with (
                asyncio.timeout(TIMEOUT_S),
                httpx.AsyncClient(timeout=None) as client,
                client.stream("POST", url, content=body, headers=self._headers(batch, body)) as reply,
            ):
                if not reply.is_success:
                    raise DeliveryError(f"it answered with status {reply.status_code}")
        except TimeoutError:
            raise DeliveryError(f"it gave no answer within {TIMEOUT_S:.0f} s") from None
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise DeliveryError(
                f"it can't be reached ({type(error).__name__}); check its URL and certificate"
            ) from None

    def _headers(self, batch: Sequence[Change], body: bytes) -> dict[str, str]:
        message_id = hashlib.sha256(json.dumps(batch).encode()).hexdigest()[:32]
        timestamp = str(int(self._clock()))
        key = self._settings.secret.get_secret_value().encode()
        signature = hmac.digest(key, f"{message_id}.{timestamp}.".encode() + body, "sha256")
        return {
            "Content-Type": "application/json",
            "Webhook-Id": message_id,
            "Webhook-Timestamp": timestamp,
            "Webhook-Signature": f"v1,{base64.b64encode(signature).decode()}",
        }
