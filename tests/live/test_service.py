"""Cameras, end to end: a real RTSP server, the service, and a client's sockets."""

import io
import itertools
import json
import shutil
import subprocess
from datetime import UTC, datetime, timedelta

import av
import cv2
import numpy as np
import pytest
from prometheus_client.parser import text_string_to_metric_families

from oddwatch.jobs.training import train
from oddwatch.video.plaza import VIEW, Oddity, Plaza
from oddwatch.video.writing import VideoWriter
from support import servers
from support.servers import wait_until
from support.service import ODDWATCH, serving, stock

rtsp_server = servers.rtsp_server

TRESPASSER = Oddity("lawn", 6)
INCIDENT_FRAMES = 300
EVERYWHERE = [[0, 0], [1, 0], [1, 1], [0, 1]]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("service")


@pytest.fixture(scope="module")
def client(folder, cases_bundle, plaza_bundle):
    stock(folder, cases=cases_bundle, plaza=plaza_bundle)
    with serving(folder) as client:
        yield client


@pytest.fixture
def watch(client, rtsp_server):
    """Publishes a video, from its first frame once the camera is unpaused."""
    started = []

    def start(name, video, *, loop=False, speed=1, **settings):
        publisher = rtsp_server.publish(video, loop=loop, speed=speed, wait_for_viewer=True)
        started.append((name, publisher))
        client.add_camera(name, publisher.url, paused=True, **settings)
        return lambda: client.patch(f"/cameras/{name}", json={"paused": False}).raise_for_status()

    yield start
    for name, publisher in started:
        client.delete(f"/cameras/{name}")
        publisher.stop()


def decoded(jpeg):
    return cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)


def test_the_same_frames_score_the_same_from_the_cli_an_upload_and_a_camera(
    client, watch, test_data, cases_bundle
):
    video = test_data / "video-cases/clean.mp4"
    command = [*ODDWATCH, "score", video, "--model", cases_bundle, "--format", "jsonl"]
    lines = map(json.loads, subprocess.run(command, capture_output=True, check=True).stdout.splitlines())
    from_cli = [line["score"] for line in lines if "frame" in line]
    uploaded = client.post("/score?model=cases", content=video.read_bytes()).json()["frames"]
    unpause = watch("same", video, loop=True, model="cases")
    with client.listening("/ws/scores?camera=same") as live:
        unpause()
        wait_until(lambda: len(live) >= 100, "every frame", 120)
    assert max(from_cli) > 0.5 > min(from_cli)
    assert [frame["score"] for frame in uploaded] == pytest.approx(from_cli, abs=0.001)
    assert [frame["score"] for frame in live[:100]] == pytest.approx(from_cli, abs=0.001)
    assert live[0].keys() - uploaded[0].keys() == {"camera", "model", "model_version", "at"}


def test_a_cyclist_alerts_and_a_new_bundle_takes_over_with_no_lost_frame(
    client, watch, folder, test_data, ped2_bundle
):
    scene = test_data / "footage/ped2"
    newer = folder / "newer.oddwatch"
    train(sorted((scene / "train").glob("*.mp4"))[:6], out=newer, preset="lite")
    stock(folder, walkway=ped2_bundle)
    in_store = folder / "models/walkway.oddwatch"
    wait_until(lambda: client.get("/models/walkway").is_success, "the bundle to be seen")
    unpause = watch("walkway", scene / "test/01.mp4", loop=True)

    with client.listening("/ws/scores?camera=walkway") as scores, client.listening("/ws/events") as events:
        unpause()
        wait_until(lambda: len(scores) >= 180 and events, "the whole clip", 120)
        first = scores[0]["model_version"]

        in_store.write_bytes(newer.read_bytes()[:-100])
        refused = wait_until(lambda: client.read("/models/walkway")["refused"], "the cut file to be refused")
        meanwhile = len(scores)
        wait_until(lambda: len(scores) > meanwhile + 5, "the old bundle to go on")
        assert "walkway.oddwatch" in refused
        assert scores[-1]["model_version"] == first

        shutil.copy(newer, in_store)
        wait_until(lambda: scores[-5]["model_version"] != first, "the new bundle", 120)

    assert [score["frame"] for score in scores] == list(range(len(scores)))
    assert {score["model"] for score in scores} == {"walkway"}
    assert client.read("/models/walkway")["refused"] is None
    cyclist = np.load(scene / "masks/01.npz")["mask"]
    alerts = [score for score in scores[:180] if score["alert"] and score["regions"]]
    assert 55 <= alerts[0]["frame"] < 150
    boxes = [(score["frame"], *score["regions"][0]["box"]) for score in alerts]
    assert (
        np.mean([cyclist[at, top:bottom, left:right].any() for at, left, top, right, bottom in boxes]) > 0.7
    )
    assert (events[0]["camera"], events[0]["kind"], events[0]["state"]) == ("walkway", "anomaly", "started")


