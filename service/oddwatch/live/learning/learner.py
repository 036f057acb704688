"""Steers each camera's learning: starts its training when that is due or asked for, and hands it the result."""

import hashlib
import logging
import math
import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from oddwatch.errors import OddwatchError
from oddwatch.jobs.lessons.papers import Lesson, Outcome
from oddwatch.jobs.training import MIN_FOOTAGE_S
from oddwatch.live.fleet import Camera, Fleet
from oddwatch.live.learning.keeping import SampleKeeper
from oddwatch.live.learning.lessons import camera_lesson, upload_lesson
from oddwatch.live.learning.setbacks import SetbackNotices, setback_of
from oddwatch.live.learning.syllabus import Syllabus
from oddwatch.live.learning.timetable import Plan, Stage, plan
from oddwatch.live.learning.trainer import School, Trainer
from oddwatch.live.messages import SampleMade
from oddwatch.settings import CameraSettings, Settings
from oddwatch.store import bundles
from oddwatch.store.events import EventStore
from oddwatch.store.jobs import Cause, Job, JobStore, UploadOrder
from oddwatch.store.samples import SampleStore
from oddwatch.store.versions import VersionStore
from oddwatch.video.urls import without_password

log = logging.getLogger(__name__)

STEP_EVERY_S = 0.5
CLOSE_S = 0.4
"""Loading a bundle may take longer than a stop may. The training process dies with the service anyway."""
REVIEW_EVERY_S = 60.0
"""Of the clock, while nothing happens to a camera. A verdict takes this long to count towards its footage."""
RECENT_JOBS = 20
MAX_WAITING_CLIPS = 32
HELD_UP = {
    "paused": "the camera to be resumed",
    "connecting": "the camera's pictures",
    "offline": "the camera's pictures",
    "tampered": "the usual view to return, or the new one to be accepted",
}


class LearningConflictError(OddwatchError):
    """What was asked does not fit how far the camera or the job has got."""


@dataclass(frozen=True, slots=True)
class Standing:
    """How far a camera is with learning."""

    stage: Stage = "waiting"
    progress: float | None = None
    waiting_for: str | None = "the service to start"
    detail: str | None = None
    scene_changed: bool = False
    sample_s: int = 0
    sample_bytes: int = 0
    job: int | None = None


