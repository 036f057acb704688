"""What goes wrong with cameras. They all suffer at once, on one service, which keeps these tests short."""

import http.server
import itertools
import json
import socket
import threading
import time
from contextlib import ExitStack, suppress
from dataclasses import replace
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from oddwatch.live.feed import RECENT_RESULTS
from oddwatch.scoring.pictures import ArrayPicture
from oddwatch.types import Size
from oddwatch.video.sources import open_source
from oddwatch.video.writing import VideoWriter, encode_jpeg
from support import conditions, servers
from support.reports import anomaly
from support.servers import resized_copy, wait_until
from support.service import PATIENT, serving, stock

rtsp_server = servers.rtsp_server

SIZE, FPS = Size(320, 240), 25
FAULT_FRAME = 50
MJPEG_FPS = 10


def moth(frames):
    for frame in frames:
        image = frame.picture.bgr(SIZE).copy()
        if 0 <= (age := frame.index - FAULT_FRAME) < 3:
            cv2.ellipse(image, (60 + 90 * age, 60 + 40 * age), (22, 12), 40 * age, 0, 360, (235,) * 3, -1)
        yield replace(frame, picture=ArrayPicture(image))


WEATHER = {
    "infrared": conditions.colour_to_grey,
    "lights-off": conditions.brightness_step,
    "hunting": conditions.flicker,
    "shaking": conditions.camera_shake,
    "rain": conditions.rain,
    "moth": moth,
}
TAMPERING = {
    "covered": lambda image, last: np.full_like(image, 40),
    "blurred": lambda image, last: cv2.GaussianBlur(image, (0, 0), 4),
    "frozen": lambda image, last: last,
    "turned": lambda image, last: np.roll(image, 50, axis=1),
}


def written(path, images, fps=FPS):
    with VideoWriter(path, SIZE, fps) as writer:
        for image in images:
            writer.write(image)
    return path


def jump_the_clock(number, packet):
    if number >= FAULT_FRAME:
        packet.pts, packet.dts = packet.pts + 3600 * 90_000, packet.dts + 3600 * 90_000
    return packet


def in_bursts(number, packet):
    if number % 15 == 0:
        time.sleep(0.5)
    return packet


def mjpeg_camera(images):
    """Sends real-time video at 10 frames/s, in a format that FFmpeg takes to have 25."""

    class Camera(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
            self.end_headers()
            began_s = time.monotonic()
            with suppress(OSError):
                while (index := round((time.monotonic() - began_s) * FPS)) < len(images):
                    jpeg = encode_jpeg(images[index], quality=95)
                    head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n"
                    self.wfile.write(head.encode() + jpeg + b"\r\n")
                    time.sleep(1 / MJPEG_FPS)

        def log_message(self, *_):
            pass

    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Camera)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server


@pytest.fixture(scope="module")
def site(tmp_path_factory, rtsp_server, test_data, cases_bundle):
    folder = tmp_path_factory.mktemp("faults")
    normal = test_data / "video-cases/normal.mp4"
    frames = list(itertools.islice(open_source(normal)[0].frames(), 16 * FPS))
    images = [frame.picture.bgr(SIZE) for frame in frames]
    short = written(folder / "short.mp4", images[: 6 * FPS])
    videos = {"steady": normal} | dict.fromkeys(["stalling", "cut", "resized"], short)
    for name, weather in WEATHER.items():
        videos[name] = written(
            folder / f"{name}.mp4", (f.picture.bgr(SIZE) for f in weather(frames[: 5 * FPS]))
        )
    for name, tamper in TAMPERING.items():
        spoilt = (tamper(image, images[FAULT_FRAME]) for image in images[FAULT_FRAME::5])
        videos[name] = written(folder / f"{name}.mp4", [*images[:FAULT_FRAME:5], *spoilt], FPS / 5)
    on_the_wire = {
        "lossy": lambda number, packet: None if number % 40 in (20, 21) else packet,
        "jumping": jump_the_clock,
        "bursty": in_bursts,
    }
    with ExitStack() as stack:
        cameras = {}
        for name in [*videos, *on_the_wire]:
            options = {"wait_for_viewer": True, "tamper": on_the_wire.get(name)}
            options["loop"] = name in ("steady", "stalling", "cut")
            cameras[name] = stack.enter_context(rtsp_server.publish(videos.get(name, short), name, **options))
        mute = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        dead = stack.enter_context(socket.socket())
        dead.bind(("127.0.0.1", 0))
        mjpeg = stack.enter_context(mjpeg_camera(images[: 6 * FPS]))
        stack.callback(mjpeg.shutdown)
        urls = {name: camera.url for name, camera in cameras.items()} | {
            "mute": f"rtsp://127.0.0.1:{mute.getsockname()[1]}/",
            "dead": f"rtsp://127.0.0.1:{dead.getsockname()[1]}/",
            "mjpeg": f"http://127.0.0.1:{mjpeg.server_port}/",
        }
        del urls["resized"]
        stock(folder, cases=cases_bundle)
        settings = {name: {"url": url, "model": "cases"} for name, url in urls.items()}
        live = PATIENT | {"offline_after_s": 2}
        client = stack.enter_context(serving(folder, cameras=settings, live=live))
        yield SimpleNamespace(client=client, cameras=cameras, folder=folder, short=short)


def scores(site, name, count):
    """The camera's results, once it has so many."""
    site.client.camera_when(name, lambda camera: camera["frames_scored"] >= count)
    return site.client.read(f"/cameras/{name}/scores", limit=RECENT_RESULTS)


