"""`oddwatch serve --ray` on a real cluster of a head and two more nodes, none of which shares a folder."""

import io
import itertools
import os
import sqlite3
import subprocess
from collections import Counter
from contextlib import ExitStack, chdir, closing, suppress
from dataclasses import replace
from pathlib import Path

import av
import cv2
import numpy as np
import psutil
import pytest

import oddwatch
from oddwatch.jobs.lessons.papers import LESSON, Lesson
from oddwatch.live.cluster.premises import HELD, PREFIX
from oddwatch.store import bundles
from support.cluster import Cluster
from support.servers import RtspServer, wait_until
from support.service import ODDWATCH, ServiceProcess, stock

PASSWORD = "sesame-4711-for-no-log"
LIVE = '{"max_lag_s": 60, "offline_after_s": 1}'
PATIENCE_S = 240


@pytest.fixture(scope="module")
def cluster():
    with Cluster() as cluster:
        cluster.head.wait_until_up()
        for node in cluster.join(), cluster.join():
            node.wait_until_up()
        yield cluster


@pytest.fixture(scope="module")
def cameras(tmp_path_factory):
    with RtspServer(tmp_path_factory.mktemp("mediamtx"), user="viewer", password=PASSWORD) as server:
        yield server


@pytest.fixture(scope="module")
def folder(tmp_path_factory, cases_bundle):
    folder = tmp_path_factory.mktemp("service")
    stock(folder, cases=cases_bundle)
    return folder


@pytest.fixture(scope="module")
def service(cluster, cameras, folder):
    """Its paths are relative, so they lead nowhere on a node. A camera in a flag has a password too."""
    with chdir(folder), pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_AUTH_TOKEN", cluster.token)
        flags = "--ray", cluster.address, "--camera", f"dark={signed(cameras.url('nothing'))}"
        service = ServiceProcess(Path(), *flags, "--camera", "file=missing.mp4", LIVE=LIVE)
    with service:
        yield service


@pytest.fixture(scope="module")
def client(service):
    with service.client() as client:
        yield client


@pytest.fixture
def watch(client, cameras, test_data):
    """Adds a camera that shows a run every few seconds."""

    def add(name, model="cases"):
        publisher = cameras.publish(test_data / "video-cases/clean.mp4", wait_for_viewer=True)
        stack.enter_context(publisher)
        client.add_camera(name, signed(publisher.url), model=model)
        stack.callback(client.delete, f"/cameras/{name}")

    with ExitStack() as stack:
        yield add


def signed(url):
    return url.replace("//", f"//viewer:{PASSWORD}@")


def scoring(client, name, *, not_on=None):
    """The node that scores the camera, once one does."""

    def node():
        camera = client.read(f"/cameras/{name}")
        return camera["frames_scored"] and camera["node"] != not_on and camera["node"]

    return wait_until(node, f"a node to score {name}", PATIENCE_S)


def test_cameras_on_two_nodes_give_the_scores_of_one_process_with_pictures_and_clips(
    client, watch, test_data, cases_bundle
):
    names = "one", "two"
    with client.listening("/ws/scores") as live:
        for name in names:
            watch(name)
        alone = oddwatch.load(cases_bundle, device="cpu").score(test_data / "video-cases/clean.mp4").frames
        for name in names:
            wait_until(lambda n=name: sum(each["camera"] == n for each in live) >= 100, "scores", PATIENCE_S)
    assert {scoring(client, name) for name in names} == {"n1", "n2"}
    assert max(frame.score for frame in alone) > 0.5
    for name in names:
        scores = [each["score"] for each in live if each["camera"] == name][:100]
        assert scores == pytest.approx([frame.score for frame in alone], abs=0.001)

        event = client.event_when(lambda event: event["clip_url"], camera=name)
        for url in f"/cameras/{name}/picture.jpg", event["snapshot_url"]:
            picture = cv2.imdecode(np.frombuffer(client.get(url).content, np.uint8), cv2.IMREAD_COLOR)
            assert list(picture.shape[1::-1]) == event["size"]
        with av.open(io.BytesIO(client.get(event["clip_url"]).content)) as clip:
            assert sum(1 for _ in clip.decode(video=0)) > 100


