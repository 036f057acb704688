"""The service as a process: how it starts, stops and dies."""

import io
import itertools
import json
import random
import resource
import signal
import socket
import stat
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, suppress

import av
import httpx
import psutil
import pytest

from oddwatch.api.server import listen
from oddwatch.errors import SettingsError
from support import cameras
from support.cameras import PASSWORD
from support.servers import wait_until
from support.service import ADMIN, ODDWATCH, ServiceProcess, bearer, serving, stock

url = cameras.url

KILLS = 3
STOP_S = 5


@pytest.fixture
def folder(tmp_path, cases_bundle):
    stock(tmp_path, gate=cases_bundle)
    return tmp_path


def test_a_first_start_makes_a_private_token_and_sigterm_closes_open_events(folder, url):
    with (
        socket.create_server(("127.0.0.1", 0)) as mute,
        ServiceProcess(
            folder,
            *("--camera", f"gate={url}", "--camera", f"mute=rtsp://127.0.0.1:{mute.getsockname()[1]}/?a=b"),
            TOKEN="",
            LOG_FORMAT="json",
            LIVE__OFFLINE_AFTER_S="1",
        ) as service,
        ExitStack() as stack,
    ):
        token_file = folder / "data/token"
        token = wait_until(lambda: token_file.exists() and token_file.read_text(), "the token", 300)
        client = stack.enter_context(service.client(bearer(token)))
        assert stat.S_IMODE(token_file.stat().st_mode) == 0o600
        assert PASSWORD not in str(psutil.Process(service.process.pid).cmdline())

        with ServiceProcess(folder) as second:
            assert second.wait() == 1
        assert "another oddwatch service is using" in second.log[-1]

        client.event_when(camera="mute", state="started")
        client.event_when(kind="anomaly")
        with client.socket("/ws/scores", max_queue=1, close_timeout=0):
            service.process.send_signal(signal.SIGTERM)
            assert service.wait() == 0

    log = [json.loads(line) for line in service.log]
    assert any(str(token_file) in entry["message"] for entry in log)
    assert any(entry.get("camera") == "gate" and "event" in entry for entry in log)
    assert not any(secret in line for secret in (token, PASSWORD) for line in service.log)
    with serving(folder, token=None, read_token=ADMIN) as client:
        assert token_file.read_text() == token
        notice = client.events(camera="mute")[0]
        assert notice["ended_at"] > notice["started_at"]  # Mere recovery would end it where it began.


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can limit another process's files")
def test_neither_a_full_disk_nor_kill_9_loses_an_event_that_was_told(folder, url):
    with ServiceProcess(folder) as service, service.client() as client:
        client.add_camera("gate", url)
        with client.listening("/ws/events?after=0") as told:
            wait_until(lambda: told, "an event", 120)
            limits = resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE)
            resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE, (0, limits[1]))  # No write succeeds.
            cause = wait_until(lambda: client.get("/readyz").json().get("detail"), "the disk to be missed")
            assert "free space" in cause
            assert client.patch("/cameras/gate", json={"paused": True}).status_code == 503
            told_before = len(told)
            frames = client.read("/cameras/gate")["frames_scored"]
            client.camera_when("gate", lambda camera: camera["frames_scored"] > frames + 110)
            assert client.get("/healthz").is_success
            assert len(told) == told_before

            resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE, limits)
            client.wait_until_ready()
            wait_until(lambda: len(told) > told_before and told[-1]["state"] != "ended", "an open event", 120)
            service.process.kill()
            service.wait()

    assert [change["seq"] for change in told] == list(range(1, len(told) + 1))
    with serving(folder) as client, client.listening("/ws/events?after=0") as replay:
        wait_until(lambda: len(replay) >= len(told), "the replay")
        assert replay[: len(told)] == told
        assert {client.read(f"/events/{change['id']}")["state"] for change in told} == {"ended"}
        client.camera_when("gate", "watching")


def test_kill_9_at_random_moments_loses_nothing_that_was_told_or_acknowledged(folder, url):
    chance, told, added = random.Random(9), [], []
    with ServiceProcess(folder):
        wait_until((folder / "data/oddwatch.db").exists, "the first migration", 300)
        time.sleep(chance.uniform(0, 0.1))

    for life in range(KILLS):
        with (
            ServiceProcess(folder, "--camera", f"gate={url}") as service,
            service.client() as client,
            client.listening(f"/ws/events?after={len(told)}") as heard,
        ):
            event = client.event_when(kind="anomaly")
            threading.Timer(chance.uniform(0.1, 2), service.process.kill).start()
            with suppress(httpx.TransportError):
                for number in itertools.count():  # So that it is always in the middle of some write.
                    client.put(f"/events/{event['id']}/verdict", json={"verdict": "real"}).raise_for_status()
                    added.append(client.add_camera(f"{life}-{number}", url, paused=True)["name"])
        told += heard

    assert [change["seq"] for change in told] == list(range(1, len(told) + 1))
    with serving(folder) as client, client.listening("/ws/events?after=0") as replay:
        wait_until(lambda: len(replay) >= len(told), "the replay")
        assert replay[: len(told)] == told
        assert set(added) <= {camera["name"] for camera in client.read("/cameras")}
        for event in client.events():
            assert event["state"] == "ended"
            assert all(
                client.get(link).content for link in (event["snapshot_url"], event["clip_url"]) if link
            )
    assert not list(folder.rglob("*.partial"))


def test_sigterm_ends_an_open_event_writes_its_clip_and_exits_in_time(folder, url):
    def stopped_well():
        with (
            ServiceProcess(folder, "--camera", f"gate={url}") as service,
            service.client() as client,
            client.socket(f"/ws/events?after={client.read('/events')['seq']}") as changes,
        ):
            opened = next(change for change in map(json.loads, changes) if change["change"] == "started")
            began_s = time.monotonic()
            service.process.terminate()
            assert service.wait() == 0
            stop_s = time.monotonic() - began_s
        with serving(folder) as client:
            event = client.read(f"/events/{opened['id']}")
            if not event["clip_url"] or stop_s > STOP_S:
                return False
            with av.open(io.BytesIO(client.get(event["clip_url"]).content)) as clip:
                assert len(list(clip.decode(video=0))) > 5
        assert event["seq"] >= opened["seq"] + 2  # Its end and its clip.
        return True

    # A loaded machine may take the seconds that the stop has, but hardly each time.
    assert any(stopped_well() for _ in range(4))


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--camera", f"rtsp://me:{PASSWORD}@127.0.0.1/?a=b"], "takes NAME=URL"),
        (["--camera", "a=x", "--camera", "a=y"], "twice"),
        (["--config", "missing.yml"], "No such file"),
    ],
)
def test_a_wrong_flag_is_refused_in_one_line(flags, cause, tmp_path):
    run = subprocess.run([*ODDWATCH, "serve", *flags], capture_output=True, text=True, cwd=tmp_path)
    assert (run.returncode, len(run.stderr.splitlines())) == (1, 1)
    assert cause in run.stderr
    assert PASSWORD not in run.stderr


def test_a_port_in_use_is_refused_with_the_way_out():
    with listen("127.0.0.1", 0) as taken, pytest.raises(SettingsError, match=r"already in use.*--port"):
        listen(*taken.getsockname())
