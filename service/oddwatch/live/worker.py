"""One camera, from its frames to its messages."""

import json
import logging
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from oddwatch.jobs.model import Model, untrained
from oddwatch.live.batching import Batcher
from oddwatch.live.clips import ClipPress
from oddwatch.live.incidents import Incidents, Sighting
from oddwatch.live.ingest import Arrival, Ingest
from oddwatch.live.learning.gathering import Gatherer
from oddwatch.live.learning.scene import SceneWatch
from oddwatch.live.messages import CameraState, CameraStatus, Outlet, Scored
from oddwatch.live.overload import Governor
from oddwatch.live.stills import still
from oddwatch.live.turns import Turns
from oddwatch.scoring.bundle import Bundle
from oddwatch.scoring.rules import Rules, Verdict
from oddwatch.scoring.scorer import Scorer
from oddwatch.scoring.tamper import DETAILS, STILL_SEEING, TamperWatch
from oddwatch.settings import CameraSettings, Live
from oddwatch.store.events import utc_text
from oddwatch.types import Event, FrameResult

log = logging.getLogger(__name__)

POLL_S = 0.2
STATUS_EVERY_S = 1.0
SILENCE_S = 3.0
"""With no frame for this long, open events end and the camera counts as offline."""
TROUBLE_SHOWN_S = 5.0
"""A dropped frame or a failure stays in the state for this long, so that it is seen."""


@dataclass(frozen=True, slots=True)
class ModelChoice:
    """What a camera scores with. No name means scoring with no training; a problem, not scoring at all."""

    model: Model | None = None
    name: str | None = None
    version: str | None = None
    problem: str | None = None
    learned: bool = False


@dataclass(frozen=True, slots=True)
class Orders:
    camera: CameraSettings
    choice: ModelChoice
    verdicts: tuple[Verdict, ...] = ()
    sample_every_s: float | None = None
    """None for a camera that does not learn."""
    watch_scene: bool = False


@dataclass(frozen=True, slots=True)
class Workshop:
    """What the workers of one process share."""

    limits: Live
    outlet: Outlet
    batcher: Batcher
    governor: Governor
    press: ClipPress
    ingest: type[Ingest]
    turns: Turns = field(default_factory=Turns)


