"""Hands live results to subscribers, none of whom can hold up a camera or one another."""

import asyncio
from collections import deque
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Self

RECENT_RESULTS = 900
"""Kept for each camera: half a minute at 30 frames/s."""
BACKLOG_PER_CAMERA = 128


class Subscription:
    """A subscriber that falls behind skips the oldest results."""

    def __init__(self, backlog: int) -> None:
        self._texts: deque[str] = deque(maxlen=backlog)
        self._ready = asyncio.Event()

    def offer(self, text: str) -> None:
        self._texts.append(text)
        self._ready.set()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> str:
        while not self._texts:
            self._ready.clear()
            await self._ready.wait()
        return self._texts.popleft()


class ScoreFeed:
    _loop: asyncio.AbstractEventLoop
    """The subscribers', known from the first of them on."""

    def __init__(self) -> None:
        self._recent: dict[str, deque[str]] = {}
        self._subscriptions: dict[str | None, set[Subscription]] = {}

    def publish(self, camera: str, text: str) -> None:
        """Called from any thread."""
        if camera not in self._recent:
            self._recent[camera] = deque(maxlen=RECENT_RESULTS)
        self._recent[camera].append(text)
        if camera in self._subscriptions or None in self._subscriptions:
            self._loop.call_soon_threadsafe(self._deliver, camera, text)

    def recent(self, camera: str) -> list[str]:
        return list(self._recent.get(camera, ()))

    def forget(self, camera: str) -> None:
        self._recent.pop(camera, None)

    @contextmanager
    def subscription(self, cameras: Collection[str]) -> Iterator[Subscription]:
        """To those cameras, or with none named, to every camera that there is or will be."""
        self._loop = asyncio.get_running_loop()
        subscription = Subscription(BACKLOG_PER_CAMERA * max(1, len(cameras or self._recent)))
        topics: set[str | None] = set(cameras) or {None}
        for topic in topics:
            self._subscriptions.setdefault(topic, set()).add(subscription)
        try:
            yield subscription
        finally:
            for topic in topics:
                self._subscriptions[topic].remove(subscription)
                if not self._subscriptions[topic]:
                    del self._subscriptions[topic]

    def _deliver(self, camera: str, text: str) -> None:
        for topic in camera, None:
            for subscription in self._subscriptions.get(topic, ()):
                subscription.offer(text)
