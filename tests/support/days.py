"""A drawn camera that plays as fast as the service can follow, by a clock of its own."""

import threading
import time
from contextlib import contextmanager

from oddwatch.live.ingest import Arrival, Ingest
from oddwatch.scoring.pictures import ArrayPicture
from oddwatch.types import Frame
from oddwatch.video.packets import Encoding, Packet
from oddwatch.video.pictures import Geometry
from oddwatch.video.writing import encode_jpeg
from support.servers import wait_until
from support.service import PATIENT, serving

CAMERA = "plaza"
PATIENCE_S = 500


class Stage:
    """Its clock runs `speed` times as fast as the footage, and stands while nothing is played.

    Footage waits for each clip and each training job, which a real day would outlast by far.
    """

    def __init__(self, speed=1.0, fps=15.0):
        self.speed, self.fps = speed, fps
        self.now, self.frames = time.time(), 0
        self.client = self._ingest = None

    @property
    def time_s(self):
        return self.frames / self.fps

    @contextmanager
    def serving(self, folder, **learning):
        """May be entered again, as a restart."""
        stage, connected = self, threading.Event()

        class Handed(Ingest):
            def _run(self):
                stage._ingest = self
                connected.set()

        learning = {"preset": "lite"} | learning
        live = PATIENT | {"offline_after_s": 10 * PATIENCE_S}
        with serving(folder, lambda: self.now, Handed, learning=learning, live=live) as self.client:
            if not self.client.read("/cameras"):
                self.client.add_camera(CAMERA, "rtsp://127.0.0.1/never-dialled")
            assert connected.wait(PATIENCE_S)
            self._settle(jobs=False)
            yield self.client

    def move_to(self, url):
        before = self._ingest
        self.client.patch(f"/cameras/{CAMERA}", json={"url": url}).raise_for_status()
        wait_until(lambda: self._ingest is not before, "the camera to connect again")

    def play(self, picture_at, duration_s, *, jobs=True):
        """Show `picture_at(time_s)`. Without `jobs`, the footage does not wait for training."""
        for _ in range(round(duration_s)):
            for _ in range(round(self.fps)):
                self._show(picture_at(self.time_s))
            self._settle(jobs)

    def _show(self, picture):
        encoding = Encoding("mjpeg", b"", None, Geometry(picture.size, picture.size))
        ingest, time_s = self._ingest, self.time_s
        ingest.ring.add(Packet(encode_jpeg(picture, quality=92), True, time_s, time_s, encoding))
        ingest.latest = Arrival(Frame(self.frames, time_s, picture), self.now, time.monotonic())
        ingest.queue.put(ingest.latest)
        self.frames += 1
        self.now += self.speed / self.fps

    def _settle(self, jobs):
        service, deadline_s = self.client.service, time.monotonic() + PATIENCE_S
        while self._ingest.queue._waiting or service.crew._shop.press._orders.unfinished_tasks:
            assert time.monotonic() < deadline_s, "the camera's worker is stuck"
            time.sleep(0.002)
        service.learner.step()
        if jobs and service.learner.jobs.unended():
            wait_until(lambda: not service.learner.jobs.unended(), "training to end", PATIENCE_S)
            service.learner.step()


def pictures_of(plaza):
    """What `Stage.play` takes."""
    return lambda time_s: ArrayPicture(plaza.draw(time_s))