class CameraWorker:
    """Scores on a thread of its own. `orders` may be replaced at any time, but for the camera's URL."""

    def __init__(self, name: str, orders: Orders, held_view: bytes | None, shop: Workshop) -> None:
        self.orders = orders
        self._name = name
        self._shop = shop
        self._ingest = shop.ingest(name, orders.camera.url, shop.limits.max_lag_s)
        self._incidents = Incidents(name, self._ingest.ring, shop.outlet)
        self._watch = TamperWatch(held_view)
        self._scene, self._gatherer = SceneWatch(), Gatherer(name, self._ingest.ring)
        self._following = Orders(orders.camera, ModelChoice())
        self._scorer: Scorer | None = None
        self._scores_with: Bundle | None = None
        self._stand_in: ModelChoice | None = None
        self._last: Arrival | None = None
        self._began_s = time.monotonic()
        self._frames = 0
        self._lag_s = 0.0
        self._stage_s: dict[str, float] = defaultdict(float)
        self._status = CameraStatus(name, "connecting")
        self._status_s = time.monotonic()
        self._dropped_s = self._failed_s = -TROUBLE_SHOWN_S
        self._failing_since_s: float | None = None
        self._accepting_view, self._stopping = threading.Event(), threading.Event()
        self.thread = threading.Thread(target=self._run, name=f"score {name}", daemon=True)
        self.thread.start()

    def picture(self, max_width: int) -> bytes | None:
        latest = self._ingest.latest
        return still(latest.frame.picture, self.orders.camera, max_width=max_width) if latest else None

    def accept_view(self) -> None:
        self._accepting_view.set()

    def stop(self) -> None:
        """Returns at once. Open events have been ended when `thread` has."""
        self._ingest.stop()
        self._stopping.set()

    @property
    def _choice(self) -> ModelChoice:
        ordered = self._following.choice
        return self._stand_in if self._stand_in and ordered.model else ordered

    def _run(self) -> None:
        while not self._stopping.is_set():
            arrival = self._ingest.queue.get(POLL_S)
            try:
                self._follow(self.orders)
                if arrival is None:
                    self._idle()
                else:
                    with self._shop.turns:
                        self._take(arrival)
            except Exception:
                if time.monotonic() - self._failed_s > TROUBLE_SHOWN_S:
                    log.exception('camera "%s": scoring failed', self._name, extra={"camera": self._name})
                self._failed_s = time.monotonic()
                self._end_events()
                self._scorer, self._following = None, Orders(self.orders.camera, ModelChoice())
            self._order_clips(everything=arrival is None and self._silent_s() > SILENCE_S)
            self._mind_failure()
            self._report()
        self._end_events()
        for kind in "offline", "failed", "tamper", "scene":
            self._incidents.end_notice(kind, time.time())
        self._order_clips(everything=True)

    def _follow(self, orders: Orders) -> None:
        if orders is self._following:
            return
        camera, model = orders.camera, orders.choice.model
        rules = Rules(camera.sensitivity, camera.ignored_zones, orders.verdicts)
        if not (self._scorer and model):
            self._end_events()
            self._scorer, self._scores_with = (model.scorer(rules), model.bundle) if model else (None, None)
        self._scene.follow(
            model.bundle if model else None,
            watching=orders.watch_scene,
            relearns=orders.sample_every_s is not None,
            blanking=camera if orders.choice.learned else None,
        )
        if self._scorer:
            self._scorer.rules = rules
        self._following = orders

    def _take(self, arrival: Arrival) -> None:
        self._shop.governor.note(self._name, time.monotonic() - arrival.monotonic_s)
        self._last = arrival
        self._incidents.end_notice("offline", arrival.at)
        self._mind_the_stand_in()
        result = self._score(arrival)
        with self._timed("events"):
            events = result.events if result else ()
            starts = any(event.state == "started" for event in events)
            self._watch.look(arrival.frame, urgently=starts)
            self._mind_the_view(arrival)
            if result:
                camera, choice = self._following.camera, self._choice
                # To a stand-in, the jump back to the usual view looks like speed.
                trusted = (
                    self._watch.seen in STILL_SEEING if self._stand_in else not self._watch.view_in_doubt
                )
                result = self._study(arrival, result, urgently=starts)
                self._incidents.follow(Sighting(arrival, result, camera, choice.name, trusted))
                self._publish(result, arrival, choice)

    def _mind_the_stand_in(self) -> None:
        """A turned or blurred camera may stay so for weeks, and meanwhile scores with no model."""
        watch, standing_in = self._watch, self._stand_in is not None
        wanted = watch.tamper is not None and (standing_in or watch.seen in STILL_SEEING)
        if wanted != standing_in:
            self._end_events()
            self._stand_in, self._scores_with = ModelChoice(untrained()) if wanted else None, None

    def _score(self, arrival: Arrival) -> FrameResult | None:
        scorer, model = self._scorer, self._choice.model
        if scorer is None or model is None:
            return None
        bundle = model.bundle if self._stand_in else self._scene.bundle
        if bundle and bundle is not self._scores_with:
            scorer.switch(bundle, model.networks)
            self._scores_with = bundle
        scorer.detector_slowdown = self._shop.governor.slowdown
        with self._timed("prepare"):
            step = scorer.prepare(arrival.frame)
        output = None
        if step.request is not None:
            with self._shop.turns.aside(), self._timed("networks"):
                output = self._shop.batcher.run(model.networks, step.request)
        with self._timed("finish"):
            return scorer.finish(step, output)

    def _study(self, arrival: Arrival, result: FrameResult, *, urgently: bool) -> FrameResult:
        """Minds the scene and the sample. Returns the result less the events that a changed scene explains."""
        scene, orders = self._scene, self._following
        usual_view = not (self._watch.view_in_doubt or self._watch.tamper)
        if usual_view:
            scene.look(arrival, urgently=urgently)
        if not scene.notice:
            self._incidents.end_notice("scene", arrival.at)
        elif not self._incidents.has_notice("scene"):
            snapshot = still(arrival.frame.picture, orders.camera)
            self._incidents.open_notice("scene", "changed", scene.notice, arrival.at, snapshot)
        if result.events:
            result = replace(result, events=self._admitted(result.events, arrival.at))
            self._gatherer.note(result.events)
        self._gatherer.follow(arrival, orders.sample_every_s, usual_view=usual_view, novel=scene.changed)
        return result

    def _admitted(self, events: tuple[Event, ...], at: float) -> tuple[Event, ...]:
        return events if self._stand_in else self._scene.admitted(events, at)

    def _publish(self, result: FrameResult, arrival: Arrival, choice: ModelChoice) -> None:
        live = {
            "alert": self._incidents.alert,
            "camera": self._name,
            "model": choice.name,
            "model_version": choice.version,
            "at": utc_text(arrival.at),
        }
        text = json.dumps(result.to_json() | live, separators=(",", ":"))
        self._frames += 1
        self._lag_s = time.monotonic() - arrival.monotonic_s
        self._shop.outlet(Scored(self._name, arrival.at, result.score, self._lag_s, text))

    def _mind_the_view(self, arrival: Arrival) -> None:
        if self._accepting_view.is_set():
            self._accepting_view.clear()
            self._watch = TamperWatch()
        self._incidents.mind_view(self._watch, arrival, self._following.camera)

    def _idle(self) -> None:
        self._shop.governor.note(self._name, 0)
        silent_s = self._silent_s()
        if silent_s > SILENCE_S:
            self._end_events()
        if silent_s > self._shop.limits.offline_after_s and not self._incidents.has_notice("offline"):
            self._incidents.open_notice("offline", "offline", self._why_silent(), time.time() - silent_s)

    def _end_events(self) -> None:
        if self._scorer:
            events = self._admitted(self._scorer.close(), time.time())
            self._gatherer.note(events)
            self._incidents.end(events)

    def _silent_s(self) -> float:
        latest = self._ingest.latest
        return time.monotonic() - (latest.monotonic_s if latest else self._began_s)

    def _why_silent(self) -> str:
        return self._ingest.fault or "no picture is coming from the camera"

    def _order_clips(self, *, everything: bool) -> None:
        for key, packets in self._ingest.ring.cut(everything=everything).items():
            if not self._gatherer.owns(key):
                self._shop.press.order(key, packets, self.orders.camera)
            elif (made := self._gatherer.finish(key, packets)) and not self._stopping.is_set():
                self._shop.press.order_sample(*made, self.orders.camera)

    def _failure(self, now_s: float) -> str | None:
        if problem := self._following.choice.problem:
            return problem
        if now_s - self._failed_s < TROUBLE_SHOWN_S:
            return "scoring fails on this camera's frames; see the service's log"
        return None

    def _mind_failure(self) -> None:
        now_s = time.monotonic()
        if (failure := self._failure(now_s)) is None:
            self._failing_since_s = None
            self._incidents.end_notice("failed", time.time())
            return
        if self._failing_since_s is None:
            self._failing_since_s = now_s
        failing_s = now_s - self._failing_since_s
        if failing_s > self._shop.limits.offline_after_s and not self._incidents.has_notice("failed"):
            self._incidents.open_notice("failed", "failed", failure, time.time() - failing_s)

    def _state(self, now_s: float) -> tuple[CameraState, str | None]:
        if self._ingest.fault or (self._last and self._silent_s() > SILENCE_S):
            return "offline", self._why_silent()
        if failure := self._failure(now_s):
            return "failed", failure
        if self._last is None:
            return "connecting", None
        if self._watch.tamper:
            return "tampered", DETAILS[self._watch.tamper]
        if now_s - self._dropped_s < TROUBLE_SHOWN_S:
            return "overloaded", "the machine is behind, so frames are dropped"
        if (slowdown := self._shop.governor.slowdown) > 1:
            return "overloaded", f"the machine is behind, so the detector runs {slowdown} times less often"
        return "watching", None

    def _report(self) -> None:
        now_s, before, choice = time.monotonic(), self._status, self._choice
        dropped = self._ingest.queue.dropped
        if dropped > before.frames_dropped:
            self._dropped_s = now_s
        state, cause = self._state(now_s)
        elapsed_s = now_s - self._status_s
        news = (state, choice.version, self._scene.changed)
        if elapsed_s < STATUS_EVERY_S and news == (before.state, before.model_version, before.scene_changed):
            return
        fps = (self._frames - before.frames_scored) / elapsed_s if elapsed_s >= STATUS_EVERY_S else before.fps
        self._status_s = now_s
        self._status = CameraStatus(
            self._name,
            state,
            cause,
            model=choice.name,
            model_version=choice.version,
            size=self._last.frame.picture.size if self._last else None,
            alert=self._incidents.alert,
            scene_changed=self._scene.changed,
            fps=round(fps, 1),
            lag_s=round(self._lag_s, 3),
            frames_scored=self._frames,
            frames_dropped=dropped,
            reconnects=self._ingest.reconnects,
            detector_slowdown=self._shop.governor.slowdown,
            stage_s={"decode": self._ingest.decode_s, **self._stage_s},
        )
        self._shop.outlet(self._status)

    @contextmanager
    def _timed(self, stage: str) -> Iterator[None]:
        began_s = time.perf_counter()
        yield
        self._stage_s[stage] += time.perf_counter() - began_s
