"""The CUDA tests, then the speed from decoded frames to scores. Fails with no GPU: python benchmarks/gpu.py

ODDWATCH_TEST_DATA names the folder with footage/ and weights/.
"""

import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import oddwatch
from oddwatch.video.sources import open_source

DATA = Path(os.environ["ODDWATCH_TEST_DATA"])
SCENE = DATA / "footage" / "ped2"
RUN_S = 8


def score_for_a_while(bundle, start, rates):
    model = oddwatch.load(bundle, device="cuda")
    clips = [
        [
            replace(each, picture=oddwatch.ArrayPicture(each.picture.grey(each.picture.size)))
            for each in clip.frames()
        ]
        for clip in open_source(SCENE / "test")
    ]
    model.score(clips[0])
    start.wait(timeout=300)
    frames, start_s = 0, time.perf_counter()
    while time.perf_counter() - start_s < RUN_S:
        frames += sum(len(model.score(clip).frames) for clip in clips)
    rates.put(frames / (time.perf_counter() - start_s))


def frames_per_s(bundle, processes):
    context = multiprocessing.get_context("spawn")
    start, rates = context.Barrier(processes), context.Queue()
    workers = [
        context.Process(target=score_for_a_while, args=(bundle, start, rates)) for _ in range(processes)
    ]
    for worker in workers:
        worker.start()
    return sum(rates.get(timeout=300) for _ in workers)


def main(folder):
    root = Path(__file__).parents[1]
    tests = [sys.executable, "-m", "pytest", "--cuda", "-m", "cuda", "tests/jobs/test_runtimes.py"]
    subprocess.run(tests, cwd=root, check=True)
    bundle, start_s = folder / "ped2.oddwatch", time.perf_counter()
    oddwatch.train(SCENE / "train", weights=DATA / "weights" / "yolo11n.pt", out=bundle, device="cuda")
    print(f"training: {time.perf_counter() - start_s:.1f} s")
    for processes in (1, max(1, os.cpu_count() // 2), os.cpu_count()):
        print(f"{processes} processes: {frames_per_s(bundle, processes):.0f} frames/s", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
