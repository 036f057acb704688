"""Lets only as many threads work at once as there are cores, in the order in which they asked."""

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import cv2

STUCK_S = 10.0
"""Who waits for longer gets a new turn, so that threads stuck in theirs can't stop all the others."""


class Turns:
    """Dozens of threads that all want the interpreter's lock spend a third of the machine on waking each other.

    A semaphore would not do: whoever leaves it can enter again before a waiter wakes, so some would starve.
    """

    def __init__(self, at_once: int | None = None, stuck_s: float = STUCK_S) -> None:
        self._stuck_s = stuck_s
        self.at_once = self._free = at_once or cv2.getNumberOfCPUs()
        self._waiting: deque[threading.Lock] = deque()
        self._lock = threading.Lock()

    def __enter__(self) -> None:
        with self._lock:
            if self._free:
                self._free -= 1
                return
            called = threading.Lock()
            called.acquire()
            self._waiting.append(called)
        if not called.acquire(timeout=self._stuck_s):
            with self._lock, suppress(ValueError):  # It may have been called just now.
                self._waiting.remove(called)

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            if self._waiting:
                self._waiting.popleft().release()
            else:
                self._free += 1

    @contextmanager
    def aside(self) -> Iterator[None]:
        """Within a turn: lets another have it meanwhile, and then queues again."""
        self.__exit__()
        try:
            yield
        finally:
            self.__enter__()
