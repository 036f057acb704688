"""Hands live results to subscribers, none of whom can hold up a camera or one another."""

import asyncio
from collections import defaultdict, deque
from collections.abc import Collection, Iterator, Sized
from contextlib import contextmanager
from typing import Self

RECENT_RESULTS = 900
"""Kept for each camera: half a minute at 30 frames/s."""
BACKLOG_PER_CAMERA = 128
MAX_UNDELIVERED = 65_536
"""Of all cameras. Only an event loop that is stuck lets so many gather."""
PAUSE_PER_SUBSCRIBER_S = 250e-6
"""Ten times what it costs to write to one. Results gather meanwhile, so writing takes a tenth of a core at most."""


class Subscription:
    """Gives all the results that have come since it was last asked. One that falls behind skips the oldest."""

    def __init__(self, cameras: Sized) -> None:
        """`cameras` may grow: one who follows them all often connects before they have started."""
        self._cameras = cameras
        self._texts: deque[str] = deque()
        self._ready = asyncio.Event()

    def offer(self, texts: list[str]) -> None:
        self._texts.extend(texts)
        for _ in range(len(self._texts) - BACKLOG_PER_CAMERA * max(1, len(self._cameras))):
            self._texts.popleft()
        self._ready.set()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> list[str]:
        await self._ready.wait()
        self._ready.clear()
        texts = list(self._texts)
        self._texts.clear()
        return texts


class ScoreFeed:
    _loop: asyncio.AbstractEventLoop
    """The subscribers', known from the first of them on."""

    def __init__(self) -> None:
        self._recent: dict[str, deque[str]] = {}
        self._subscriptions: dict[str | None, set[Subscription]] = {}
        self._undelivered: deque[tuple[str, str]] = deque(maxlen=MAX_UNDELIVERED)
        self._delivery_due = False

    def publish(self, camera: str, text: str) -> None:
        """Called from any thread."""
        if camera not in self._recent:
            self._recent[camera] = deque(maxlen=RECENT_RESULTS)
        self._recent[camera].append(text)
        if camera in self._subscriptions or None in self._subscriptions:
            self._undelivered.append((camera, text))
            if not self._delivery_due:
                self._delivery_due = True
                self._loop.call_soon_threadsafe(self._deliver)

    def recent(self, camera: str) -> list[str]:
        return list(self._recent.get(camera, ()))

    def forget(self, camera: str) -> None:
        self._recent.pop(camera, None)

    @contextmanager
    def subscription(self, cameras: Collection[str]) -> Iterator[Subscription]:
        """To those cameras, or with none named, to every camera that there is or will be."""
        self._loop = asyncio.get_running_loop()
        subscription = Subscription(cameras or self._recent)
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

    def _deliver(self) -> None:
        # Cleared first: whatever is published after the count below then calls for a delivery of its own.
        self._delivery_due = False
        by_topic: dict[str | None, list[str]] = defaultdict(list)
        for _ in range(len(self._undelivered)):
            camera, text = self._undelivered.popleft()
            by_topic[camera].append(text)
            by_topic[None].append(text)
        served: set[Subscription] = set()
        for topic, texts in by_topic.items():
            for subscription in self._subscriptions.get(topic, ()):
                subscription.offer(texts)
                served.add(subscription)
        if served:
            self._delivery_due = True
            self._loop.call_later(len(served) * PAUSE_PER_SUBSCRIBER_S, self._deliver)
