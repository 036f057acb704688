"""Four RTSP cameras on a real service, while streams are cut, stalled and resized and bundles are swapped.

    python benchmarks/soak.py --minutes 30

Needs the `dev` extra. Exits with 1 if a target is missed.
"""

import argparse
import itertools
import json
import statistics
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, suppress
from datetime import datetime
from pathlib import Path

import av
import psutil
from websockets.exceptions import ConnectionClosed

from oddwatch.jobs.training import train
from oddwatch.settings import Live
from oddwatch.types import Size
from oddwatch.video.plaza import DEMO, Plaza

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.servers import RtspServer, wait_until
from support.service import ServiceProcess, stock

CAMERAS = ("north", "east", "south", "west")
SIZES = (Size(640, 360), Size(960, 540))
FAULT_S = 12
"""Longer than a camera's time-out, so that a stall is given up on."""
KEY_FRAME_EVERY_S = 2
"""As cameras send them. No reader can show a picture before one comes."""
BACK_WITHIN_S = 15
WARM_UP_SHARE = 1 / 3
FLAT_SHARE = 0.05
"""Memory is flat if its median in the last third is within this of the middle third's."""


def record(path, size):
    options = {"preset": "veryfast", "tune": "zerolatency", "g": str(round(KEY_FRAME_EVERY_S * DEMO.fps))}
    with av.open(str(path), "w") as file:
        stream = file.add_stream("libx264", round(DEMO.fps), options, width=size.width, height=size.height)
        for frame in DEMO.clip(20).frames():
            file.mux(stream.encode(av.VideoFrame.from_ndarray(frame.picture.bgr(size), format="bgr24")))
        file.mux(stream.encode(None))
    return path


class Tally:
    """Follows every result as a subscriber gets it."""

    def __init__(self):
        self.latest = {}
        self.results = self.skipped = 0
        self.worst_lag_s = 0.0

    def follow(self, socket):
        with suppress(ConnectionClosed):
            for result in map(json.loads, socket):
                if before := self.latest.get(result["camera"]):
                    self.skipped += result["frame"] - before["frame"] - 1
                self.latest[result["camera"]] = result
                self.results += 1
                self.worst_lag_s = max(self.worst_lag_s, time.time() - unix_s(result))

    def seconds_until_back(self, name):
        since = time.time()
        wait_until(lambda: unix_s(self.latest[name]) > since, f"{name} to come back")
        return time.time() - since


def unix_s(result):
    return datetime.fromisoformat(result["at"]).timestamp()


def soak(folder, minutes, preset):
    videos = [record(folder / f"{size.width}.mp4", size) for size in SIZES]
    bundles = [folder / f"{seed}.oddwatch" for seed in (1, 2)]
    for seed, bundle in enumerate(bundles, 1):
        train([Plaza(seed=seed).clip(60)], out=bundle, preset=preset)
    stock(folder, plaza=bundles[0])
    tally, memory_mb, returns_s, swaps = Tally(), [], [], 0

    with ExitStack() as stack:
        server = stack.enter_context(RtspServer(folder))
        publishers = {name: stack.enter_context(server.publish(videos[0], name)) for name in CAMERAS}
        service = stack.enter_context(ServiceProcess(folder, LIVE=""))
        client, process = stack.enter_context(service.client()), psutil.Process(service.process.pid)
        told = stack.enter_context(client.listening("/ws/events?after=0"))
        socket = stack.enter_context(client.socket("/ws/scores"))
        threading.Thread(target=tally.follow, args=[socket], daemon=True).start()
        for name, publisher in publishers.items():
            client.add_camera(name, publisher.url, model="plaza")
        wait_until(lambda: len(tally.latest) == len(CAMERAS), "every camera")

        end_s = time.monotonic() + 60 * minutes
        for turn in itertools.takewhile(lambda _: time.monotonic() < end_s, itertools.count(1)):
            cut, stalled, resized, steady = (CAMERAS[(turn + shift) % len(CAMERAS)] for shift in range(4))
            version = tally.latest[steady]["model_version"]
            publishers[cut].stop()
            publishers[stalled].stall()
            publishers[resized].switch(videos[(turn // len(CAMERAS) + 1) % 2])
            stock(folder, plaza=bundles[turn % 2])
            for _ in range(FAULT_S):
                time.sleep(1)
                memory_mb.append(process.memory_info().rss / 1e6)
            publishers[cut].start()
            returns_s.append(tally.seconds_until_back(cut))
            publishers[stalled].resume()
            returns_s.append(tally.seconds_until_back(stalled))
            swaps += tally.latest[steady]["model_version"] != version

        last_seq = client.read("/events")["seq"]
        wait_until(lambda: len(told) >= last_seq, "every change to be told")
        out_of_order = sum(change["seq"] != seq for seq, change in enumerate(told, 1))
        unstored = sum(
            not client.get(f"/events/{each}").is_success for each in {change["id"] for change in told}
        )
        began_s = time.monotonic()
        service.process.terminate()
        service.wait()
        stop_s = time.monotonic() - began_s

    warm = memory_mb[round(WARM_UP_SHARE * len(memory_mb)) :]
    middle_mb, last_mb = statistics.median(warm[: len(warm) // 2]), statistics.median(warm[len(warm) // 2 :])
    print(
        f"{turn} rounds of faults, {tally.results:,} results, {len(told)} changes to events, {last_mb:.0f} MB"
    )
    return [
        ("memory growth after warm-up, %", 100 * (last_mb / middle_mb - 1), 100 * FLAT_SHARE),
        ("worst lag, s", tally.worst_lag_s, Live().max_lag_s + 0.5),
        ("slowest return of a camera, s", max(returns_s), BACK_WITHIN_S),
        ("frames dropped or skipped", tally.skipped, 0),
        ("swaps that did not take", turn - swaps, 0),
        ("changes missed or doubled", out_of_order, 0),
        ("events told but not stored", unstored, 0),
        ("SIGTERM to exit, s", stop_s, 5),
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--preset", default="lite", help="as for `oddwatch train`")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        measures = soak(Path(folder), arguments.minutes, arguments.preset)
    for name, value, most in measures:
        print(f"{name:34}{value:8.2f}   at most {most:<5g}{'' if value <= most else 'MISSED'}")
    sys.exit(any(value > most for _, value, most in measures))


if __name__ == "__main__":
    main()
