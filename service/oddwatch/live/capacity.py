"""How many cameras this machine carries, found by giving real workers frames as fast as they take them."""

import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice, repeat
from pathlib import Path
from typing import cast

import av
import cv2

from oddwatch.errors import ModelError, SourceError
from oddwatch.jobs.model import Model
from oddwatch.jobs.training import train
from oddwatch.live.crew import Crew
from oddwatch.live.ingest import Ingest
from oddwatch.live.messages import CameraStatus, Message, Scored
from oddwatch.live.worker import ModelChoice, Orders
from oddwatch.scoring.grid import working_size
from oddwatch.scoring.pictures import resized
from oddwatch.settings import CameraSettings, Live
from oddwatch.types import Frame, Image, Progress, Size
from oddwatch.video.imitation import Codec, imitate_camera
from oddwatch.video.plaza import Plaza
from oddwatch.video.streams import Connection

BUSY = Plaza(seed=1, density=2)
"""About eighteen people, all on the move."""
LEARN_S = 12
"""A model costs the same to run however little it was taught."""
FRAMES = 150
LENS_BLUR_PX = 1.0
"""No lens gives a drawing's edges, and a codec would make them shimmer as if they moved."""
BUSY_SHARE, QUIET_SHARE = 0.85, 0.55
"""Of the rate at full stretch, as set against RTSP cameras that showed real footage.

The rest is for receiving and for catching up, which weigh more beside an empty view than beside a crowd.
"""
STAGGER_FRAMES = 20
"""Cameras start up to this far into the video, or all their detectors would be due at once."""
MOST_CAMERAS = 128
"""That a trial runs, which bounds its memory. Each then runs faster than a real one."""
SETTLE_SHARE = 0.3
GUESS_SHARE = 0.25
CLOSE_S = 5.0
_PATIENT = Live(max_lag_s=60, offline_after_s=3600)
"""So that no work is shed."""


@dataclass(frozen=True, slots=True)
class Capacity:
    busy: int
    quiet: int
    preset: str


def measure(
    size: Size,
    fps: float,
    codec: Codec,
    *,
    preset: str | None,
    weights: Path | None,
    device: str | None,
    trial_s: float,
    progress: Progress,
    note: Callable[[str], None],
) -> Capacity:
    """Cameras of that size and rate, with people all over the picture and with nothing moving."""
    stage, plaza = "Measuring", replace(BUSY, size=working_size(size), fps=fps)
    progress(stage, 0, 3)
    model = train(plaza.clip(LEARN_S), preset=preset, weights=weights, device=device, note=note)
    scenes = (
        ((_filmed(plaza, index / fps, size) for index in range(FRAMES)), BUSY_SHARE),
        (repeat(_filmed(replace(plaza, density=0), 0, size), FRAMES), QUIET_SHARE),
    )
    counts: list[int] = []
    with tempfile.TemporaryDirectory(prefix="oddwatch-benchmark-") as folder:
        for images, share in scenes:
            progress(stage, 1 + len(counts), 3)
            video = Path(folder, f"{len(counts)}.mp4")
            imitate_camera(video, images, size, fps, codec)
            # A frame costs more among many cameras than among few, so the second trial has about the right number.
            guess = frames_per_s(model, video, 2 * cv2.getNumberOfCPUs(), GUESS_SHARE * trial_s) / fps
            rate_hz = frames_per_s(model, video, min(1 + int(guess), MOST_CAMERAS), trial_s)
            counts.append(int(share * rate_hz / fps))
    progress(stage, 3, 3)
    return Capacity(counts[0], counts[1], model.bundle.preset.name)


def _filmed(plaza: Plaza, time_s: float, size: Size) -> Image:
    return resized(cast(Image, cv2.GaussianBlur(plaza.draw(time_s), (0, 0), LENS_BLUR_PX)), size)


def frames_per_s(
    model: Model, video: Path, cameras: int, duration_s: float, sleep: Callable[[float], None] = time.sleep
) -> float:
    """What that many cameras score between them, each replaying the video with no pause."""
    names = [str(number) for number in range(cameras)]
    # One frame is scored while the next is decoded.
    turns = {name: threading.Semaphore(2) for name in names}
    scored: Counter[str] = Counter()
    failed = threading.Event()

    def hear(message: Message) -> None:
        if isinstance(message, Scored):
            scored[message.camera] += 1
            turns[message.camera].release()
        elif isinstance(message, CameraStatus) and message.state == "failed":
            failed.set()

    crew = Crew(_PATIENT, hear, video.parent, _replay(turns))
    try:
        for name in names:
            crew.assign(
                name, Orders(CameraSettings(url=str(video)), ModelChoice(model), watch_scene=True), None
            )
        while len(scored) < cameras and not failed.is_set():
            sleep(SETTLE_SHARE * duration_s)
        before, began_s = scored.total(), time.monotonic()
        sleep(duration_s)
        if failed.is_set():
            raise ModelError("the machine can't be measured, since scoring fails; the cause is logged above")
        return (scored.total() - before) / (time.monotonic() - began_s)
    finally:
        crew.close(CLOSE_S)
        for turn in turns.values():
            turn.release()


def _replay(turns: dict[str, threading.Semaphore]) -> type[Ingest]:
    class Replay(Ingest):
        """Reads a file as it would a camera, over and over, but waits for its turn before each frame."""

        def _run(self) -> None:
            while not self._stopping.is_set():
                with suppress(SourceError):  # To a connection, the file's end is one.
                    self._read()

        def _frames(self) -> Iterator[Frame]:
            with av.open(f"file:{self._url}") as container:
                frames = Connection(container, self._camera).frames(self._keep)
                for frame in islice(frames, 0 if self.latest else int(self._camera) % STAGGER_FRAMES, None):
                    turns[self._camera].acquire()
                    yield frame

    return Replay
