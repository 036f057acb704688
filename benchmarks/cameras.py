"""What a real `oddwatch serve` carries, from RTSP cameras on loopback: python benchmarks/cameras.py [ROW]...

Needs the `dev` extra and an idle machine. ODDWATCH_TEST_DATA names the folder with footage/ and weights/.
docs/capacity.md gives each row's method. Exits with 1 if a target is missed.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import deque
from contextlib import ExitStack
from pathlib import Path

import av
import numpy as np
from camera_rig import DOZEN, FPS, LOOP_S, SCENE, SMALL, SUBSCRIBERS, WEIGHTS, Material, Rig, pictures

from oddwatch.live.overload import MAX_SLOWDOWN
from oddwatch.settings import Live

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.service import ODDWATCH
from support.subscribers import idle_subscribers

# Each row yields its measures: a name, a value, and the most that it may be, or None.


def memory(rig):
    rig.restart()
    one, dozen = rig.trial("busy", 1), rig.trial("busy", DOZEN)
    yield "memory with 1 camera, MB", one.memory_mb, 1200 + 30
    yield "memory with 12 cameras and 12 bundles, MB", dozen.memory_mb, 1200 + 30 * DOZEN
    yield "memory for each further camera, MB", (dozen.memory_mb - one.memory_mb) / (DOZEN - 1), None


def carrying(rig, kind, count):
    trial = rig.trial(kind, count)
    yield f"{count} {kind} cameras: cores", trial.cores, None
    yield f"{count} {kind} cameras: dropped, %", 100 * trial.dropped_share, 1
    yield f"{count} {kind} cameras: not scored in time, %", 100 * max(0, 1 - trial.scored_share), 3
    yield f"{count} {kind} cameras: degraded", trial.degraded, 0


def busy(rig):
    yield from carrying(rig, "busy", DOZEN)


def quiet(rig):
    yield from carrying(rig, "quiet", 3 * DOZEN)


def subscribers(rig):
    alone = rig.trial("busy", DOZEN)
    rig.show("busy", DOZEN)
    one_each = [f"/ws/scores?camera=camera{number % DOZEN}" for number in range(SUBSCRIBERS)]
    for name, paths in ("one camera", one_each), ("all 12 cameras", ["/ws/scores"] * SUBSCRIBERS):
        with idle_subscribers(rig.client, paths) as messages:
            trial = rig.measure()
            fewest = min(messages())
        cost = 1 - (alone.cores / alone.scored_share) / (trial.cores / trial.scored_share)
        due = FPS * LOOP_S * (1 if paths is one_each else DOZEN)
        yield f"200 subscribers to {name}: cost, % of the scoring rate", 100 * cost, 10
        yield f"200 subscribers to {name}: most missed by one, %", 100 * max(0, 1 - fewest / due), 1


def most(rig):
    for kind in "busy", "quiet":
        carried, failed = rig.most(kind)
        yield f"most {kind} cameras carried", carried, None
        yield f"fewest {kind} cameras not carried", failed, None


def latency(rig):
    full = max(DOZEN, rig.most("busy")[0])
    for count, intervals in {1: 2, DOZEN: 4, full: 4}.items():
        delays = rig.trial("busy", count).delays_s
        yield (
            f"frame to message with {count} busy: p95, ms",
            1000 * np.percentile(delays, 95),
            (1000 * intervals / FPS),
        )


def overload(rig):
    count = 2 * max(DOZEN, rig.most("busy")[0])
    trial = rig.trial("busy", count)
    cameras, name = trial.cameras, f"{count} busy cameras"
    scored = [each["frames_scored"] for each in cameras]
    hasty = sum(each["frames_dropped"] > 0 and each["detector_slowdown"] < MAX_SLOWDOWN for each in cameras)
    unevenness = 1 - min(scored) / statistics.median(scored)
    yield f"{name}: dropped, %", 100 * trial.dropped_share, None
    yield f"{name}: not shown as overloaded", sum(each["state"] != "overloaded" for each in cameras), 0
    yield f"{name}: dropping before the detector is slowest", hasty, 0
    yield f"{name}: worst served, % below the median", 100 * unevenness, 25
    yield f"{name}: frame to message, p95, s", np.percentile(trial.delays_s, 95), Live().max_lag_s + 0.5


def large(rig):
    small = rig.trial("busy", 1).cores
    for kind in "h264", "h265":
        trial = rig.trial(kind, 1)
        with av.open(str(rig.material.videos(kind)[0])) as file:
            file.streams.video[0].codec_context.thread_count = 1
            began_s = time.thread_time()
            deque(file.decode(video=0), maxlen=0)
            decoding = (time.thread_time() - began_s) / LOOP_S
        yield f"1080p {kind}: decoding alone, % of a core", 100 * decoding, None
        yield (
            f"1080p {kind}: the service, % of a core",
            100 * trial.cores / trial.scored_share,
            100 * (1.5 * decoding + small),
        )


def upload(rig):
    clip, bundle = rig.material.video("normal", pictures(SCENE / "train", SMALL)), rig.material.models[0]

    def posted():
        began_s = time.perf_counter()
        reply = rig.client.post("/score", params={"model": bundle.stem}, content=clip.read_bytes())
        return len(reply.raise_for_status().json()["frames"]) / (time.perf_counter() - began_s)

    def commanded():
        """From its first result to its last."""
        command = [*ODDWATCH, "score", clip, "--model", bundle, "--format", "jsonl"]
        unbuffered = os.environ | {"PYTHONUNBUFFERED": "1"}
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=unbuffered
        ) as run:
            times_s = [time.perf_counter() for line in run.stdout if b'"frame"' in line]
        return (len(times_s) - 1) / (times_s[-1] - times_s[0])

    rig.restart()
    posted()
    post_hz, command_hz = np.median([(posted(), commanded()) for _ in range(3)], axis=0)
    yield "`oddwatch score`, steady: frames/s", command_hz, None
    yield "`POST /score`, warm: slower by, %", 100 * (1 - post_hz / command_hz), 10


def estimate(rig):
    carried = {kind: rig.most(kind)[0] for kind in ("busy", "quiet")}
    rig.stop()
    began_s = time.monotonic()
    command = [*ODDWATCH, "benchmark", "--preset", "default", "--weights", WEIGHTS, "--json"]
    told = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    yield "`oddwatch benchmark`: time, s", time.monotonic() - began_s, 60
    for kind, count in carried.items():
        yield f"`oddwatch benchmark`: {kind} cameras", told[kind], None
        yield f"`oddwatch benchmark`: {kind}, off by, %", 100 * abs(told[kind] / max(count, 1) - 1), 20


ROWS = {
    row.__name__: row
    for row in (memory, busy, subscribers, latency, overload, quiet, most, large, upload, estimate)
}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"of {', '.join(ROWS)}; all by default")
    parser.add_argument(
        "--keep", type=Path, metavar="DIR", help="keep the streams and bundles for a later run"
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.rows) - set(ROWS):
        parser.error(f"there is no row {min(unknown)}")
    missed = False
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        folder = (arguments.keep or Path(scratch)).resolve()
        folder.mkdir(exist_ok=True)
        rig = Rig(Material(folder), Path(scratch), stack)
        for row in (row for name, row in ROWS.items() if name in (arguments.rows or ROWS)):
            for name, value, limit in row(rig):
                met = limit is None or value <= limit
                target = "" if limit is None else f"at most {limit:<7.4g}{'' if met else 'MISSED'}"
                print(f"{name:66}{value:8.4g}   {target}", flush=True)
                missed |= not met
    sys.exit(missed)


if __name__ == "__main__":
    main()
