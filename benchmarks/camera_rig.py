"""The footage, RTSP server and service on which cameras.py takes its measures."""

import json
import math
import os
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from itertools import cycle, islice
from pathlib import Path

import cv2
import numpy as np
import psutil
from prometheus_client.parser import text_string_to_metric_families
from websockets.exceptions import ConnectionClosed

import oddwatch
from oddwatch.store import bundles
from oddwatch.types import Size
from oddwatch.video.imitation import imitate_camera
from oddwatch.video.sources import open_source

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.servers import RtspServer, wait_until
from support.service import ServiceProcess

DATA = Path(os.environ["ODDWATCH_TEST_DATA"])
WEIGHTS, SCENE = DATA / "weights" / "yolo11n.pt", DATA / "footage" / "ped2"
SMALL, LARGE, FPS = Size(640, 360), Size(1920, 1080), 15
LOOP_S = 12
"""Each stream repeats after this long, and so long is each measurement, so that all see the same footage."""
SETTLE_S = 2
STREAMS = 6
STAGGER_S = 0.39
"""Between the streams' starts, so that neither their frames nor their detectors' ticks come together."""
DOZEN, SUBSCRIBERS = 12, 200
SEARCH_STEP, SEARCH_TRIALS = 1.08, 4
USUAL_LOAD = 0.72
"""The share of the cores that a full service uses. The search starts from there."""


def pictures(folder, size):
    """Every other frame, since the footage has 30 a second."""
    for clip in open_source(folder):
        yield from (frame.picture.bgr(size) for frame in islice(clip.frames(), 0, None, 2))


class Material:
    """Streams and bundles, each made when it is first needed."""

    def __init__(self, folder):
        self.folder = folder

    def video(self, name, images, size=SMALL, codec="h264"):
        path = self.folder / f"{name}.mp4"
        if not path.exists():
            imitate_camera(path.with_suffix(".part"), images, size, FPS, codec)
            path.with_suffix(".part").rename(path)
        return path

    def videos(self, kind):
        frames = LOOP_S * FPS
        if kind == "busy":  # The last shows bicycles, so that events, snapshots and clips are paid for too.
            parts = [("train", number * frames) for number in range(STREAMS - 1)] + [("test", 0)]
            return [
                self.video(f"{part}-{first}", islice(pictures(SCENE / part, SMALL), first, first + frames))
                for part, first in parts
            ]
        if kind == "quiet":
            empty = np.median(list(islice(pictures(SCENE / "train", SMALL), 0, 900, 30)), axis=0)
            return [self.video(kind, [empty.astype(np.uint8)] * frames)] * STREAMS
        return [self.video(kind, islice(pictures(SCENE / "train", LARGE), frames), LARGE, kind)]

    @cached_property
    def models(self):
        """Twelve bundles with one detector and autoencoders of their own, as if each camera had learned."""
        paths = [self.folder / "models" / f"{number}.oddwatch" for number in range(DOZEN)]
        if not paths[-1].exists():
            paths[0].parent.mkdir(exist_ok=True)
            footage = self.video("normal", pictures(SCENE / "train", SMALL))
            bundle = oddwatch.train(footage, preset="default", weights=WEIGHTS).bundle
            for number, path in enumerate(paths):
                own = {
                    name: array * (1 + number * 1e-6) if array.dtype == np.float32 else array
                    for name, array in bundle.gmm_dae.items()
                }
                bundles.write(replace(bundle, gmm_dae=own), path)
        for path in paths:
            oddwatch.load(path)  # Fills the cache of compiled networks, as any earlier start would have.
        return paths


@dataclass(frozen=True)
class Trial:
    cameras: list[dict]
    """As `GET /cameras` gave them at the end, with their counts of frames from the start."""
    cores: float
    scored_share: float
    memory_mb: float
    delays_s: list[float]

    @property
    def dropped_share(self):
        return sum(each["frames_dropped"] for each in self.cameras) / (len(self.cameras) * FPS * LOOP_S)

    @property
    def degraded(self):
        """The state outlasts its cause by more than a trial, so none is missed."""
        return sum(each["state"] != "watching" for each in self.cameras)

    @property
    def carried(self):
        """Frames that are still waiting, or never came, count against it too."""
        return self.dropped_share < 0.01 and not self.degraded and self.scored_share > 0.97


