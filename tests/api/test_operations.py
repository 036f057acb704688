"""The service under strain: what its health routes say, and who gives way."""

import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from oddwatch.live import fleet
from oddwatch.scoring.scorer import Scorer
from support.servers import wait_until
from support.service import Client, serving, stock

FPS = 25


@pytest.fixture
def client(tmp_path, test_data, cases_bundle):
    stock(tmp_path, gate=cases_bundle)
    cameras = {"gate": str(test_data / "video-cases/normal.mp4")}
    with serving(tmp_path, cameras=cameras, uploads={"queue": 1}) as client:
        client.camera_when("gate", lambda camera: camera["frames_scored"])
        yield client


def complaint(client, path="/healthz"):
    reply = client.get(path)
    return reply.json()["detail"] if reply.status_code == 503 else None


def test_health_fails_while_a_camera_is_stuck_and_once_a_thread_has_died(client, monkeypatch):
    assert complaint(client) is None
    finish, unstuck = Scorer.finish, threading.Event()
    with monkeypatch.context() as patch:
        patch.setattr(fleet, "STUCK_S", 2)
        patch.setattr(Scorer, "finish", lambda *step: unstuck.wait(120) and finish(*step))
        assert "stuck on 1 of the cameras" in wait_until(lambda: complaint(client), "a 503")
        unstuck.set()
        wait_until(lambda: client.get("/healthz").is_success, "health to return")

    client.service.learner.close()
    assert wait_until(lambda: complaint(client), "a 503") == 'the thread "learning" has died'
    assert complaint(client, "/readyz") == complaint(client)


def test_a_camera_keeps_up_while_uploads_are_scored_and_the_rest_get_a_429(client, test_data):
    clip, enough = (test_data / "video-cases/clean.mp4").read_bytes(), threading.Event()
    statuses = Counter()

    def upload():
        with Client(client.address) as uploader:
            while not enough.wait(0.05):
                statuses[uploader.post("/score?model=gate", content=clip).status_code] += 1

    with ThreadPoolExecutor() as pool:
        uploaders = [pool.submit(upload) for _ in range(4)]
        try:
            wait_until(lambda: statuses[429], "a refusal")
            least = client.read("/cameras/gate")["frames_scored"] + 3 * FPS
            # A camera that scored slower than its stream would only fall further behind.
            camera = client.camera_when(
                "gate",
                lambda camera: camera["frames_scored"] > least and camera["lag_s"] < 0.5 and statuses[200],
            )
        finally:
            enough.set()
    assert [uploader.exception() for uploader in uploaders] == [None] * 4
    assert (set(statuses), camera["frames_dropped"]) == ({200, 429}, 0)