def test_a_camera_scores_with_no_model_until_a_whole_one_of_its_name_appears(
    client, watch, folder, test_data, cases_bundle
):
    unpause = watch("yard", test_data / "video-cases/normal.mp4", loop=True)
    with client.listening("/ws/scores?camera=yard") as scores:
        unpause()
        wait_until(lambda: scores, "a first score")
        (folder / "models/yard.oddwatch").write_bytes(cases_bundle.read_bytes()[:1000])
        wait_until(lambda: client.get("/models/yard").is_success, "the cut file to be seen")
        stock(folder, yard=cases_bundle)
        wait_until(lambda: scores[-1]["model"], "the bundle to take over", 120)
    assert [model for model, _ in itertools.groupby(score["model"] for score in scores)] == [None, "yard"]
    assert [score["frame"] for score in scores] == list(range(len(scores)))


def test_a_camera_gets_no_substitute_for_the_model_that_it_names(
    client, watch, folder, test_data, cases_bundle
):
    watch("named", test_data / "video-cases/normal.mp4", loop=True, model="later")()
    waiting = client.camera_when("named", lambda camera: camera["size"])
    assert (waiting["state"], waiting["frames_scored"]) == ("failed", 0)
    assert "no model named 'later'" in waiting["cause"]
    stock(folder, later=cases_bundle)
    assert client.camera_when("named", "watching")["model_in_use"] == "later"


@pytest.fixture(scope="module")
def incident(tmp_path_factory):
    path = tmp_path_factory.mktemp("incident") / "incident.mp4"
    plaza = Plaza(seed=2, oddities=(TRESPASSER,))
    with VideoWriter(path, plaza.size, plaza.fps) as writer:
        for frame in plaza.clip(INCIDENT_FRAMES / plaza.fps).frames():
            writer.write(frame.picture.bgr(plaza.size))
    return path


