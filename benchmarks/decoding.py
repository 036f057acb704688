"""CPU time to read a frame, beside PyAV's decoding alone: python benchmarks/decoding.py VIDEO..."""

import sys
import time
from collections import deque
from collections.abc import Callable, Iterable

import av
import cv2

from oddwatch.types import Size
from oddwatch.video.sources import open_source

WORKING_WIDTH = 640
REPEATS = 5


def cpu_ms(work: Callable[[], Iterable[object]]) -> float:
    """The least of several runs, since other programs only ever add to it."""
    times_s = []
    for _ in range(REPEATS):
        start_s = time.process_time()
        deque(work(), maxlen=0)
        times_s.append(time.process_time() - start_s)
    return 1000 * min(times_s)


def decode_only(path: str) -> Iterable[av.VideoFrame]:
    with av.open(path) as container:
        container.streams.video[0].codec_context.thread_count = 1
        yield from container.decode(video=0)


def measure(path: str) -> str:
    (clip,) = open_source(path)
    count = sum(1 for _ in clip.frames())
    picture = next(clip.frames()).picture
    width = min(picture.size.width, WORKING_WIDTH)
    size = Size(width, round(picture.size.height * width / picture.size.width))
    costs = {
        "PyAV alone": cpu_ms(lambda: decode_only(path)),
        "frames": cpu_ms(clip.frames),
        "frames and grey": cpu_ms(lambda: (frame.picture.grey(size) for frame in clip.frames())),
        "one bgr": cpu_ms(lambda: (picture.bgr(size) for _ in range(count))),
    }
    return ", ".join(f"{name} {total_ms / count:.2f} ms" for name, total_ms in costs.items())


if __name__ == "__main__":
    cv2.setNumThreads(0)  # As when scoring.
    for video in sys.argv[1:]:
        print(f"{video}: {measure(video)}")