def test_an_upload_is_scored_on_the_head(client, test_data, cases_bundle):
    video = test_data / "video-cases/clean.mp4"
    frames = client.post("/score?model=cases", content=video.read_bytes()).json()["frames"]
    alone = oddwatch.load(cases_bundle, device="cpu").score(video).frames
    assert [frame["score"] for frame in frames] == [frame.score for frame in alone]


def test_a_file_is_read_where_the_service_is(client):
    camera = client.camera_when("file", "offline")
    assert camera["node"] is None
    assert "missing.mp4" in camera["cause"]


def test_a_bundle_that_a_node_cannot_compile_fails_only_its_camera(client, watch, folder, cases_bundle):
    whole = bundles.read(cases_bundle)
    cut = {name: array.ravel()[:1] for name, array in whole.gmm_dae.items()}
    bundles.write(replace(whole, gmm_dae=cut), folder / "models/unfit.oddwatch")
    others = client.read("/cameras/dark")["node"]
    watch("unfit", model="unfit")
    assert "can't be built" in client.camera_when("unfit", "failed")["cause"]
    assert client.read("/cameras/dark")["node"] == others


def test_jobs_train_on_both_nodes_at_once_and_a_new_bundle_takes_over_with_no_lost_frame(
    client, cluster, watch, folder, test_data, cases_bundle
):
    def lessons():
        return {node: path for node in cluster.living() for path in node.folder.glob(f"*/{LESSON}")}

    stock(folder, swapped=cases_bundle)
    footage = (test_data / "video-cases/normal.mp4").read_bytes()
    kept, unwanted = (
        client.post("/jobs", params={"model": model, "preset": "lite"}, files={"file": ("a.mp4", footage)})
        .raise_for_status()
        .json()["id"]
        for model in ("trained", "unwanted")
    )
    wait_until(lambda: len(lessons()) == 2, "a job on each node", PATIENCE_S)
    for node, path in lessons().items():
        (piece,) = Lesson.model_validate_json(path.read_bytes()).footage
        assert piece.path.is_relative_to(node.folder)
        assert piece.path.read_bytes() == footage
    client.delete(f"/jobs/{unwanted}").raise_for_status()
    job = wait_until(lambda: (job := client.read(f"/jobs/{kept}"))["ended_at"] and job, "training", 500)
    assert job["state"] == "done", job
    wait_until(lambda: not lessons(), "the nodes to delete the footage")
    assert not (folder / "models/unwanted.oddwatch").exists()

    with client.listening("/ws/scores") as live:
        watch("swap", model="swapped")
        first = wait_until(lambda: live, "a first score", PATIENCE_S)[0]["model_version"]
        trained = oddwatch.load(folder / "models/trained.oddwatch", device="cpu")
        trained.reweighted({"speed": 0.5}).save(folder / "models/swapped.oddwatch")
        wait_until(lambda: live[-1]["model_version"] != first, "the new bundle", PATIENCE_S)
    assert live[-1]["model_version"] == client.read("/models/swapped")["version"]
    assert [each["frame"] for each in live] == list(range(len(live)))


