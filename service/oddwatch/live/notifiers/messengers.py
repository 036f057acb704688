"""Alerts in words, to mail, chat and phones, through Apprise."""

import asyncio
import logging
from collections.abc import Sequence
from datetime import datetime

import apprise
from apprise.attachment.memory import AttachMemory

from oddwatch.errors import SettingsError
from oddwatch.live.notifiers.courier import DeliveryError, Snapshots, foremost
from oddwatch.settings import AppriseSettings
from oddwatch.store.outbox import Change, Interest

# Its warnings can quote URLs and replies, and with them tokens.
logging.getLogger("apprise").propagate = False


class Messenger:
    def __init__(self, name: str, settings: AppriseSettings, dashboard_url: str | None) -> None:
        self.interest = Interest(["started"], settings.kinds, settings.cameras)
        self.cooldown_s = settings.cooldown_s
        self._dashboard_url = dashboard_url
        # With no image URLs, a chat client fetches no logo from Apprise's site.
        asset = apprise.AppriseAsset(
            app_id="oddwatch", app_desc="oddwatch", image_url_mask="", image_url_logo=""
        )
        self._apprise = apprise.Apprise(asset=asset)
        if not self._apprise.add(settings.url.get_secret_value()):
            raise SettingsError(
                f"settings: alerts.apprise.{name}.url: Apprise can't use it; "
                "to see why, run: apprise --dry-run -vv -b test 'THE_URL'"
            )

    async def send(self, batch: Sequence[Change], snapshot_of: Snapshots) -> None:
        snapshot = snapshot_of(foremost(batch))
        taken = await asyncio.to_thread(
            self._apprise.notify,
            title=_title(batch),
            body="\n".join(map(self._line, batch)),
            body_format=apprise.NotifyFormat.TEXT,
            notify_type=apprise.NotifyType.WARNING,
            attach=AttachMemory(snapshot, "snapshot.jpg", "image/jpeg") if snapshot else None,
        )
        if not taken:
            raise DeliveryError("it did not take the message; to see why, run: apprise -vv -b test 'THE_URL'")

    def _line(self, event: Change) -> str:
        started = datetime.fromisoformat(event["started_at"]).astimezone()
        link = f" {self._dashboard_url}/#/events/{event['id']}" if self._dashboard_url and event["id"] else ""
        return f"{started:%b %d %H:%M:%S %Z} {_headline(event)}{link}"


def _headline(event: Change) -> str:
    return f"{event['camera'] or 'oddwatch'}: {event['detail']}"


def _title(batch: Sequence[Change]) -> str:
    if len(batch) == 1:
        return _headline(batch[0])
    return f"{len(batch)} alerts from {', '.join(sorted({event['camera'] or 'oddwatch' for event in batch}))}"
