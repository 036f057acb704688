"""Keeps an outpost running on every seat of the cluster, as nodes come and go."""

import logging
import time
from collections.abc import Callable

import ray

from oddwatch.live.cluster.link import SILENT_S, Link
from oddwatch.live.cluster.seats import Seat, seats_of
from oddwatch.live.messages import Message
from oddwatch.settings import Settings

log = logging.getLogger(__name__)

RETRY_S = 10.0
LEAST_PAUSE_S = 0.02
MAX_CALLS_HZ = 200
"""A call costs the head as much as dozens of results do, so more outposts each send larger batches."""


class Roster:
    """One thread calls `survey`. Any may look."""

    def __init__(self, settings: Settings, hear: Callable[[Link, list[Message]], None]) -> None:
        self.own_node_id = ray.get_runtime_context().get_node_id()
        self._settings, self._hear = settings, hear
        self._links: dict[Seat, Link] = {}
        self._opened_s: dict[Link, float] = {}
        self._failures: dict[Seat, tuple[str, float]] = {}
        self._surveyed_s: float | None = None

    def open_links(self) -> dict[Link, float]:
        """Those that take cameras, each with the time since when."""
        return {link: since_s for link, since_s in self._opened_s.copy().items() if link.lost is None}

    def links(self) -> list[Link]:
        return list(self._links.copy().values())

    def is_pressed(self, node_id: str) -> bool:
        return any(link.pressed for link in self.open_links() if link.seat.node_id == node_id)

    def mind_the_head(self) -> None:
        """For another thread, since a survey then waits. Ray ends this process without a word in our log."""
        if self._surveyed_s is not None and time.monotonic() - self._surveyed_s > SILENT_S:
            log.error("the cluster's head does not answer; unless it does within a minute, the service ends")
            self._surveyed_s = None

    def survey(self) -> None:
        use_gpus = self._settings.device != "cpu"
        seats = {seat for node in ray.nodes() for seat in seats_of(node, use_gpus=use_gpus)}
        self._surveyed_s = now_s = time.monotonic()
        for seat, link in list(self._links.items()):
            if seat not in seats:
                link.cut("it has left the cluster")
            if link.lost is not None:
                self._drop(link, link.lost, now_s)
            elif link.ready and link not in self._opened_s:
                self._open(link, now_s)
        self._failures = {seat: failure for seat, failure in self._failures.items() if seat in seats}
        for seat in sorted(seats - self._links.keys(), key=lambda seat: (seat.index, seat.node)):
            failure = self._failures.get(seat)
            if failure is None or now_s - failure[1] >= RETRY_S:
                link = self._links[seat] = Link(seat, self._settings.live, self._hear, self._pause_s)
                if failure is None:  # At a start, the first to be ready must not get every camera.
                    self._open(link, now_s)

    def _open(self, link: Link, now_s: float) -> None:
        self._opened_s[link] = now_s
        log.info('node "%s" takes cameras, in its process %d', link.seat.node, link.seat.index + 1)

    def _drop(self, link: Link, cause: str, now_s: float) -> None:
        seat = link.seat
        del self._links[seat]
        was_open = self._opened_s.pop(link, None) is not None
        if was_open or cause != self._failures[seat][0]:
            log.warning('node "%s" has lost its process %d: %s', seat.node, seat.index + 1, cause)
        self._failures[seat] = cause, now_s

    def _pause_s(self) -> float:
        return max(LEAST_PAUSE_S, len(self._links) / MAX_CALLS_HZ)