def test_a_killed_nodes_cameras_go_on_elsewhere_with_each_event_once_and_a_new_node_takes_load(
    client, cluster, watch
):
    names = "north", "south"
    with client.listening("/ws/events?after=0") as changes:
        for name in names:
            watch(name)
        notice = client.event_when(lambda event: not event["ended_at"], camera="dark")
        victim = client.read("/cameras/dark")["node"]
        (moved,) = (name for name in names if scoring(client, name) == victim)
        client.event_when(lambda event: not event["ended_at"], camera=moved, kind="anomaly")
        before = client.events()

        cluster.workers[victim].kill()
        newcomer = cluster.join()
        scoring(client, moved, not_on=victim)
        known = max(event["id"] for event in client.events())
        client.event_when(lambda event: event["id"] > known, camera=moved, kind="anomaly")
        wait_until(
            lambda: any(camera["node"] == newcomer.name for camera in client.read("/cameras")),
            "the new node to take a camera",
            PATIENCE_S,
        )
        after = {event["id"]: event for event in client.events()}
        wait_until(lambda: changes[-1]["seq"] >= max(event["seq"] for event in after.values()), "the socket")

    assert after[notice["id"]]["ended_at"]
    for event in before:
        assert after[event["id"]]["started_at"] == event["started_at"]
        assert after[event["id"]]["ended_at"] or event["camera"] != moved
    assert (
        max(Counter((each["id"], each["change"]) for each in changes if each["change"] != "updated").values())
        == 1
    )
    of_moved = [event for event in after.values() if (event["camera"], event["kind"]) == (moved, "anomaly")]
    assert all(first["started_at"] < second["started_at"] for first, second in itertools.pairwise(of_moved))


def test_nothing_listens_or_connects_beyond_loopback_and_no_password_reaches_ray(client, service, cluster):
    client.camera_when("dark", "offline")
    nodes = cluster.head, *cluster.living()
    hosts = set()
    for process in (
        psutil.Process(service.process.pid),
        *(each for node in nodes for each in node.processes()),
    ):
        with suppress(psutil.NoSuchProcess):
            line = " ".join(process.cmdline())
            assert PASSWORD not in line
            assert "dashboard.py" not in line, "this is the process that reports usage"
            hosts |= {end.ip for each in process.net_connections() for end in (each.laddr, each.raddr) if end}
    assert {host.removeprefix("::ffff:") for host in hosts} == {"127.0.0.1"}

    logs = [path for path in cluster.folder.glob("*/ray-*/ray/session_2*/logs/**/*") if path.is_file()]
    assert logs
    assert {path.stat().st_mode & 0o777 for path in cluster.folder.glob("*/ray-*")} == {0o700}
    assert not [path for path in logs if PASSWORD.encode() in path.read_bytes()]
    wait_until(lambda: any('WARNING camera "dark"' in line for line in service.log), "a node's warning")
    assert PASSWORD not in "".join(service.log)


def test_a_node_with_the_wrong_token_is_refused(cluster):
    command = [*ODDWATCH, "node", "--join", cluster.address]
    refused = subprocess.run(
        command, env=os.environ | {"RAY_AUTH_TOKEN": "wrong"}, capture_output=True, text=True
    )
    assert refused.returncode == 1
    assert refused.stderr.splitlines()[-1].startswith("oddwatch: the cluster's token is missing or wrong")


def test_a_paused_camera_stays_paused_and_its_node_lets_go_of_it(client, cameras, watch):
    watch("resting")
    scoring(client, "resting")
    path = client.patch("/cameras/resting", json={"paused": True}).json()["url"].rpartition("/")[2]
    wait_until(lambda: not cameras.viewers(path), "the node to hang up")
    assert client.read("/cameras/resting")["state"] == "paused"


def test_stopped_nodes_leave_no_files_a_camera_says_that_none_is_left_and_a_stop_ends_its_notice(
    client, service, cluster, folder
):
    """This ends the cluster, and so comes last."""
    for node in cluster.living():
        wait_until(lambda n=node: list(n.folder.glob(f"{PREFIX}*/{HELD}")), "its process", PATIENCE_S)
        node.process.terminate()
        assert node.process.wait(PATIENCE_S) == 0
        assert [*node.folder.glob(f"{PREFIX}*"), *node.folder.glob("ray-*")] == []
    assert "no node" in client.camera_when("dark", "failed")["cause"]
    notice = client.event_when(lambda event: not event["ended_at"], camera="dark", kind="failed")
    assert client.get("/healthz").is_success
    service.process.terminate()
    assert service.wait() == 0
    with closing(sqlite3.connect(folder / "data/oddwatch.db")) as database:
        states = dict(database.execute("SELECT id, state FROM events"))
    assert notice["id"] in states
    assert set(states.values()) == {"ended"}
