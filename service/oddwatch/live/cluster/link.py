"""The head's end of one outpost."""

import logging
import pickle
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import ray
from ray.exceptions import GetTimeoutError, RayError

from oddwatch.live.cluster.mailbox import Letter
from oddwatch.live.cluster.outpost import Outpost
from oddwatch.live.cluster.premises import RELEASE
from oddwatch.live.cluster.seats import Seat, cause_of, start_actor
from oddwatch.live.messages import EventChanged, Message
from oddwatch.live.worker import ModelChoice, Orders
from oddwatch.settings import Live
from oddwatch.store.events import EventReport

SILENT_S = 10.0
"""A machine that loses its power closes no connection, and Ray takes longer than this to notice."""
SLOW_CALL_S = 300.0
"""For starting and compiling, on a small and busy machine."""
PICTURE_S = 5.0


class Link:
    """Thread-safe. Nothing but `picture` waits for the node. Once `lost`, it says no more.

    `hear` gets each batch of messages. `pause_s` gives the time to leave between two.
    """

    def __init__(
        self,
        seat: Seat,
        limits: Live,
        hear: Callable[["Link", list[Message]], None],
        pause_s: Callable[[], float],
    ) -> None:
        self.seat = seat
        self.ready = self.pressed = False
        self.lost: str | None = None
        self._hear, self._pause_s = hear, pause_s
        self._outpost = start_actor(
            Outpost, seat, RELEASE, limits, max_concurrency=3, concurrency_groups={"pictures": 2}
        )
        self._sender = ThreadPoolExecutor(1, f"orders for {seat.node}")
        self._unsent: dict[str, tuple[Orders, bytes | None] | None] = {}
        self._open: dict[str, EventReport] = {}
        self._compiling = False
        self._closing: Any = None
        self._ending, self._queueing = threading.Lock(), threading.Lock()
        self.thread = threading.Thread(target=self._collect, name=f"news of {seat.node}", daemon=True)
        self.thread.start()

    def assign(self, name: str, orders: Orders, held_view: bytes | None) -> None:
        self._queue(name, (orders, held_view))

    def dismiss(self, name: str) -> None:
        self._queue(name, None)

    def accept_view(self, name: str) -> None:
        self._outpost.accept_view.remote(name)

    def stock(self, choice: ModelChoice) -> None:
        """Have a model compiled ahead of its camera."""
        self._send(self._stock, choice)

    def sent(self) -> Future[None]:
        """Done when all that was asked so far is, or has failed."""
        return self._send(lambda: None)

    def picture(self, name: str, max_width: int) -> bytes | None:
        try:
            asked = self._outpost.picture.options(concurrency_group="pictures").remote(name, max_width)
            return ray.get(asked, timeout=PICTURE_S)
        except RayError:
            return None

    def close(self, timeout_s: float) -> None:
        """Returns at once. `thread` ends when the node's last words are heard."""
        self._closing = self._outpost.close.remote(timeout_s)

    def cut(self, cause: str) -> None:
        """End the actor, and whatever it left open, at the time when that was last seen."""
        with self._ending:
            if self.lost is None:
                self._hear(self, [EventChanged(replace(each, state="ended")) for each in self._open.values()])
                self.lost = cause
                ray.kill(self._outpost)

    def _queue(self, name: str, posting: tuple[Orders, bytes | None] | None) -> None:
        """Only a camera's latest orders wait, which bounds the queue."""
        with self._queueing:
            if name not in self._unsent:
                self._send(self._post, name)
            self._unsent[name] = posting

    def _send(self, work: Callable[..., None], *arguments: object) -> Future[None]:
        def attempt() -> None:
            try:
                if self.lost is None:
                    work(*arguments)
            except Exception as error:  # What the node then knows is in doubt.
                self.cut(cause_of(error))

        return self._sender.submit(attempt)

    def _post(self, name: str) -> None:
        with self._queueing:
            posting = self._unsent.pop(name)
        if posting is None:
            ray.get(self._outpost.dismiss.remote(name), timeout=SLOW_CALL_S)
            return
        orders, held_view = posting
        self._stock(orders.choice)
        bare = replace(orders, choice=replace(orders.choice, model=None))
        ray.get(self._outpost.assign.remote(name, bare, held_view), timeout=SLOW_CALL_S)

    def _stock(self, choice: ModelChoice) -> None:
        model, version = choice.model, choice.version
        if model and version and not ray.get(self._outpost.reserve.remote(version), timeout=SLOW_CALL_S):
            # Left to Ray, its arrays would be read-only views that pin the node's object store.
            bundle = pickle.dumps(replace(model.bundle))
            self._compiling = True
            ray.get(self._outpost.stock.remote(version, bundle), timeout=SLOW_CALL_S)
            self._compiling = False

    def _collect(self) -> None:
        try:
            while self.lost is None:
                closed = bool(self._closing and ray.wait([self._closing], timeout=0)[0])
                asked = self._outpost.collect.remote(0) if self._closing else self._outpost.collect.remote()
                letters, self.pressed = self._answer(asked)
                self.ready = True
                self._read(letters)
                if closed and not letters:
                    return
                time.sleep(self._pause_s())
        except Exception as error:
            self.cut(cause_of(error))

    def _answer(self, asked: Any) -> Any:
        while True:
            try:
                return ray.get(asked, timeout=SILENT_S if self.ready else SLOW_CALL_S)
            except GetTimeoutError:
                if not self._compiling:  # That can hold the interpreter for long, and has its own limit.
                    raise TimeoutError("it has stopped answering") from None

    def _read(self, letters: list[Letter]) -> None:
        messages = []
        with self._ending:
            if self.lost:
                return
            for letter in letters:
                if isinstance(letter, logging.LogRecord):
                    if (logger := logging.getLogger(letter.name)).isEnabledFor(letter.levelno):
                        logger.handle(letter)
                    continue
                if isinstance(letter, EventChanged):
                    self._open[letter.report.key] = letter.report
                    if letter.report.state == "ended":
                        del self._open[letter.report.key]
                messages.append(letter)
            self._hear(self, messages)
