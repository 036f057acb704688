"""Takes one receiver's alerts from the outbox to it, in order and at least once."""

import asyncio
import logging
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Protocol

from oddwatch.errors import OddwatchError
from oddwatch.store.database import StorageError
from oddwatch.store.events import EventStore, StoredEvent, utc_text
from oddwatch.store.outbox import Change, Interest, Outbox

log = logging.getLogger(__name__)

MAX_BATCH = 100
FIRST_RETRY_S = 1.0
LAST_RETRY_S = 60.0
OUTAGE_S = 900.0
LAST_RETRY_AFTER_OUTAGE_S = 3600.0
"""A receiver that fails for longer may be refusing one target of several, and each try reaches the others."""
TIMEOUT_S = 15.0
"""For a receiver to answer."""

Snapshots = Callable[[Change], bytes | None]


class DeliveryError(OddwatchError):
    """A receiver did not take a message. The text holds no URL, since those hold secrets."""


class Receiver(Protocol):
    interest: Interest
    cooldown_s: float

    async def send(self, batch: Sequence[Change], snapshot_of: Snapshots) -> None:
        """Raises `DeliveryError` unless all of it was taken."""


def foremost(batch: Sequence[Change]) -> Change:
    """The event whose snapshot stands for a batch."""
    return max(batch, key=lambda event: event["peak_score"] or 0)


def _trial(at: float) -> Change:
    blank = dict.fromkeys(StoredEvent.model_fields) | {"id": 0, "seq": 0, "started_at": utc_text(at)}
    told = {"kind": "test", "reason": "test", "detail": "this is a test alert; nothing has happened"}
    return blank | told | {"state": "started", "change": "started"}


class Courier:
    def __init__(
        self,
        name: str,
        receiver: Receiver,
        outbox: Outbox,
        events: EventStore,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self.name, self.receiver = name, receiver
        self.fault: str | None = None
        self.changed = asyncio.Event()
        self._outbox, self._events, self._clock = outbox, events, clock
        self._after, self.sent_at = outbox.place(name)
        self._draining = False
        self._retry_s, self._failing_s = FIRST_RETRY_S, 0.0

    def waiting(self) -> int:
        return self._outbox.count_waiting(self._after, self.receiver.interest)

    async def run(self) -> None:
        while True:
            self.changed.clear()
            try:
                wait_s = await self.deliver()
            except Exception:  # One receiver's surprise must not stop the others.
                log.exception("alerts could not be sent to %s", self.name)
                self.fault, wait_s = "sending failed; see the service's log", LAST_RETRY_S
            await (self.changed.wait() if wait_s is None else asyncio.sleep(wait_s))

    async def deliver(self) -> float | None:
        """Send one batch, if one is due. Returns how long to wait, or None for until something happens."""
        if self.sent_at is not None and not self._draining:
            since_s = self._clock() - self.sent_at
            if 0 <= since_s < self.receiver.cooldown_s:  # A clock that was set back must not hold alerts up.
                return self.receiver.cooldown_s - since_s
        try:
            last_seq = self._events.last_seq()
            batch = self._outbox.waiting(self._after, self.receiver.interest, MAX_BATCH)
            if not batch:
                self._after, self._draining, self.fault = last_seq, False, None
                self._retry_s, self._failing_s = FIRST_RETRY_S, 0.0
                return None
            await self.receiver.send(batch, self._snapshot)
            self._after, self.sent_at = batch[-1]["seq"], self._clock()
            self._outbox.mark_sent(self.name, self._after, self.sent_at)
        except (DeliveryError, StorageError) as error:
            if self.fault is None:
                log.warning("alerts wait for %s: %s", self.name, error)
            self.fault = str(error)
            self._failing_s += self._retry_s
            longest_s = LAST_RETRY_S if self._failing_s < OUTAGE_S else LAST_RETRY_AFTER_OUTAGE_S
            wait_s, self._retry_s = self._retry_s, min(2 * self._retry_s, longest_s)
            return wait_s
        if self.fault:
            log.info("alerts reach %s again", self.name)
        self.fault, self._draining = None, len(batch) == MAX_BATCH
        self._retry_s, self._failing_s = FIRST_RETRY_S, 0.0
        return 0

    async def send_test(self, snapshot: bytes | None) -> str | None:
        """At once, past the outbox and the cool-down. Returns why it failed, if it did."""
        try:
            await self.receiver.send([_trial(self._clock())], lambda _: snapshot)
        except DeliveryError as error:
            return str(error)
        return None

    def _snapshot(self, event: Change) -> bytes | None:
        with suppress(OSError):  # Retention may take it at any moment.
            if path := self._events.media_path(event["id"], "snapshot"):
                return path.read_bytes()
        return None
