"""Training on uploaded footage, and the process that does it."""

import os
import signal
import socket
import time

import psutil
import pytest

import oddwatch
from oddwatch.jobs.lessons.papers import GIVE_WAY
from oddwatch.live.learning.pupil import LOWEST_PRIORITY
from oddwatch.live.learning.trainer import MAX_CRASHES
from oddwatch.live.overload import Governor
from oddwatch.video.plaza import VIEW, Plaza
from oddwatch.video.writing import VideoWriter
from support.servers import wait_until
from support.service import ADMIN, READER, Client, ServiceProcess, bearer, serving


def video(path, duration_s):
    with VideoWriter(path, VIEW, 10) as writer:
        for frame in Plaza(seed=4, fps=10).clip(duration_s).frames():
            writer.write(frame.picture.bgr(VIEW))
    return path.read_bytes()


@pytest.fixture(scope="module")
def footage(tmp_path_factory):
    return video(tmp_path_factory.mktemp("footage") / "normal.mp4", 12)


class Clock:
    ahead_s = 0

    def __call__(self):
        return time.time() + self.ahead_s


def start(client, footage, model="yard"):
    reply = client.post(
        "/jobs", params={"model": model, "preset": "lite"}, files={"file": ("yard.mp4", footage)}
    )
    assert reply.status_code == 202, reply.text
    return f"/jobs/{reply.json()['id']}"


def job_when(client, path, condition):
    return wait_until(lambda: condition(job := client.read(path)) and job, f"a change in {path}", 500)


def process_of(client):
    return client.training()[1].process


def crash(client, path):
    attempts = client.read(path)["attempts"]
    process_of(client).kill()
    return job_when(client, path, lambda job: job["attempts"] > attempts)


def test_a_job_outlives_a_crash_and_a_restart_and_ends_in_a_model(tmp_path, footage):
    with serving(tmp_path) as client:
        path = start(client, footage)
        job = crash(client, path)
        assert job["state"] == "queued"
        assert "crashed (it was ended by signal 9" in job["detail"]
        assert list((tmp_path / "models").iterdir()) == []
        assert client.get("/readyz").is_success
    with serving(tmp_path) as client:
        assert os.getpriority(os.PRIO_PROCESS, process_of(client).pid) == LOWEST_PRIORITY
        assert job_when(client, path, lambda job: job["progress"] is not None)["stage"]
        assert job_when(client, path, lambda job: job["ended_at"])["state"] == "done"
        assert client.post("/score?model=yard", content=footage).is_success
    assert oddwatch.load(tmp_path / "models/yard.oddwatch").bundle.preset.name == "lite"
    assert list((tmp_path / "data/learning/jobs").iterdir()) == []


def test_a_job_that_always_crashes_fails_and_says_so(tmp_path, footage):
    clock = Clock()
    with serving(tmp_path, clock) as client:
        path = start(client, footage)
        for _ in range(MAX_CRASHES):
            crash(client, path)
            clock.ahead_s += 600
        job = job_when(client, path, lambda job: job["ended_at"])
    assert (job["state"], job["attempts"]) == ("failed", MAX_CRASHES)
    assert job["detail"].endswith("3 times in all")


def test_training_is_told_to_give_way_while_a_camera_is_behind(tmp_path, footage, monkeypatch):
    behind = [True]
    monkeypatch.setattr(Governor, "is_pressed", lambda _: bool(behind))
    with serving(tmp_path) as client:
        start(client, footage)
        process_of(client).send_signal(signal.SIGSTOP)
        (folder,) = (tmp_path / "data/learning/jobs").iterdir()
        wait_until((folder / GIVE_WAY).exists, "the flag")
        behind.clear()
        wait_until(lambda: not (folder / GIVE_WAY).exists(), "the flag to go")


def test_too_little_footage_fails_once_with_the_cause(tmp_path):
    with serving(tmp_path) as client:
        job = job_when(client, start(client, video(tmp_path / "short.mp4", 2)), lambda job: job["ended_at"])
    assert (job["state"], job["attempts"]) == ("failed", 0)
    assert "too little to learn from" in job["detail"]


def test_jobs_run_one_at_a_time_in_a_bounded_queue_and_can_be_cancelled(tmp_path, footage):
    with serving(tmp_path, uploads={"queue": 2}) as client:
        first, second = start(client, footage), start(client, footage, "gate")
        process = process_of(client)
        assert [job["state"] for job in client.read("/jobs")] == ["queued", "running"]
        assert client.post("/jobs?model=third", content=footage).status_code == 429
        assert client.delete(first).json()["state"] == "cancelled"
        assert process.wait(60) < 0
        assert client.delete(first).status_code == 409
        job_when(client, second, lambda job: job["state"] == "running")
        process = process_of(client)
    assert process.wait(60) < 0


def test_training_dies_with_a_killed_service_and_starts_again_with_the_next(tmp_path, footage):
    with ServiceProcess(tmp_path) as service, service.client() as client:
        path = start(client, footage)

        def pupils():
            children = psutil.Process(service.process.pid).children()
            return [child for child in children if "oddwatch.jobs.lessons" in child.cmdline()]

        (pupil,) = wait_until(pupils, "training to start")
        assert ADMIN not in str(pupil.environ())
        service.process.kill()

    def is_dead():
        try:
            return pupil.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_until(is_dead, "training to die", 300)
    assert not list(tmp_path.rglob("*.oddwatch")), "it ran on to its end"
    with serving(tmp_path) as client:
        assert job_when(client, path, lambda job: job["state"] == "running")["attempts"] == 0


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    folder = tmp_path_factory.mktemp("refusals")
    with serving(folder, uploads={"max_bytes": 5_000_000, "max_duration_s": 5}) as client:
        (folder / "models/mine.oddwatch").write_bytes(b"the user's own")
        yield client


@pytest.mark.parametrize(
    ("query", "token", "size_bytes", "status"),
    [
        ("model=yard", "wrong", 2_000_000, 401),
        ("model=yard", READER, 2_000_000, 403),
        ("model=yard", ADMIN, 6_000_000, 413),
        ("model=mine", ADMIN, 2_000_000, 409),
        ("model=../yard", ADMIN, 2_000_000, 422),
        (f"model={'%C3%A9' * 150}", ADMIN, 2_000_000, 422),
        ("model=yard&preset=huge", ADMIN, 2_000_000, 422),
        ("model=yard&camera=gate", ADMIN, 2_000_000, 422),
        ("camera=gate", ADMIN, 0, 404),
        ("", ADMIN, 0, 422),
    ],
)
def test_a_refusal_comes_before_the_body_is_sent(client, query, token, size_bytes, status):
    head = f"POST /jobs?{query} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {token}\r\n"
    with socket.create_connection((client.base_url.host, client.base_url.port), timeout=25) as connection:
        connection.sendall(f"{head}Content-Length: {size_bytes}\r\n\r\n".encode())
        assert connection.recv(12) == f"HTTP/1.1 {status}".encode()


def test_footage_that_is_no_video_or_too_long_starts_no_job(client, footage):
    assert client.post("/jobs?model=yard&preset=lite", content=b"<html>").status_code == 422
    assert client.post("/jobs?model=yard&preset=lite", content=footage).status_code == 413
    with Client(client.address, bearer(READER)) as reader:
        assert reader.read("/jobs") == []
