"""The running service: its parts, joined up, started and stopped in order."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Self

from oddwatch.jobs.model import Model, load
from oddwatch.live.crew import Crew, Workforce
from oddwatch.live.feed import ScoreFeed
from oddwatch.live.fleet import Fleet
from oddwatch.live.ingest import Ingest
from oddwatch.live.journal import Journal
from oddwatch.live.learning.learner import Learner
from oddwatch.live.learning.trainer import HomeSchool, School
from oddwatch.live.messages import CameraStatus, Message, SampleMade, Scored
from oddwatch.live.metrics import Metrics
from oddwatch.live.notifiers.post import Post
from oddwatch.live.retention import Sweeper
from oddwatch.live.shelf import ModelShelf
from oddwatch.settings import Settings
from oddwatch.store.cameras import CameraStore
from oddwatch.store.database import Database
from oddwatch.store.events import EventStore
from oddwatch.store.folder import DataFolder
from oddwatch.store.history import ScoreHistory
from oddwatch.store.jobs import JobStore
from oddwatch.store.media import MediaFolder
from oddwatch.store.outbox import Outbox
from oddwatch.store.samples import SampleStore
from oddwatch.store.sensitivities import SensitivityLog
from oddwatch.store.versions import VersionStore

log = logging.getLogger(__name__)

SCAN_EVERY_S = 1.0
# With the web server's one second, stopping takes under five.
CREW_CLOSE_S = 1.5
JOURNAL_CLOSE_S = 1.5
POST_CLOSE_S = 0.5


class Service:
    def __init__(
        self, settings: Settings, clock: Callable[[], float] = time.time, ingest: type[Ingest] = Ingest
    ) -> None:
        """`ingest` reads the cameras, and stamps their frames by the same `clock`."""
        self.settings = settings
        self.feed = ScoreFeed()
        self.started, self._closing = threading.Event(), threading.Event()
        with ExitStack() as stack:
            self.folder = DataFolder(settings.data)
            stack.callback(self.folder.close)
            database = Database(self.folder.database)
            stack.callback(database.close)
            media, cameras = MediaFolder(self.folder.media), CameraStore(database)
            self.events, self.history = EventStore(database, media, clock), ScoreHistory(database)
            self.events.recover()
            self.sensitivities = SensitivityLog(database)
            self.post = Post(settings.alerts, Outbox(database), self.events, self._statuses)
            stack.callback(self.post.close, POST_CLOSE_S)
            sweeper = Sweeper(settings.retention, self.events, self.history, media)
            self._journal = Journal(self.events, self.history, cameras, sweeper, clock)
            stack.callback(self._journal.close, JOURNAL_CLOSE_S)
            self.crew, school, load_model = self._hire(ingest)
            stack.callback(self.crew.close, CREW_CLOSE_S)
            self.shelf = ModelShelf(settings.model_store, load_model)
            versions = VersionStore(database, self.folder.versions)
            self.fleet = Fleet(settings.cameras, cameras, self.events, self.shelf, versions, self.crew)
            samples, jobs = SampleStore(database, self.folder.samples), JobStore(database, self.folder.jobs)
            self.learner = Learner(
                settings,
                self.fleet,
                self.events,
                samples,
                versions,
                jobs,
                self.crew.is_pressed,
                clock,
                school,
            )
            stack.callback(self.learner.close)
            self.metrics = Metrics(self._statuses, self._journal)
            self._resources = stack.pop_all()
        self._scanner = threading.Thread(target=self._keep_orders_current, name="models", daemon=True)

    def start(self) -> None:
        """Returns at once. `started` is set when every camera has its worker."""
        self._scanner.start()
        self.post.thread.start()
        self.learner.thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._closing.set()
        self._resources.close()

    def faults(self) -> list[str]:
        """What is broken and only a restart can mend."""
        threads = self._scanner, self._journal.thread, self.post.thread, self.learner.thread
        faults = [f'the thread "{thread.name}" has died' for thread in threads if not thread.is_alive()]
        if stuck := self.fleet.stuck():
            faults.append(f"scoring is stuck on {stuck} of the cameras")
        return faults

    def hindrances(self) -> list[str]:
        """Why the service can't do its job now. A camera's own trouble is in its state instead."""
        starting = None if self.started.is_set() else "the cameras' models are loading"
        return self.faults() + [cause for cause in (starting, self._journal.fault) if cause]

    def _hire(self, ingest: type[Ingest]) -> tuple[Workforce, School, Callable[[Path], Model]]:
        """Who scores, who trains, and how a bundle is made ready for them."""
        settings = self.settings
        crew = Crew(settings.live, self._receive, self.folder.scratch, ingest)
        if settings.ray is None:
            return crew, HomeSchool(), partial(load, device=settings.device)

        from oddwatch.live.cluster.crew import ClusterCrew
        from oddwatch.live.cluster.deferral import load_uncompiled
        from oddwatch.live.cluster.joining import connect
        from oddwatch.live.cluster.school import ClusterSchool

        connect(settings.ray)
        cluster = ClusterCrew(settings, self._receive, crew)
        return cluster, ClusterSchool(cluster), partial(load_uncompiled, device=settings.device)

    def _statuses(self) -> list[CameraStatus]:
        return [camera.status for camera in self.fleet.cameras()]

    def _receive(self, message: Message) -> None:
        if isinstance(message, Scored):
            self.feed.publish(message.camera, message.text)
            self._journal.note_score(message)
            self.metrics.lag_s.observe(message.lag_s)
        elif isinstance(message, CameraStatus):
            self.fleet.hear(message)
        elif isinstance(message, SampleMade):
            self.learner.offer(message)
        else:
            self._journal.write(message)

    def _keep_orders_current(self) -> None:
        followed = None
        while not self._closing.is_set():
            try:
                self.shelf.scan()
                if (generation := self.shelf.generation) != followed:
                    for camera in self.fleet.cameras():
                        if not self._closing.is_set():
                            self.fleet.instruct(camera.name)
                    followed = generation
                    self.started.set()
                while self._journal.rejudged:
                    self.fleet.instruct(self._journal.rejudged.pop())
                for camera in self.fleet.cameras():
                    self.sensitivities.note(camera.name, camera.settings.sensitivity, time.time())
            except Exception:
                log.exception("the cameras could not be given their models")
            self._closing.wait(SCAN_EVERY_S)
