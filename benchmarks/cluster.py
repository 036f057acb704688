"""A real cluster of a head and two more nodes on this machine: nodes that fail, and a head with 500 cameras.

    python benchmarks/cluster.py             both
    python benchmarks/cluster.py failover    or: head --cameras 1500

Needs the `dev` extra. Exits with 1 if a target is missed.
"""

import argparse
import json
import os
import statistics
import sys
import tempfile
import threading
import time
import zlib
from collections import Counter
from contextlib import ExitStack
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from unittest import mock

import psutil

from oddwatch.jobs.training import train
from oddwatch.live.cluster import link
from oddwatch.live.cluster.outpost import Outpost
from oddwatch.live.learning.gathering import CLIP_S
from oddwatch.live.messages import CameraStatus, ClipMade, EventChanged, SampleMade, Scored
from oddwatch.store.events import EventReport, new_key, utc_text
from oddwatch.store.samples import SampleClip
from oddwatch.types import FrameResult, Region, Size
from oddwatch.video.plaza import Oddity, Plaza
from oddwatch.video.writing import VideoWriter

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.cluster import Cluster
from support.servers import RtspServer, wait_until
from support.service import ServiceProcess, serving, stock
from support.subscribers import idle_subscribers

FPS = 15
BACK_WITHIN_S = 30
CAMERAS = "north", "east", "south", "west"
EVENT_EVERY_S = 500
"""For each simulated camera. That is 170 a day, where the default threshold gives 5."""
SNAPSHOT_BYTES, CLIP_BYTES = 50_000, 1_000_000


def record(path):
    plaza = Plaza(seed=2, fps=FPS, oddities=(Oddity("lawn", 3),))
    with VideoWriter(path, plaza.size, FPS) as writer:
        for frame in plaza.clip(12).frames():
            writer.write(frame.picture.bgr(plaza.size))
    return path


def failover(folder):
    """A node is killed and one joins; then a node freezes, as when its power goes."""
    with ExitStack() as stack:
        cluster = stack.enter_context(Cluster())
        train(Plaza(seed=1, fps=FPS).clip(40), out=folder / "plaza.oddwatch", preset="lite")
        stock(folder, plaza=folder / "plaza.oddwatch")
        video = record(folder / "incident.mp4")
        for node in cluster.join(), cluster.join():
            node.wait_until_up()
        os.environ["RAY_AUTH_TOKEN"] = cluster.token
        service = stack.enter_context(ServiceProcess(folder, "--ray", cluster.address))
        client, server = stack.enter_context(service.client()), stack.enter_context(RtspServer(folder))
        changes = stack.enter_context(client.listening("/ws/events?after=0"))
        publisher = stack.enter_context(server.publish(video))
        for name in CAMERAS:
            client.add_camera(name, publisher.url, model="plaza")

        def seconds_until(condition):
            began_s = time.monotonic()
            while not condition([each["frames_scored"] and each["node"] for each in client.read("/cameras")]):
                assert time.monotonic() - began_s < 300, client.read("/cameras")
                time.sleep(0.25)
            return time.monotonic() - began_s

        def outage_s(end):
            event = client.event_when(lambda event: not event["ended_at"], kind="anomaly")
            victim = wait_until(lambda: client.read(f"/cameras/{event['camera']}")["node"], "its node")
            end(cluster.workers[victim])
            return seconds_until(lambda nodes: all(nodes) and victim not in nodes)

        seconds_until(all)
        killed_s = outage_s(lambda node: node.kill())
        newcomer = cluster.join()
        joined_s = seconds_until(lambda nodes: all(nodes) and newcomer.name in nodes)
        frozen_s = outage_s(lambda node: node.freeze())
        for name in CAMERAS:
            client.delete(f"/cameras/{name}")
        wait_until(lambda: all(event["ended_at"] for event in client.events()), "every event to end")
        stored = client.events(kind="anomaly")
        wait_until(lambda: changes[-1]["seq"] >= max(event["seq"] for event in stored), "the socket")

    told = Counter(each["id"] for each in changes if (each["change"], each["kind"]) == ("started", "anomaly"))
    lost, doubled = len(told.keys() - {event["id"] for event in stored}), told.total() - len(told)
    print(f"A killed node's cameras score again after {killed_s:.1f} s (target {BACK_WITHIN_S})")
    print(f"A frozen node's cameras score again after {frozen_s:.1f} s (target {BACK_WITHIN_S})")
    print(f"A new node scores its first camera {joined_s:.1f} s after its command is given")
    print(f"Of {len(told)} events, {lost} are lost and {doubled} told twice (target 0)")
    return max(killed_s, frozen_s) <= BACK_WITHIN_S and not lost and not doubled