class Learner:
    """Thread-safe. `standing` and `offer` never wait."""

    def __init__(
        self,
        settings: Settings,
        fleet: Fleet,
        events: EventStore,
        samples: SampleStore,
        versions: VersionStore,
        jobs: JobStore,
        cameras_are_behind: Callable[[], bool],
        clock: Callable[[], float],
        school: School | None = None,
    ) -> None:
        self.versions, self.jobs = versions, jobs
        self.trainer = Trainer(jobs, self._lesson, self._deliver, clock, school)
        self._keeper, self._notices = SampleKeeper(settings, samples), SetbackNotices(events)
        self._settings, self._limits = settings, settings.learning
        self._fleet, self._events, self._samples = fleet, events, samples
        self._cameras_are_behind, self._clock = cameras_are_behind, clock
        self._waiting: deque[SampleMade] = deque(maxlen=MAX_WAITING_CLIPS)
        self._standings: dict[str, Standing] = {}
        self._reviewed: dict[str, object] = {}
        self._fault: str | None = None
        self._lock, self._closing = threading.RLock(), threading.Event()
        self.thread = threading.Thread(target=self._run, name="learning", daemon=True)

    def standing(self, camera: str) -> Standing:
        return self._standings.get(camera, Standing())

    def offer(self, made: SampleMade) -> None:
        self._waiting.append(made)

    def train_camera(self, name: str) -> Job:
        with self._lock:
            camera = self._fleet.camera(name)
            if cause := self._why_off(camera):
                raise LearningConflictError(f'camera "{name}" keeps no sample: {cause}')
            if job := self._job_of(name):
                raise LearningConflictError(f'camera "{name}" is training already, as job {job.id}')
            syllabus = self._syllabus(name)
            taught, _ = syllabus.split(compared=self._incumbent(camera) is not None)
            if (normal_s := sum(piece.duration_s for piece in taught)) < MIN_FOOTAGE_S:
                raise LearningConflictError(
                    f'camera "{name}" has {normal_s:.0f} s of normal footage to learn from; '
                    f"wait until it has {MIN_FOOTAGE_S:.0f} s"
                )
            return self._queue(name, "asked", syllabus)

    def check_upload(self, order: UploadOrder) -> None:
        """Refuses a model's name that is taken."""
        if self._model_path(order).exists() and not order.replace:
            raise LearningConflictError(
                f'there is a model named "{order.model}" already; choose another name, or add replace=true'
            )

    def train_upload(self, order: UploadOrder, footage: Path) -> Job:
        with self._lock:
            return self.jobs.add_upload(order, footage, self._clock())

    def cancel(self, job: Job) -> None:
        with self._lock:
            if job.id not in (each.id for each in self.jobs.unended()):
                raise LearningConflictError(f"job {job.id} has ended already")
            self.trainer.cancel(job)

    def pin(self, name: str, number: int | None) -> None:
        """Use that version until told otherwise. None lets the camera go on learning."""
        with self._lock:
            if number is None:
                return self._use(name, pinned=False)
            if number not in (version.number for version in self.versions.of(name)):
                raise LearningConflictError(f'camera "{name}" has no version {number}')
            return self._use(name, in_use=number, pinned=True)

    def roll_back(self, name: str) -> None:
        with self._lock:
            in_use = self.versions.course(name).in_use or math.inf
            earlier = [version.number for version in self.versions.of(name) if version.number < in_use]
            if not earlier:
                raise LearningConflictError(f'camera "{name}" has no earlier version')
            # What it has gathered must not bring the same version straight back.
            tried_s = (syllabus := self._syllabus(name)).normal_s(syllabus.clips)
            self._use(name, in_use=earlier[0], tried_at=self._clock(), tried_s=tried_s)

    def accept_view(self, name: str) -> None:
        """What was learned of the view before is of no use for the new one."""
        with self._lock:
            if self._fleet.accept_view(name):
                self._start_afresh(name, "the camera's view changed")
                if not self.versions.course(name).pinned:
                    self._use(name, in_use=None)

    def remove(self, name: str) -> None:
        """Remove a camera, with its sample and its versions."""
        with self._lock:
            self._fleet.remove(name)
            self._start_afresh(name, "the camera was removed")
            self.versions.forget(name)
            self._standings.pop(name, None)
            self._notices.follow(name, None, self._clock())

    def step(self) -> None:
        with self._lock:
            if self._closing.is_set():
                return
            # A camera's first orders come first: until then, it is not known whether it has a model.
            cameras = {
                each.name: each for each in self._fleet.cameras() if each.choice or each.settings.paused
            }
            jobs = {job.camera: job for job in self.jobs.unended()}
            for camera in cameras.values():
                self._review(camera, jobs.get(camera.name))
            while self._waiting:
                if camera_of_clip := cameras.get((made := self._waiting.popleft()).clip.camera):
                    self._keep(made, camera_of_clip)
            self.trainer.step(cameras_are_behind=self._cameras_are_behind())
            training = [job.camera for job, _ in self.trainer.under_way.values() if job.camera]
            self._keeper.sweep(self._clock(), training)

    def close(self) -> None:
        self._closing.set()
        if self.thread.is_alive():
            self.thread.join(CLOSE_S)

    def _run(self) -> None:
        while not self._closing.wait(STEP_EVERY_S):
            try:
                self.step()
                self._fault = None
            except Exception as error:
                if str(error) != self._fault:
                    log.exception("learning is held up")
                self._fault = str(error)
        with self._lock:
            self.trainer.stop()

    def _keep(self, made: SampleMade, camera: Camera) -> None:
        course, job = self.versions.course(camera.name), self._job_of(camera.name)
        if not self._why_off(camera) and self._keeper.keep(made, course, training=job is not None):
            self._reviewed.pop(camera.name, None)
            self._review(camera, job)

    def _review(self, camera: Camera, job: Job | None) -> None:
        name, status = camera.name, camera.status
        headway = self.trainer.headway(job) if job else None
        if headway and self.standing(name).stage == "training":
            self._standings[name] = replace(
                self.standing(name),
                progress=headway.progress,
                detail=headway.stage,
                waiting_for=headway.waiting_for,
            )
        period, version = self._clock() // REVIEW_EVERY_S, camera.choice and camera.choice.version
        facts = period, camera.settings, version, HELD_UP.get(status.state), status.scene_changed, job
        if facts == self._reviewed.get(name):
            return
        off, view = self._why_off(camera), _view_of(camera.settings)
        if view != self.versions.course(name).view:
            self._start_afresh(name, "the camera's stream or blanked zones changed")
            self.versions.change_course(name, view=view)
        if not (self._limits.enabled and camera.settings.learn) and self._samples.of(name):
            self._start_afresh(name, "learning was turned off")
        syllabus = self._syllabus(name)
        planned = Plan("off", sample_every_s=None) if off else self._plan(camera, syllabus)
        if planned.train:
            self._queue(name, planned.train, syllabus)
        self._fleet.pace(name, planned.sample_every_s, watch_scene=self._limits.enabled)
        jobs, course = self.jobs.latest(name, RECENT_JOBS), self.versions.course(name)
        setback = setback_of([each for each in jobs if each.created_at >= course.since], headway)
        self._notices.follow(name, None if off or course.pinned else setback, self._clock())
        last = next(iter(jobs), None)
        self._standings[name] = Standing(
            planned.stage,
            planned.progress,
            planned.waiting_for,
            off or (f"job {last.id}, {last.state}: {last.detail}" if last and last.detail else None),
            status.scene_changed,
            round(sum(clip.duration_s for clip in syllabus.clips)),
            sum(clip.size_bytes for clip in syllabus.clips),
            last.id if last and last.ended_at is None else None,
        )
        self._reviewed[name] = facts

    def _plan(self, camera: Camera, syllabus: Syllabus) -> Plan:
        course = self.versions.course(camera.name)
        if job := self._job_of(camera.name):
            return Plan("training", waiting_for="its turn to train" if job.state == "queued" else None)
        if course.pinned:
            return Plan("pinned", sample_every_s=None)
        has_model, changed = self._incumbent(camera) is not None, camera.status.scene_changed
        planned = plan(
            syllabus, course, self._limits, self._clock(), has_model=has_model, scene_changed=changed
        )
        held_up = HELD_UP.get(camera.status.state) or (
            None if self._samples.has_room() else "room on the disk"
        )
        return replace(planned, stage="waiting", waiting_for=held_up, train=None) if held_up else planned

    def _why_off(self, camera: Camera) -> str | None:
        if not self._limits.enabled:
            return "learning.enabled is false"
        if not camera.settings.learn:
            return "its setting learn is false"
        own = self._fleet.own_model(camera)
        return f'it uses the model "{own}" from the store' if own else None

    def _incumbent(self, camera: Camera) -> Path | None:
        """A version that failed to load is as good as none."""
        version = self.versions.in_use(camera.name)
        return (
            self.versions.path(version) if version and (not camera.choice or camera.choice.learned) else None
        )

    def _job_of(self, camera: str) -> Job | None:
        return next((job for job in self.jobs.latest(camera, limit=1) if job.ended_at is None), None)

    def _syllabus(self, camera: str) -> Syllabus:
        return Syllabus(camera, self.versions.course(camera).since, self._samples, self._events)

    def _queue(self, camera: str, cause: Cause, syllabus: Syllabus) -> Job:
        job = self.jobs.add_for_camera(camera, cause, self._clock())
        self.versions.change_course(camera, tried_at=self._clock(), tried_s=syllabus.normal_s(syllabus.clips))
        return job

    def _use(self, camera: str, **changes: object) -> None:
        self.versions.change_course(camera, **changes)
        self._reviewed.pop(camera, None)
        self._fleet.instruct(camera)

    def _start_afresh(self, camera: str, cause: str) -> None:
        if job := self._job_of(camera):
            self.trainer.cancel(job, cause)
        self._samples.forget(camera)
        self.versions.change_course(camera, since=self._clock(), tried_at=None, tried_s=0)
        self._reviewed.pop(camera, None)

    def _model_path(self, order: UploadOrder) -> Path:
        return self._settings.model_store / f"{order.model}{bundles.SUFFIX}"

    def _lesson(self, job: Job) -> Lesson:
        if job.upload:
            return upload_lesson(self._settings, job.upload, self.jobs.footage(job))
        camera = self._fleet.camera(job.camera or "")
        return camera_lesson(
            self._settings, camera.settings, self._syllabus(camera.name), self._incumbent(camera)
        )

    def _deliver(self, job: Job, bundle: Path, outcome: Outcome) -> str:
        if job.upload:
            self.check_upload(job.upload)
            bundles.write(bundles.read(bundle), self._model_path(job.upload))
            return f'it is in the store as "{job.upload.model}"'
        camera, summary = job.camera or "", outcome.summary or {}
        number = self.versions.add(
            camera, bundle, at=self._clock(), cause=job.cause, detail=outcome.detail, summary=summary
        )
        if self.versions.course(camera).pinned:
            return f"version {number} is kept, but another is pinned; {outcome.detail}"
        self._use(camera, in_use=number)
        return f"version {number} is in use; {outcome.detail}"


def _view_of(camera: CameraSettings) -> str:
    """A new password is no new view."""
    blanked = camera.ignored_zones if camera.blank_zones else ()
    return hashlib.sha256(ascii((without_password(camera.url), blanked)).encode()).hexdigest()
