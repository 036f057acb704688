"""Which cameras there are, and what each is to do."""

import logging
import threading
import time
from dataclasses import dataclass

from oddwatch.errors import ModelError, OddwatchError
from oddwatch.jobs.model import untrained
from oddwatch.live.crew import Workforce
from oddwatch.live.messages import CameraStatus
from oddwatch.live.shelf import ModelShelf
from oddwatch.live.worker import ModelChoice, Orders
from oddwatch.settings import CameraSettings
from oddwatch.store.cameras import CameraStore
from oddwatch.store.events import EventStore
from oddwatch.store.versions import VersionStore

log = logging.getLogger(__name__)

STUCK_S = 60.0
"""A worker reports each second, whatever its camera does."""


class UnknownCameraError(OddwatchError):
    def __init__(self, name: str) -> None:
        super().__init__(f"there is no camera named {name!r}")


class CameraConflictError(OddwatchError):
    """The camera exists already, or is not the API's to change."""


@dataclass(slots=True)
class Camera:
    name: str
    settings: CameraSettings
    configured: bool
    """From the config file, a flag or a variable, and so not stored."""
    status: CameraStatus
    heard_s: float | None = None
    choice: ModelChoice | None = None
    sample_every_s: float | None = None
    watch_scene: bool = False


class Fleet:
    """Thread-safe. A change may wait for a bundle to load; looking never waits."""

    def __init__(
        self,
        configured: dict[str, CameraSettings],
        store: CameraStore,
        events: EventStore,
        shelf: ModelShelf,
        versions: VersionStore,
        crew: Workforce,
    ) -> None:
        self._store, self._events, self._shelf, self._crew = store, events, shelf, crew
        self._versions = versions
        self._cameras = {
            name: Camera(name, settings, name in configured, CameraStatus(name, "connecting"))
            for name, settings in (store.all() | configured).items()
        }
        self._changing = threading.RLock()
        store.release_views(but_of=list(self._cameras))

    def cameras(self) -> list[Camera]:
        return [camera for _, camera in sorted(self._cameras.copy().items())]

    def camera(self, name: str) -> Camera:
        try:
            return self._cameras[name]
        except KeyError:
            raise UnknownCameraError(name) from None

    def add(self, name: str, settings: CameraSettings) -> Camera:
        with self._changing:
            if name in self._cameras:
                self._changeable(name)
                raise CameraConflictError(f'there is a camera named "{name}" already; change it with PATCH')
            self._store.save(name, settings)
            camera = self._cameras[name] = Camera(name, settings, False, CameraStatus(name, "connecting"))
            self.instruct(name)
            return camera

    def change(self, name: str, changes: dict[str, object]) -> Camera:
        with self._changing:
            camera = self._changeable(name)
            settings = camera.settings.model_copy(update=changes)
            self._store.save(name, settings)
            if (settings.url, settings.paused) != (camera.settings.url, camera.settings.paused):
                self._crew.dismiss(name)
                camera.status, camera.heard_s = CameraStatus(name, "connecting"), None
            if settings.url != camera.settings.url:
                self._store.release_view(name)
            camera.settings = settings
            self.instruct(name)
            return camera

    def remove(self, name: str) -> None:
        with self._changing:
            self._changeable(name)
            self._store.remove(name)
            self._crew.dismiss(name)
            del self._cameras[name]

    def instruct(self, name: str) -> None:
        """Give a camera's worker its present settings, model and verdicts."""
        with self._changing:
            camera = self._cameras.get(name)
            if camera and camera.settings.paused:
                camera.status = CameraStatus(name, "paused")
            elif camera:
                camera.choice = self._choice(camera)
                verdicts = self._events.verdicts(name)
                orders = Orders(
                    camera.settings, camera.choice, verdicts, camera.sample_every_s, camera.watch_scene
                )
                self._crew.assign(name, orders, self._store.held_view(name, camera.settings.url))

    def pace(self, name: str, sample_every_s: float | None, *, watch_scene: bool) -> None:
        camera = self._cameras.get(name)
        if camera and (camera.sample_every_s, camera.watch_scene) != (sample_every_s, watch_scene):
            camera.sample_every_s, camera.watch_scene = sample_every_s, watch_scene
            self.instruct(name)

    def own_model(self, camera: Camera) -> str | None:
        """The name of the user's bundle that it uses or waits for, which wins over any that it learned."""
        return camera.settings.model or (camera.name if self._shelf.has(camera.name) else None)

    def accept_view(self, name: str) -> bool:
        """Whether the view was another than the usual one."""
        tampered = self.camera(name).status.state == "tampered"
        differed = self._store.release_view(name) or tampered
        self._crew.accept_view(name)
        return differed

    def hear(self, status: CameraStatus) -> None:
        if camera := self._cameras.get(status.camera):
            camera.status, camera.heard_s = status, time.monotonic()

    def stuck(self) -> int:
        """How many workers have stopped reporting."""
        since_s = time.monotonic() - STUCK_S
        return sum(camera.heard_s is not None and camera.heard_s < since_s for camera in self.cameras())

    def _changeable(self, name: str) -> Camera:
        camera = self.camera(name)
        if camera.configured:
            raise CameraConflictError(
                f'camera "{name}" comes from the config file or a flag; change it there and restart'
            )
        return camera

    def _choice(self, camera: Camera) -> ModelChoice:
        named, before = camera.settings.model, camera.choice
        without_model = before if before and before.model and (before.learned or not before.name) else None
        if self.own_model(camera) is None:
            return self._learned_choice(camera.name, without_model)
        try:
            model, entry = self._shelf.loaded(named or camera.name)
            return ModelChoice(model, entry.name, entry.version)
        except ModelError as error:
            # A first bundle that is still being copied in must not stop a camera that scores without one.
            return without_model if without_model and named is None else ModelChoice(problem=str(error))

    def _learned_choice(self, camera: str, before: ModelChoice | None) -> ModelChoice:
        if version := self._versions.in_use(camera):
            if before and before.version == version.key[:12]:
                return before
            try:
                model = self._shelf.load(self._versions.path(version))
                return ModelChoice(model, f"{camera}@{version.number}", version.key[:12], learned=True)
            except ModelError as error:
                if self._versions.course(camera).pinned:
                    return ModelChoice(problem=f"its pinned version can't be used: {error}")
                log.warning('camera "%s" learns anew: %s', camera, error, extra={"camera": camera})
        return before if before and not before.learned else ModelChoice(untrained())