class SimulatedCrew:
    """Sends what that many workers would, with no camera and no scoring."""

    def __init__(self, outlet):
        self._outlet, self._frames, self._orders = outlet, {}, {}
        threading.Thread(target=self._run, daemon=True).start()

    def assign(self, name, orders, held_view):
        self._orders[name] = orders
        self._frames.setdefault(name, 0)

    def dismiss(self, name):
        del self._frames[name]

    def is_pressed(self):
        return False

    def close(self, timeout_s):
        self._frames.clear()

    def _run(self):
        region = Region((120, 88, 151, 140), 0.3124, "speed", "1.7 times the usual speed here")
        result = FrameResult(412, 13.73, 0.3124, False, (region,)).to_json()
        start = json.dumps(result | {"model": "plaza", "model_version": "0" * 12})[:-1]
        due_s = time.monotonic()
        while True:
            at = time.time()
            stamped = f'{start},"at":"{utc_text(at)}"'
            for name, count in self._frames.copy().items():
                self._frames[name] = count = count + 1
                self._outlet(Scored(name, at, 0.3124, 0.01, f'{stamped},"camera":"{name}"}}'))
                if count % FPS == 0:
                    spent_s = {"prepare": 0.1 * count / FPS}
                    self._outlet(
                        CameraStatus(name, "watching", fps=FPS, frames_scored=count, stage_s=spent_s)
                    )
                staggered, every_s = count + zlib.crc32(name.encode()), self._orders[name].sample_every_s
                if staggered % (EVENT_EVERY_S * FPS) == 0:
                    self._tell_of_an_event(name, at, region)
                if every_s is not None and staggered % round(max(every_s, CLIP_S) * FPS) == 0:
                    facts = {"duration_s": CLIP_S, "light": "colour 7", "novel": False}
                    clip = SampleClip(key=new_key(), camera=name, at=at, **facts)
                    self._outlet(SampleMade(clip, bytes(CLIP_BYTES)))
            due_s += 1 / FPS
            time.sleep(max(0, due_s - time.monotonic()))

    def _tell_of_an_event(self, name, at, region):
        place = {"box": region.box, "extent": region.box, "size": Size(640, 360), "peak_score": 0.8}
        report = EventReport(
            camera=name, kind="anomaly", started_at=at, seen_at=at, reason="speed", detail="", **place
        )
        for state in "started", "updated", "ended":
            self._outlet(EventChanged(replace(report, state=state), bytes(SNAPSHOT_BYTES)))
        self._outlet(ClipMade(report.key, bytes(CLIP_BYTES)))


class SimulatedOutpost(Outpost):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self._crew = SimulatedCrew(self._mailbox.put)


def cpu_s_by_thread():
    names = {thread.native_id: thread.name.partition(" of ")[0] for thread in threading.enumerate()}
    spent_s = Counter()
    for thread in psutil.Process().threads():
        spent_s[names.get(thread.id, "Ray's own")] += thread.user_time + thread.system_time
    return spent_s


def head(folder, cameras, seconds, learning):
    """The whole service, in this process. Only the crews in its actors are simulated."""
    with ExitStack() as stack:
        cluster = stack.enter_context(Cluster())
        for node in cluster.join(cpus=4), cluster.join(cpus=4):
            node.wait_until_up()
        os.environ["RAY_AUTH_TOKEN"] = cluster.token
        stack.enter_context(mock.patch.object(link, "Outpost", SimulatedOutpost))
        stack.callback(link.ray.shutdown)
        urls = {f"camera{number}": "demo:plaza" for number in range(cameras)}
        client = stack.enter_context(
            serving(folder, ray=cluster.address, cameras=urls, learning={"enabled": learning})
        )
        fleet, learner = client.service.fleet, client.service.learner
        wait_until(lambda: all(each.status.frames_scored for each in fleet.cameras()), "every camera", 300)
        wait_until(lambda: learner.standing(max(urls)).stage != "waiting", "learning to begin", 300)

        def taken():
            (lags,) = client.service.metrics.lag_s.collect()
            return next(sample.value for sample in lags.samples if sample.name.endswith("_count"))

        def measure(title, seconds):
            began_s, results, spent_s, delays_s = time.monotonic(), taken(), cpu_s_by_thread(), []
            for number in range(seconds * 4):
                time.sleep(0.25)
                latest = json.loads(client.service.feed.recent(f"camera{number % cameras}")[-1])
                delays_s.append(time.time() - datetime.fromisoformat(latest["at"]).timestamp())
            elapsed_s, results, spent_s = (
                time.monotonic() - began_s,
                taken() - results,
                cpu_s_by_thread() - spent_s,
            )
            del spent_s["MainThread"]  # The benchmark's own.
            shares = ", ".join(f"{name} {each_s / elapsed_s:.2f}" for name, each_s in spent_s.most_common(5))
            print(f"{title}: {results / elapsed_s:.0f} results/s of {cameras * FPS}")
            print(f"  on {spent_s.total() / elapsed_s:.2f} cores ({shares})")
            print(
                f"  a camera's newest result is {statistics.median(delays_s):.2f} s old, at worst {max(delays_s):.2f}"
            )
            return results / elapsed_s >= 0.99 * cameras * FPS

        kept_up = measure(f"{cameras} cameras", seconds)
        with idle_subscribers(client, ["/ws/scores"]) as counts:
            results = taken()
            kept_up &= measure("With a subscriber to all", 10)
            print(f"  the subscriber got {counts()[0] / (taken() - results):.1%} of them")
        print(f"The service holds {psutil.Process().memory_info().rss / 1e6:.0f} MB")
        return kept_up


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", nargs="?", choices=("failover", "head"))
    parser.add_argument("--cameras", type=int, default=500)
    parser.add_argument("--seconds", type=int, default=60, help="learning reviews each camera once a minute")
    parser.add_argument(
        "--no-learning", action="store_true", help="else every camera is new, and sends clips"
    )
    options, met = parser.parse_args(), True
    if options.part != "failover":  # First, since training here would count towards its memory.
        with tempfile.TemporaryDirectory() as folder:
            met &= head(Path(folder), options.cameras, options.seconds, not options.no_learning)
    if options.part != "head":
        with tempfile.TemporaryDirectory() as folder:
            met &= failover(Path(folder))
    sys.exit(not met)


if __name__ == "__main__":
    main()
