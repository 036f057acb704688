"""Every receiver of alerts, served on a thread of their own so that none can slow a camera."""

import asyncio
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress

from oddwatch.live.messages import CameraStatus
from oddwatch.live.notifiers.courier import Courier, Receiver
from oddwatch.live.notifiers.mqtt import Broker
from oddwatch.live.notifiers.webhook import Webhook
from oddwatch.settings import Alerts
from oddwatch.store.events import EventStore
from oddwatch.store.outbox import Outbox


class Post:
    def __init__(
        self,
        alerts: Alerts,
        outbox: Outbox,
        events: EventStore,
        statuses: Callable[[], Sequence[CameraStatus]],
    ) -> None:
        self._events = events
        self._broker = Broker(alerts.mqtt, statuses) if alerts.mqtt else None
        receivers: dict[str, Receiver] = {"mqtt": self._broker} if self._broker else {}
        receivers |= {f"webhooks.{name}": Webhook(each) for name, each in alerts.webhooks.items()}
        for name, each in alerts.apprise.items():
            from oddwatch.live.notifiers.messengers import Messenger  # Apprise is slow to import.

            receivers[f"apprise.{name}"] = Messenger(name, each, alerts.dashboard_url)
        outbox.enrol(receivers.keys(), events.last_seq())
        self.couriers = [Courier(name, receiver, outbox, events) for name, receiver in receivers.items()]
        self._loop = asyncio.new_event_loop()
        # A thread for each receiver's delivery and one for its test, so that one that hangs holds up no other.
        self._loop.set_default_executor(ThreadPoolExecutor(2 * len(receivers) + 1))
        self._closing = asyncio.Event()
        self.thread = threading.Thread(target=self._run, name="alerts", daemon=True)

    def fault_of(self, courier: Courier) -> str | None:
        return courier.fault or (self._broker.fault if self._broker is courier.receiver else None)

    def send_test(self, snapshot: bytes | None) -> Future[list[str | None]]:
        """For each courier, why it failed or None."""

        async def to_all() -> list[str | None]:
            return await asyncio.gather(*(courier.send_test(snapshot) for courier in self.couriers))

        return asyncio.run_coroutine_threadsafe(to_all(), self._loop)

    def close(self, timeout_s: float) -> None:
        """What has not gone out by now goes after the next start."""
        if self.thread.is_alive():
            self._loop.call_soon_threadsafe(self._closing.set)
            self.thread.join(timeout_s)
        else:
            self._loop.close()

    def _run(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner, self._events.listening(self._wake):
            runner.run(self._serve())

    def _wake(self) -> None:
        with suppress(RuntimeError):  # The loop has just closed.
            for courier in self.couriers:
                self._loop.call_soon_threadsafe(courier.changed.set)

    async def _serve(self) -> None:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(courier.run()) for courier in self.couriers]
            if self._broker:
                tasks.append(group.create_task(self._broker.stay_connected()))
            await self._closing.wait()
            for task in tasks:
                task.cancel()