def alarms(site, name):
    return [event["reason"] for event in site.client.events(camera=name) if event["kind"] != "offline"]


def test_a_camera_that_falls_silent_midway_is_noticed_and_comes_back(site):
    scores(site, "stalling", 25)
    site.cameras["stalling"].stall()
    offline = site.client.camera_when("stalling", lambda camera: camera["reconnects"])
    assert offline["state"] == "offline"
    assert "stopped sending" in offline["cause"]
    notice = site.client.event_when(camera="stalling", kind="offline", state="started")
    site.cameras["stalling"].resume()
    scores(site, "stalling", offline["frames_scored"] + 25)
    assert site.client.read(f"/events/{notice['id']}")["state"] == "ended"


def test_a_cut_is_no_anomaly_and_time_and_frames_go_on(site):
    before = len(site.client.events(camera="cut", kind="anomaly"))
    site.cameras["cut"].stop()
    offline = site.client.camera_when("cut", "offline")
    site.cameras["cut"].start()
    results = scores(site, "cut", offline["frames_scored"] + 50)
    assert set(np.diff([result["frame"] for result in results])) == {1}
    assert min(np.diff([result["time_s"] for result in results])) > 0
    assert len(site.client.events(camera="cut", kind="anomaly")) == before


def test_scoring_goes_on_when_the_resolution_changes(site):
    larger = resized_copy(site.short, site.folder / "larger.mp4", (640, 480))
    site.client.add_camera("resized", site.cameras["resized"].url, model="cases")
    scores(site, "resized", 10)
    site.cameras["resized"].switch(larger)
    changed = site.client.camera_when("resized", lambda camera: camera["size"] == [640, 480])
    scores(site, "resized", changed["frames_scored"] + 25)


@pytest.mark.parametrize(("name", "cause"), [("mute", "no answer"), ("dead", "connection refused")])
def test_a_camera_that_never_answers_says_why_once_and_disturbs_no_other(site, name, cause):
    camera = site.client.camera_when(name, lambda camera: camera["reconnects"])
    assert (camera["state"], cause in camera["cause"]) == ("offline", True)
    assert site.client.event_when(camera=name)["kind"] == "offline"
    assert len(site.client.events(camera=name)) == 1
    steady = site.client.camera_when("steady", lambda camera: camera["frames_scored"] > 100)
    assert steady["frames_dropped"] == steady["reconnects"] == 0
    assert site.client.get("/readyz").is_success


@pytest.mark.parametrize("name", ["lossy", "jumping", "bursty"])
def test_faults_on_the_wire_raise_no_alert_and_leave_time_in_order(site, name):
    times_s = [result["time_s"] for result in scores(site, name, 130)]
    assert min(np.diff(times_s)) > 0
    assert times_s[-1] < 60
    assert alarms(site, name) == []


def test_arrival_times_decide_when_the_stream_claims_the_wrong_rate(site):
    times_s = [result["time_s"] for result in scores(site, "mjpeg", 30)[:30]]
    assert np.median(np.diff(times_s)) >= 0.9 / MJPEG_FPS
    assert alarms(site, "mjpeg") == []


@pytest.mark.parametrize("name", WEATHER)
def test_light_weather_and_insects_raise_nothing(site, name):
    scores(site, name, 5 * FPS - 10)
    assert alarms(site, name) == []


@pytest.mark.parametrize("name", TAMPERING)
def test_tampering_gives_one_notice_and_no_anomaly(site, name):
    scores(site, name, 75)
    notice = site.client.event_when(camera=name, kind="tamper")
    assert alarms(site, name) == [name]
    assert site.client.get(notice["snapshot_url"]).is_success


def test_a_subscriber_that_stops_reading_slows_nobody_skips_scores_and_misses_no_event(site):
    client, flood = site.client, json.dumps({"filler": "x" * 50_000})
    seq = client.service.events.last_seq()
    with (
        client.socket("/ws/scores?camera=dead", max_queue=1) as stalled,
        client.socket("/ws/scores?camera=dead&camera=steady") as reading,
    ):
        for _ in range(50):  # Far more than the buffers between the service and the stalled one hold.
            for _ in range(20):
                client.service.feed.publish("dead", flood)
            for _ in range(20):
                while reading.recv(60) != flood:
                    pass
        missed = client.service.events.record(anomaly(camera="dead"))
        client.service.feed.publish("dead", "last")
        assert 0 < len(list(iter(lambda: stalled.recv(60), "last"))) < 1000
        assert "steady" in next(text for text in reading if text != "last")
    with client.listening(f"/ws/events?after={seq}") as replay:
        wait_until(lambda: any(change["id"] == missed.id for change in replay), "the replay")


def test_a_turned_camera_stays_tampered_across_a_restart_until_its_view_is_accepted(
    site, tmp_path, cases_bundle
):
    frames = open_source(site.short)[0].frames()
    turned = written(
        tmp_path / "turned.mp4", (TAMPERING["turned"](f.picture.bgr(SIZE), None) for f in frames)
    )
    stock(tmp_path, gate=cases_bundle)
    with serving(tmp_path, cameras={"gate": str(site.folder / "turned.mp4")}) as client:
        client.camera_when("gate", "tampered")
    with serving(tmp_path, cameras={"gate": str(turned)}) as client:
        assert "another view" in client.camera_when("gate", "tampered")["cause"]
        client.post("/cameras/gate/accept-view").raise_for_status()
        client.camera_when("gate", "watching")
        wait_until(
            lambda: [event["state"] for event in client.events(kind="tamper")] == ["ended"] * 2, "its end"
        )