class Rig:
    """MediaMTX, its publishers and the service."""

    def __init__(self, material, scratch, stack):
        self.material, self._scratch = material, scratch
        self._server = stack.enter_context(RtspServer(scratch))
        self._publishing, self._serving = stack.enter_context(ExitStack()), stack.enter_context(ExitStack())
        self._kind, self._urls, self._count, self.client = None, [], 0, None
        self._trials = {}

    def restart(self):
        self.stop()
        folder = Path(tempfile.mkdtemp(dir=self._scratch))
        (folder / "models").symlink_to(self.material.models[0].parent)
        service = self._serving.enter_context(ServiceProcess(folder, LIVE="", LEARNING=""))
        self.client = self._serving.enter_context(service.client())
        self._process = psutil.Process(service.process.pid)

    def stop(self):
        self._serving.close()
        self._publishing.close()
        self._kind, self._count, self.client = None, 0, None

    def show(self, kind, count):
        """Have the service watch that many cameras. It starts anew if it is still degraded."""
        videos = self.material.videos(kind)
        if self.client is None or any(each["detector_slowdown"] > 1 for each in self._cameras()):
            self.restart()
        for number in range(count if kind == self._kind else 0, self._count):
            self.client.delete(f"/cameras/camera{number}").raise_for_status()
        if kind != self._kind:
            self._publishing.close()
            self._kind, self._urls, self._count = kind, [], 0
            for video in videos:
                self._urls.append(self._publishing.enter_context(self._server.publish(video)).url)
                time.sleep(STAGGER_S)
        for number, url in islice(enumerate(cycle(self._urls)), self._count, max(count, self._count)):
            self.client.add_camera(f"camera{number}", url, model=str(number % DOZEN))
        self._count = count
        wait_until(
            lambda: time.sleep(0.5) or all(each["frames_scored"] for each in self._cameras()), "frames"
        )
        time.sleep(SETTLE_S)

    def measure(self):
        before = self._cameras()
        start = self._meters()
        # Of a few cameras, or reading them all would take much of the machine.
        with delays_s(self.client, [each["name"] for each in before[:DOZEN]]) as delays:
            time.sleep(LOOP_S)
        elapsed_s, service_s, generator_s, idle_s, frames = self._meters() - start
        cameras = [
            now | {count: now[count] - then[count] for count in ("frames_scored", "frames_dropped")}
            for then, now in zip(before, self._cameras(), strict=True)
        ]
        share = frames / (len(cameras) * FPS * elapsed_s)
        memory_mb = self._process.memory_info().rss / 1e6
        trial = Trial(cameras, service_s / elapsed_s, share, memory_mb, delays)
        others = max(0, psutil.cpu_count() - (service_s + generator_s + idle_s) / elapsed_s)
        print(
            f"  {len(cameras)} {self._kind}: service {trial.cores:.3f} cores and {memory_mb:.0f} MB, "
            f"generator {generator_s / elapsed_s:.2f}, other programs {others:.2f}, {share:.1%} scored, "
            f"{trial.dropped_share:.1%} dropped, {trial.degraded} degraded",
            file=sys.stderr,
        )
        return trial

    def trial(self, kind, count):
        if (kind, count) not in self._trials:
            self.show(kind, count)
            self._trials[kind, count] = self.measure()
        return self._trials[kind, count]

    def most(self, kind):
        """The most cameras that were carried in a trial, and the fewest that were not."""
        known = self.trial(kind, DOZEN if kind == "busy" else 3 * DOZEN)
        count = round(USUAL_LOAD * len(known.cameras) * cv2.getNumberOfCPUs() / known.cores)
        carried, failed = (len(known.cameras), math.inf) if known.carried else (0, len(known.cameras))
        for _ in range(SEARCH_TRIALS):
            if failed <= max(carried + 1, carried * SEARCH_STEP):
                break
            if not carried < count < failed:
                count = (carried + min(failed, 2 * carried or failed)) // 2
            if self.trial(kind, count).carried:
                carried, count = count, max(count + 1, int(count * SEARCH_STEP))
            else:
                failed, count = count, int(count / SEARCH_STEP**2)
        return carried, failed

    def _cameras(self):
        return self.client.read("/cameras")

    def _meters(self):
        families = text_string_to_metric_families(self.client.get("/metrics").text)
        samples = {sample.name: sample.value for family in families for sample in family.samples}
        this = psutil.Process()
        generator_s = sum(sum(each.cpu_times()[:2]) for each in (this, *this.children()))
        service_s = sum(self._process.cpu_times()[:2])
        frames = samples["oddwatch_frame_lag_seconds_count"]
        return np.array(
            [time.monotonic(), service_s, generator_s - service_s, psutil.cpu_times().idle, frames]
        )


@contextmanager
def delays_s(client, cameras):
    """Fills with the time from each frame's decoding to its message's arrival."""
    delays = []

    def collect():
        with suppress(ConnectionClosed):
            for text in socket:
                delays.append(time.time() - datetime.fromisoformat(json.loads(text)["at"]).timestamp())

    with client.socket("/ws/scores?" + "&".join(f"camera={name}" for name in cameras)) as socket:
        threading.Thread(target=collect, daemon=True).start()
        yield delays
