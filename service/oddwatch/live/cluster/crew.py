"""A cluster's camera workers, which take orders and send messages as one process's do."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from oddwatch.live.cluster.link import Link
from oddwatch.live.cluster.placement import Cost, Tenants, best_seat, loads_of, relief
from oddwatch.live.cluster.roster import Roster
from oddwatch.live.cluster.seats import Seat
from oddwatch.live.crew import Crew
from oddwatch.live.ingest import DEMO_URL
from oddwatch.live.messages import CameraStatus, EventChanged, Message, Outlet, Scored, ViewHeld
from oddwatch.live.worker import Orders
from oddwatch.settings import Settings
from oddwatch.store.events import EventReport
from oddwatch.video.urls import looks_like_url

log = logging.getLogger(__name__)

TEND_EVERY_S = 1.0
SETTLED_S = 300.0
"""A move costs a camera its history, so load alone moves none more often."""
NO_NODE = "no node of the cluster is there to score it; start one with `oddwatch node --join`"


@dataclass(slots=True)
class _Post:
    """All that another node needs to take a camera over."""

    orders: Orders
    held_view: bytes | None
    since_s: float
    """When it came to its link, or was left with none."""
    link: Link | None = None
    leaving: bool = False
    status: CameraStatus | None = None
    """The latest from its present link."""
    cost: Cost = field(default_factory=Cost)
    notice: EventReport | None = None


class ClusterCrew:
    """Thread-safe. Files and webcams are on this machine alone, so the `local` crew scores those."""

    def __init__(self, settings: Settings, outlet: Outlet, local: Crew) -> None:
        self.roster = Roster(settings, self._hear)
        self._limits, self._outlet, self._local = settings.live, outlet, local
        self._posts: dict[str, _Post] = {}
        self._lock, self._closing = threading.RLock(), threading.Event()
        self.roster.survey()
        # Apart, since a move waits for a model to compile, and a camera whose node is lost must not.
        for work in self._tend, self._balance, self.roster.mind_the_head:
            threading.Thread(target=self._repeat, args=[work], name="cluster", daemon=True).start()

    def assign(self, name: str, orders: Orders, held_view: bytes | None) -> None:
        if not (looks_like_url(orders.camera.url) or orders.camera.url == DEMO_URL):
            self._local.assign(name, orders, held_view)
            return
        with self._lock:
            post = self._posts.setdefault(name, _Post(orders, held_view, time.monotonic()))
            post.orders, post.held_view = orders, held_view
            if post.link is None:
                self._place(name, post)
            elif not post.leaving:
                post.link.assign(name, orders, held_view)

    def dismiss(self, name: str) -> None:
        self._local.dismiss(name)
        with self._lock:
            if post := self._posts.pop(name, None):
                self._end_notice(post)
                if post.link:
                    post.link.dismiss(name)

    def picture(self, name: str, max_width: int) -> bytes | None:
        post = self._posts.get(name)
        return ((post and post.link) or self._local).picture(name, max_width)

    def accept_view(self, name: str) -> None:
        with self._lock:
            if post := self._posts.get(name):
                post.held_view = None
            ((post and post.link) or self._local).accept_view(name)

    def is_pressed(self) -> bool:
        """Whether a camera on this machine is behind."""
        return self._local.is_pressed() or self.roster.is_pressed(self.roster.own_node_id)

    def loads(self) -> dict[Seat, float]:
        return loads_of(self._tenants())

    def close(self, timeout_s: float) -> None:
        deadline_s = time.monotonic() + timeout_s
        with self._lock:
            self._closing.set()
            for post in self._posts.values():
                self._end_notice(post)
        links = self.roster.links()
        for link in links:
            link.close(timeout_s / 2)
        self._local.close(timeout_s)
        for link in links:
            link.thread.join(max(0, deadline_s - time.monotonic()))
            link.cut("the service is stopping")

    def _hear(self, link: Link, messages: list[Message]) -> None:
        """Of a camera that has left the link, only the ends of its events and its clips still count."""
        with self._lock:
            for message in messages:
                if isinstance(message, Scored | CameraStatus | ViewHeld):
                    post = self._posts.get(message.camera)
                    if post is None or post.link is not link:
                        continue
                    if isinstance(message, CameraStatus):
                        message = post.status = replace(message, node=link.seat.node)
                        post.cost.note(sum(message.stage_s.values()), time.monotonic())
                    elif isinstance(message, ViewHeld):
                        post.held_view = message.view
                self._outlet(message)

    def _repeat(self, work: Callable[[], None]) -> None:
        while not self._closing.wait(TEND_EVERY_S):
            try:
                work()
            except Exception:
                log.exception("the cluster's cameras could not be placed")

    def _tend(self) -> None:
        self.roster.survey()
        with self._lock:
            for name, post in self._posts.items():
                if post.link and post.link.lost is not None:
                    post.link, post.status, post.since_s = None, None, time.monotonic()
                if post.link is None:
                    self._place(name, post)
                if post.status is None and not self._closing.is_set():
                    self._speak_for(name, post)

    def _speak_for(self, name: str, post: _Post) -> None:
        if post.link:
            self._outlet(CameraStatus(name, "connecting", node=post.link.seat.node))
            return
        self._outlet(CameraStatus(name, "failed", NO_NODE))
        unscored_s = time.monotonic() - post.since_s
        if post.notice is None and unscored_s > self._limits.offline_after_s:
            since = time.time() - unscored_s
            post.notice = EventReport(
                camera=name, kind="failed", started_at=since, seen_at=since, reason="failed", detail=NO_NODE
            )
            self._outlet(EventChanged(post.notice))

    def _end_notice(self, post: _Post) -> None:
        if post.notice:
            self._outlet(EventChanged(replace(post.notice, state="ended", seen_at=time.time())))
            post.notice = None

    def _tenants(self) -> Tenants:
        tenants: dict[Link | None, dict[str, float]] = {link: {} for link in self.roster.open_links()}
        for name, post in self._posts.copy().items():
            tenants.get(post.link, {})[name] = post.cost.cores
        return {link.seat: costs for link, costs in tenants.items() if link}

    def _place(self, name: str, post: _Post) -> None:
        links = {link.seat: link for link in self.roster.open_links()}
        if loads := {seat: load for seat, load in self.loads().items() if seat in links}:
            self._settle(name, post, links[best_seat(loads, post.cost.cores)])

    def _settle(self, name: str, post: _Post, link: Link) -> None:
        post.link, post.status, post.since_s, post.leaving = link, None, time.monotonic(), False
        self._end_notice(post)
        link.assign(name, post.orders, post.held_view)
        log.info('camera "%s" goes to node "%s"', name, link.seat.node, extra={"camera": name})

    def _balance(self) -> None:
        """Moves one camera, which stops before it starts again, so that no incident is told twice."""
        opened_s, posts = self.roster.open_links(), self._posts.copy()
        ready = {link.seat: link for link in opened_s if link.ready}

        def may_move(name: str, goal: Seat, busy: bool) -> bool:
            post = posts.get(name)
            if not (post and post.status) or post.status.alert:
                return False
            newcomer = opened_s[ready[goal]] > post.since_s
            return newcomer or (busy and time.monotonic() - post.since_s > SETTLED_S)

        tenants = {seat: costs for seat, costs in self._tenants().items() if seat in ready}
        if (move := relief(tenants, may_move)) is None:
            return
        name, goal, post = move[0], ready[move[1]], posts[move[0]]
        goal.stock(post.orders.choice)
        goal.sent().result()
        with self._lock:
            source = post.link
            if (
                not (source and self._posts.get(name) is post and may_move(name, goal.seat, True))
                or goal.lost
            ):
                return
            post.leaving = True
            source.dismiss(name)
        source.sent().result()
        with self._lock:
            if self._posts.get(name) is post and post.link is source:
                self._settle(name, post, goal)
