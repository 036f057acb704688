"""Scoring speed on ped2, as ratios within one run: python benchmarks/speed.py

ODDWATCH_TEST_DATA names the folder with footage/ and weights/. Run it on an idle machine.
With --ai-vad it also times anomalib's AI-VAD, which needs `pip install anomalib`.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path

import numpy as np
import torch

import oddwatch
from oddwatch.jobs.runtimes import OpenVino  # noqa: F401 - turns OpenVINO's telemetry off before its import.
from oddwatch.scoring.networks.autoencoders import GmmDae
from oddwatch.scoring.networks.patches import cut_patches
from oddwatch.scoring.networks.yolo import load_checkpoint
from oddwatch.scoring.presets import PRESETS
from oddwatch.video.sources import open_source

DATA = Path(os.environ["ODDWATCH_TEST_DATA"])
WEIGHTS, SCENE = DATA / "weights" / "yolo11n.pt", DATA / "footage" / "ped2"
ROUNDS = 3


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def floor():
    """YOLO11n alone through OpenVINO, fp32, 448×640, with no decoding, in the faster of OpenVINO's two modes."""
    import openvino

    picture = torch.rand(1, 3, 448, 640)
    network = load_checkpoint(WEIGHTS)[0].fuse(verbose=False)
    network.model[-1].export = True
    model = openvino.convert_model(
        torch.jit.trace(network, picture, check_trace=False), input=list(picture.shape)
    )
    queues = [
        openvino.AsyncInferQueue(
            openvino.compile_model(
                model, "CPU", {"INFERENCE_PRECISION_HINT": "f32", "PERFORMANCE_HINT": hint}
            )
        )
        for hint in ("LATENCY", "THROUGHPUT")
    ]

    def run(queue, frames=100):
        for _ in range(frames):
            queue.start_async([picture.numpy()])
        queue.wait_all()

    return lambda: max(100 / seconds(lambda queue=queue: run(queue)) for queue in queues)


def plain_build():
    """Ultralytics' `predict` on every frame, and the paper's autoencoders batched in eager torch."""
    from ultralytics import YOLO

    detector, autoencoders = YOLO(WEIGHTS), GmmDae(PRESETS["paper"]).eval()

    @torch.inference_mode()
    def run(frames=30):
        torch.set_num_threads(os.cpu_count())
        ring = []
        for frame in islice(open_source(SCENE / "test")[0].frames(), frames):
            ring = [*ring[-9:], frame.picture.grey(frame.picture.size)]
            found = detector.predict(
                frame.picture.bgr(frame.picture.size), conf=0.3, verbose=False, device="cpu"
            )
            autoencoders(
                torch.from_numpy(cut_patches(ring, np.asarray(found[0].boxes.xyxy), PRESETS["paper"]))
            )

    run(2)
    return lambda: 30 / seconds(run)


def ai_vad():
    """Only anomalib's first two stages, RAFT and Mask R-CNN, with random weights. The whole is slower still."""
    from anomalib.models.video.ai_vad import flow, regions
    from torchvision.models import detection, optical_flow

    flow.raft_large = lambda weights: optical_flow.raft_large()
    regions.maskrcnn_resnet50_fpn_v2 = lambda weights, **rest: detection.maskrcnn_resnet50_fpn_v2(**rest)
    stages = flow.FlowExtractor().eval(), regions.RegionExtractor().eval()
    frames = islice(open_source(SCENE / "test")[0].frames(), 2)
    pair = [
        torch.from_numpy(each.picture.bgr(each.picture.size)).permute(2, 0, 1)[None] / 255 for each in frames
    ]

    @torch.inference_mode()
    def run():
        torch.set_num_threads(os.cpu_count())
        for stage in stages:
            stage(*pair)

    return lambda: 1 / seconds(run)


def first_result_s(bundle):
    command = [
        Path(sys.executable).with_name("oddwatch"),
        "score",
        SCENE / "test" / "01.mp4",
        "--model",
        bundle,
    ]
    start = time.perf_counter()
    unbuffered = os.environ | {"PYTHONUNBUFFERED": "1"}
    with subprocess.Popen([*command, "--format", "jsonl"], stdout=subprocess.PIPE, env=unbuffered) as process:
        process.stdout.readline()
        taken_s = time.perf_counter() - start
        process.stdout.read()
    return taken_s


def main(folder):
    def frames_in(part):
        return sum(1 for clip in open_source(SCENE / part) for _ in clip.frames())

    rates = {"floor": floor(), "plain build": plain_build()}
    if "--ai-vad" in sys.argv:
        rates["AI-VAD"] = ai_vad()
    training_s, test_frames = {}, frames_in("test")
    for preset in ("default", "lite"):
        options = {"preset": preset, "weights": WEIGHTS, "out": folder / preset, "device": "cpu"}
        training_s[preset] = seconds(lambda options=options: oddwatch.train(SCENE / "train", **options))
        model = oddwatch.load(folder / preset, device="cpu")
        rates[preset] = lambda model=model: test_frames / seconds(lambda: model.score(SCENE / "test"))

    rounds = [{name: measure() for name, measure in rates.items()} for _ in range(ROUNDS)]
    medians = {name: statistics.median(each[name] for each in rounds) for name in rates}
    peers = [name for name in medians if name not in training_s]
    for name, rate in medians.items():
        ratios = (f"{rate / medians[peer]:.1f} times {peer}" for peer in peers if name not in peers)
        print(f"{name}: {rate:.2f} frames/s", *ratios, sep=", ")
    floor_s = frames_in("train") / medians["floor"]
    print(f"training: {training_s['default']:.1f} s, the floor over the same frames {floor_s:.1f} s")
    import_s = min(
        seconds(lambda: subprocess.run([sys.executable, "-c", "import torch"], check=True)) for _ in "123"
    )
    first_s = min(first_result_s(folder / "default") for _ in range(ROUNDS))
    print(f"first result of `score`: {first_s:.2f} s, `import torch` {import_s:.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