def test_one_incident_is_one_event_with_its_media_unless_the_cameras_settings_say_otherwise(
    client, watch, incident
):
    later = datetime.now(UTC) + timedelta(hours=3)
    off_duty = [{"start": f"{later:%H}:00", "end": f"{later:%H}:59"}]
    corner = [[0, 0], [0.1, 0], [0.1, 0.1], [0, 0.1]]
    cameras = {
        "plain": {},
        "private": {"ignored_zones": [corner, corner], "blank_zones": True},
        "ignoring": {"ignored_zones": [EVERYWHERE]},
        "off-duty": {"schedule": off_duty, "time_zone": "UTC"},
        "calm": {"sensitivity": -1},
    }
    starts = [watch(name, incident, speed=3, model="plaza", **settings) for name, settings in cameras.items()]
    with client.listening("/ws/events") as changes, client.listening("/ws/scores") as scores:
        for unpause in starts:
            unpause()
        event, private = (
            client.event_when(lambda event: event["clip_url"], camera=name) for name in ("plain", "private")
        )
        for name in cameras:
            client.camera_when(name, lambda camera: camera["frames_scored"] > INCIDENT_FRAMES - 10)
    story = [change["change"] for change in changes if change["id"] == event["id"]]
    assert [change for change in story if change != "updated"] == ["started", "ended", "clip"]
    assert client.events(camera="plain", kind="anomaly") == [event]
    assert TRESPASSER.start_s <= event["start_s"] < event["end_s"] <= TRESPASSER.end_s + 1
    assert decoded(client.get(event["snapshot_url"]).content).shape == (VIEW.height, VIEW.width, 3)
    with av.open(io.BytesIO(client.get(event["clip_url"]).content)) as clip:
        assert clip.streams.video[0].codec_context.name == "h264"
        assert clip.duration / av.time_base >= event["end_s"] - event["start_s"] + 9.8
    assert client.get(event["clip_url"], headers={"Range": "bytes=0-99"}).status_code == 206

    with av.open(io.BytesIO(client.get(private["clip_url"]).content)) as clip:
        pictures = [frame.to_ndarray(format="bgr24") for frame in clip.decode(video=0)]
    pictures += [
        decoded(client.get(url).content) for url in (private["snapshot_url"], "/cameras/private/picture.jpg")
    ]
    assert max(picture[:20, :28].mean() for picture in pictures) < 5
    assert decoded(client.get("/cameras/plain/picture.jpg").content)[:20, :28].mean() > 20
    assert decoded(client.get("/cameras/plain/picture.jpg?width=160").content).shape == (90, 160, 3)

    peaks = {name: max(score["score"] for score in scores if score["camera"] == name) for name in cameras}
    # Separate connections may begin at different frames, so their scores are alike and not equal.
    assert peaks["off-duty"] == pytest.approx(peaks["plain"], abs=0.03)
    assert peaks["calm"] < peaks["plain"] - 0.05
    assert (
        client.events(camera="ignoring", kind="anomaly")
        == client.events(camera="off-duty", kind="anomaly")
        == []
    )
    assert not any(score["alert"] for score in scores if score["camera"] == "off-duty")

    def holds_the_peak():
        history = client.read("/cameras/plain/history", points=7200)["peaks"]
        return len(history) > 2 and max(peak["score"] for peak in history) == peaks["plain"]

    wait_until(holds_the_peak, "the history of each second")
    families = text_string_to_metric_families(client.get("/metrics").text)
    samples = [each for family in families for each in family.samples if each.labels.get("camera") == "plain"]
    values = {(each.name, *sorted(set(each.labels.values()) - {"plain"})): each.value for each in samples}
    assert values["oddwatch_camera_frames_scored_total",] > INCIDENT_FRAMES - 10
    assert values["oddwatch_camera_frames_dropped_total",] == 0
    assert values["oddwatch_events_total", "anomaly"] == 1
    assert values["oddwatch_camera_stage_seconds_total", "prepare"] > 0
    assert values["oddwatch_camera_model", *sorted(["plaza", client.read("/models/plaza")["version"]])] == 1


def test_what_is_called_normal_stops_alerting_until_that_is_undone(client, watch, test_data):
    def events_in_one_pass():
        before = len(client.events(camera="judged", kind="anomaly"))
        watch("judged", test_data / "video-cases/clean.mp4", speed=3, model="cases")()
        client.camera_when("judged", lambda camera: camera["frames_scored"] >= 90)
        client.delete("/cameras/judged")
        return client.events(camera="judged", kind="anomaly")[before:]

    (event,) = events_in_one_pass()
    judged = client.put(f"/events/{event['id']}/verdict", json={"verdict": "normal"}).json()
    assert judged["verdict"] == "normal"
    assert events_in_one_pass() == []
    assert client.delete(f"/events/{event['id']}/verdict").json()["verdict"] is None
    assert len(events_in_one_pass()) == 1


def test_a_local_file_from_the_config_is_played_as_a_camera(tmp_path, test_data, cases_bundle):
    stock(tmp_path, file=cases_bundle)
    with serving(tmp_path, cameras={"file": str(test_data / "video-cases/clean.mp4")}) as client:
        client.camera_when("file", lambda camera: camera["frames_scored"] > 105)
        times_s = [score["time_s"] for score in client.read("/cameras/file/scores", limit=900)]
        event = client.event_when(lambda event: event["clip_url"], camera="file")
    assert np.diff(times_s) == pytest.approx(0.04, abs=0.002)
    with serving(tmp_path) as client:
        assert client.get(event["clip_url"]).status_code == 200
