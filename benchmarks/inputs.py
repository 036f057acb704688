"""`default` on inputs that nothing was tuned to, and memory on long ones: python benchmarks/inputs.py

ODDWATCH_TEST_DATA names the folder with footage/ and weights/. Run it on an idle machine.
"""

import os
import subprocess
import sys
import tempfile
import time
from itertools import chain, islice
from pathlib import Path

import cv2
import numpy as np

import oddwatch
from oddwatch.types import Size
from oddwatch.video.sources import open_source
from oddwatch.video.writing import VideoWriter

DATA = Path(os.environ["ODDWATCH_TEST_DATA"])
WEIGHTS = DATA / "weights" / "yolo11n.pt"
FPS, TRAINING_FRAMES = 30, 330
RANDOM = np.random.default_rng(0)


def pictures(scene, count):
    frames = chain.from_iterable(clip.frames() for clip in open_source(DATA / "footage" / scene / "train"))
    return (frame.picture.bgr(frame.picture.size) for frame in islice(frames, count))


def empty_night(count):
    dark = cv2.resize(next(pictures("umn-indoor", 1)), (640, 360)) / 4
    return ((dark + RANDOM.normal(0, 6, (360, 640, 1))).clip(0, 255).astype(np.uint8) for _ in range(count))


def crowd(count):
    return (np.tile(each, (3, 4, 1)) for each in pictures("ped1", count))


def portrait(count):
    return (cv2.resize(each[:, 100:235], (720, 1280)) for each in pictures("ped2", count))


def wide(count, size=(640, 360)):
    return (cv2.resize(each, size) for each in pictures("umn-indoor", count))


def written(path, images):
    first = next(images)
    with VideoWriter(path, Size(*first.shape[1::-1]), FPS) as writer:
        for image in chain([first], images):
            writer.write(image)
    return path


def per_second(results):
    start_s = time.perf_counter()
    return sum(1 for _ in results) / (time.perf_counter() - start_s)


def command(*arguments):
    """The seconds that a command takes, and its peak memory in MB."""
    start_s = time.perf_counter()
    line = [Path(sys.executable).with_name("oddwatch"), *map(str, arguments)]
    process = subprocess.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    peak_kb = 0
    while process.poll() is None:  # A child's own `ru_maxrss` starts from its parent's.
        status = Path(f"/proc/{process.pid}/status").read_text().split()
        peak_kb = int(status[status.index("VmHWM:") + 1]) if "VmHWM:" in status else peak_kb
        time.sleep(0.02)
    assert process.returncode == 0, line
    return time.perf_counter() - start_s, peak_kb / 1024


def main(folder):
    for name, make in {"crowd": crowd, "empty night": empty_night, "portrait": portrait, "4K": wide}.items():
        clip = written(folder / f"{name}.mp4", make(TRAINING_FRAMES))
        model = oddwatch.train(clip, weights=WEIGHTS, device="cpu", note=str, out=folder / "last.oddwatch")
        if name == "4K":
            clip = written(folder / "large.mp4", wide(2 * FPS, (3840, 2160)))
        decoded, scored = per_second(open_source(clip)[0].frames()), per_second(model.stream(clip))
        print(f"{name}: {scored:.0f} frames/s, decoding alone {decoded:.0f}", flush=True)

    model = "--model", folder / "last.oddwatch", "--format", "jsonl"
    taken_s, _ = command("score", written(folder / "brief.mp4", wide(2 * FPS)), *model)
    print(f"a two-second clip through the command: {taken_s:.1f} s")
    clips = [written(folder / f"{count}.mp4", pictures("ped1", count)) for count in (680, 6800)]
    for verb, options in {"train": ("--out", model[1], "--weights", WEIGHTS), "score": model}.items():
        short_mb, long_mb = (command(verb, clip, *options)[1] for clip in clips)
        print(f"{verb}: {short_mb:.0f} MB, and {long_mb:.0f} MB on ten times the footage", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
