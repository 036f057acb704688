import socket
import stat

import cv2
import numpy as np
import pytest

from support import cameras
from support.cameras import PASSWORD
from support.servers import wait_until
from support.service import READER, bearer, serving, stock

url = cameras.url


@pytest.fixture
def client(tmp_path, cases_bundle):
    stock(tmp_path, gate=cases_bundle)
    with serving(tmp_path) as client:
        yield client


def test_a_camera_is_added_changed_paused_and_removed_while_the_service_runs(client, url):
    shown = client.add_camera("gate", url)
    scoring = client.camera_when("gate", lambda camera: camera["frames_scored"])
    assert (scoring["model_in_use"], scoring["size"]) == ("gate", [320, 240])
    assert client.read("/models")[0]["cameras"] == ["gate"]

    changed = client.patch("/cameras/gate", json={"url": shown["url"], "sensitivity": 0.5}).json()
    assert (changed["sensitivity"], changed["state"]) == (0.5, "watching")
    assert client.patch("/cameras/gate", json={"paused": True}).json()["state"] == "paused"
    assert client.get("/cameras/gate/picture.jpg").status_code == 404
    assert client.patch("/cameras/gate", json={"paused": False}).json()["sensitivity"] == 0.5
    client.camera_when("gate", "watching")

    assert client.delete("/cameras/gate").status_code == 204
    assert client.read("/cameras") == []
    assert client.get("/cameras/gate/scores").status_code == 404


def test_a_stored_camera_outlives_a_restart_but_yields_to_a_configured_one(tmp_path, url):
    with serving(tmp_path) as client:
        client.add_camera("gate", url, paused=True, schedule=[{"start": "22:00", "end": "6:00"}])
        stored = client.read("/cameras")
        assert client.post("/cameras", json={"name": "gate", "url": url}).status_code == 409
    with serving(tmp_path, cameras={"gate": {"url": f"{url}/other", "paused": True}}) as client:
        assert client.read("/cameras/gate")["url"].endswith("/other")
        for reply in (
            client.post("/cameras", json={"name": "gate", "url": url}),
            client.patch("/cameras/gate", json={"paused": False}),
            client.delete("/cameras/gate"),
        ):
            assert (reply.status_code, "config file or a flag" in reply.json()["detail"]) == (409, True)
    with serving(tmp_path) as client:
        assert client.read("/cameras") == stored


def test_a_password_is_kept_from_other_users_and_is_never_sent_back(client, url, tmp_path, caplog):
    caplog.set_level("DEBUG", "oddwatch")
    wrong = url.replace(PASSWORD, "hunter2") + "?key=hunter2"
    replies = [
        client.post("/cameras", json={"name": "gate", "url": wrong}),
        client.post("/cameras", json={"url": wrong}),
        client.post("/cameras", json={"name": wrong, "url": [wrong]}),
        client.post("/cameras", json={"name": "other", "url": wrong.replace("rtsp", "ftp")}),
        client.post("/cameras", content=f'{{"url": "{wrong}"', headers={"Content-Type": "application/json"}),
        client.post("/probe", json={"url": wrong}),
    ]
    assert "refused the password" in client.camera_when("gate", "offline")["cause"]
    replies += map(client.get, ["/cameras", "/events", "/metrics", "/readyz"])
    wait_until(lambda: "refused the password" in caplog.text, "the log")
    assert "hunter2" not in "".join(reply.text for reply in replies) + caplog.text
    holders = [path for path in (tmp_path / "data").glob("*.db*") if b"hunter2" in path.read_bytes()]
    assert {stat.S_IMODE(path.stat().st_mode) for path in holders} == {0o600}


def test_a_key_in_the_path_is_shown_to_the_admin_alone(tmp_path, caplog):
    with socket.socket() as held, serving(tmp_path, live={"offline_after_s": 2}) as client:
        held.bind(("127.0.0.1", 0))
        origin = f"rtsp://127.0.0.1:{held.getsockname()[1]}"
        assert client.add_camera("gate", f"{origin}/hunter2")["url"] == f"{origin}/hunter2"
        assert client.camera_when("gate", "offline")["cause"].startswith(f"{origin}: ")
        client.event_when(kind="offline")
        read = [client.get(path, headers=bearer(READER)) for path in ("/cameras/gate", "/cameras", "/events")]
    assert read[0].json()["url"] == origin
    assert origin in caplog.text
    assert "hunter2" not in "".join(reply.text for reply in read) + caplog.text


def test_names_and_sources_that_could_mean_something_else_are_refused(client, url, test_data):
    names = ["<img src=x onerror=alert(1)>", "=1+1", "a/#", "..", "../up", "a\n", ""]
    sources = [
        str(test_data / "video-cases/clean.mp4"),
        f"file://{test_data}/video-cases/clean.mp4",
        "demo:plaza",
    ]
    bodies = [{"name": name, "url": url} for name in names] + [{"name": "a", "url": each} for each in sources]
    bodies.append({"name": "a", "url": url, "model": "../up"})
    assert {client.post("/cameras", json=body).status_code for body in bodies} == {422}
    client.add_camera("Tür-1", url, paused=True)
    for source in sources:
        assert client.patch("/cameras/Tür-1", json={"url": source}).status_code == 422
        assert client.post("/probe", json={"url": source}).status_code == 422
    typo = client.patch("/cameras/Tür-1", json={"pause": True}).json()["detail"]
    assert 'the nearest valid one is "paused"' in typo


def test_trying_a_url_gives_a_picture_or_the_real_cause(client, url):
    picture = client.post("/probe", json={"url": url}).content
    assert cv2.imdecode(np.frombuffer(picture, np.uint8), cv2.IMREAD_COLOR).shape == (240, 320, 3)
    assert "no such path" in client.post("/probe", json={"url": f"{url}-typo"}).json()["detail"]
