import time

import pytest

from oddwatch.live.ingest import Arrival, FrameQueue
from oddwatch.live.overload import CALM_FOR_S, MAX_SLOWDOWN, Governor
from oddwatch.scoring.scorer import Scorer
from oddwatch.types import Frame
from support import servers
from support.service import serving, stock

rtsp_server = servers.rtsp_server


def test_a_queue_drops_what_has_waited_too_long_and_keeps_its_gap():
    queue = FrameQueue(max_lag_s=1)
    for index in range(20):
        queue.put(Arrival(Frame(index, index / 4, None, after_gap=index == 3), 0, index / 4))
    frames = [arrival.frame for arrival in iter(lambda: queue.get(0), None)]
    assert [frame.index for frame in frames] == [15, 16, 17, 18, 19]
    assert [frame.after_gap for frame in frames] == [True, False, False, False, False]
    assert queue.dropped == 15


def test_the_detector_slows_while_a_camera_stays_behind_and_recovers_when_all_are_calm():
    now_s = 0
    governor = Governor(max_lag_s=2, clock=lambda: now_s)

    def run(seconds, lag_s):
        nonlocal now_s
        for _ in range(round(seconds * 10)):
            now_s += 0.1
            governor.note("calm", 0.01)
            governor.note("busy", lag_s)
        return governor.slowdown

    assert (run(0.8, lag_s=1), run(1, lag_s=0), run(0.8, lag_s=1)) == (1, 1, 1)  # Bursts.
    assert run(10, lag_s=1) == MAX_SLOWDOWN
    assert governor.is_pressed()
    assert run(CALM_FOR_S + 1, lag_s=0) == MAX_SLOWDOWN - 1
    assert run(MAX_SLOWDOWN * CALM_FOR_S, lag_s=0) == 1
    assert not governor.is_pressed()


@pytest.fixture
def watching(tmp_path, rtsp_server, test_data, cases_bundle):
    stock(tmp_path, gate=cases_bundle)
    with (
        rtsp_server.publish(test_data / "video-cases/normal.mp4") as camera,
        serving(tmp_path, cameras={"gate": camera.url}, live={"max_lag_s": 0.5}) as client,
    ):
        yield client


def test_when_scoring_is_slower_than_the_camera_frames_are_dropped_in_the_open(watching, monkeypatch):
    prepare, slowdowns = Scorer.prepare, []

    def slowly(scorer, frame):
        slowdowns.append(scorer.detector_slowdown)
        time.sleep(0.2)
        return prepare(scorer, frame)

    monkeypatch.setattr(Scorer, "prepare", slowly)
    camera = watching.camera_when("gate", lambda camera: camera["frames_dropped"] > 75)
    assert (camera["state"], camera["cause"]) == (
        "overloaded",
        "the machine is behind, so frames are dropped",
    )
    assert camera["detector_slowdown"] > 1
    assert max(slowdowns) > 1
    # Without the drops, the next frame to score would by now be that many behind the camera.
    assert watching.read("/cameras/gate/scores")[-1]["frame"] > 60


def test_a_scorer_that_fails_is_shown_and_replaced(watching, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Scorer, "finish", lambda *_: 1 / 0)
        failed = watching.camera_when("gate", "failed")
    watching.camera_when("gate", lambda camera: camera["frames_scored"] > failed["frames_scored"] + 5)
    assert watching.get("/healthz").is_success
