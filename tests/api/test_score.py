import json
import socket
from contextlib import ExitStack

import pytest

from support.servers import resized_copy, wait_until
from support.service import ADMIN, serving, stock

SCORE = "/score?model=cases"
LIMITS = {"max_bytes": 5_000_000, "max_pixels": 640 * 480, "max_duration_s": 10, "queue": 2}


@pytest.fixture(scope="module")
def client(tmp_path_factory, cases_bundle):
    folder = tmp_path_factory.mktemp("service")
    stock(folder, cases=cases_bundle)
    with serving(folder, uploads=LIMITS) as client:
        yield client
        wait_until(lambda: not any(client.service.folder.scratch.iterdir()), "every upload to be deleted")


@pytest.fixture(scope="module")
def cases(test_data):
    return test_data / "video-cases"


@pytest.fixture(scope="module")
def clean(cases):
    return (cases / "clean.mp4").read_bytes()


def begin_upload(client, length, token=ADMIN):
    """A request that sends its head and none of its body."""
    connection = socket.create_connection((client.base_url.host, client.base_url.port), timeout=60)
    headers = f"Host: x\r\nAuthorization: Bearer {token}\r\nContent-Length: {length}"
    connection.sendall(f"POST {SCORE} HTTP/1.1\r\n{headers}\r\n\r\n".encode())
    return connection


def test_every_awkward_file_gives_its_answer(client, cases, subtests):
    files = [
        case for case in json.loads((cases / "cases.json").read_text()) if (cases / case["file"]).is_file()
    ]
    assert len(files) > 20
    for case in files:
        name, expect = case["file"], case["expect"]
        if name == "normal.mp4":  # Longer than this service allows; see the test of limits.
            continue
        with subtests.test(name):
            reply = client.post(SCORE, files={"file": (name, (cases / name).read_bytes())})
            if "refused" in expect:
                assert reply.status_code == 422
                assert reply.json()["detail"].startswith(f"{name}: {expect['refused']}")
                continue
            frames, events, notes = (reply.json()[key] for key in ("frames", "events", "notes"))
            slack = expect.get("tolerance", {})
            assert len(frames) == pytest.approx(expect["frames"], abs=slack.get("frames", 0))
            assert frames[0]["time_s"] == 0
            end_s = frames[-1]["time_s"] + 0.04
            assert end_s == pytest.approx(expect["duration_s"], abs=slack.get("duration_s", 0.002))
            assert any("unreadable" in note for note in notes) == expect.get("warning", False)
            if expect["same_scene"]:
                assert 2 <= next(frame["time_s"] for frame in frames if frame["alert"]) <= 3
                assert events[0]["state"] == "ended"


def test_a_form_a_body_and_ndjson_give_the_same_results(client, clean):
    whole = client.post(SCORE, content=clean).json()
    form = client.post(SCORE, data={"comment": "ignored"}, files={"file": ("a.mp4", clean)})
    assert form.json() == whole
    streamed = client.post(SCORE, content=clean, headers={"Accept": "application/x-ndjson"})
    first, *frames, last = map(json.loads, streamed.text.splitlines())
    assert first == {"expected_frames": 100}
    assert {"frames": frames} | last == whole


def test_a_clip_with_no_rate_says_which_it_got(client, cases):
    jpegs = (cases / "raw.mjpg").read_bytes()
    (note,) = client.post(SCORE, content=jpegs).json()["notes"]
    assert "25 frames/s, the model's training rate" in note
    assert client.post(f"{SCORE}&fps=20", content=jpegs).json()["frames"][20]["time_s"] == 1


def test_with_no_model_the_results_say_so(client, clean):
    frames = client.post("/score", content=clean).json()["frames"]
    assert [frame["model"] for frame in frames] == [None] * 100


@pytest.mark.parametrize(
    ("path", "request_", "status", "cause"),
    [
        ("/score?model=other", {"content": b"x"}, 404, "no model named 'other'"),
        ("/score?model=../models/cases", {"content": b"x"}, 404, "no model named"),
        (f"{SCORE}&fps=0", {"content": b"x"}, 422, "fps"),
        (f"{SCORE}&format=ndjson", {"content": b""}, 422, "empty file"),
        (SCORE, {"files": {"video": b"x"}}, 422, 'form field "file"'),
        (
            SCORE,
            {"content": b"--b\r\n:\r\n", "headers": {"Content-Type": "multipart/form-data; boundary=b"}},
            400,
            "malformed",
        ),
    ],
)
def test_a_mistake_is_refused_with_its_cause(client, path, request_, status, cause):
    reply = client.post(path, **request_)
    assert (reply.status_code, cause in reply.json()["detail"]) == (status, True)


def test_a_clip_past_a_limit_is_refused(client, cases, tmp_path):
    large = resized_copy(cases / "cut-with-index.mp4", tmp_path / "large.mp4", (800, 480))
    undeclared = (bytes(1_000_000) for _ in range(6))
    for content, cause in [
        ((cases / "normal.mp4").read_bytes(), "limit of 10 s"),
        (large.read_bytes(), "limit of 307,200 pixels"),
        (undeclared, "limit of 5,000,000 bytes"),
    ]:
        reply = client.post(SCORE, content=content)
        assert (reply.status_code, cause in reply.json()["detail"]) == (413, True)


@pytest.mark.parametrize(("length", "token", "status"), [(1000, "wrong", b"401"), (10**12, ADMIN, b"413")])
def test_the_token_and_the_size_are_checked_before_the_body_is_read(client, length, token, status):
    with begin_upload(client, length, token) as connection:
        assert connection.recv(100).split()[1] == status


def test_uploads_past_the_queue_get_a_429_until_a_place_is_free(client, clean):
    scratch = client.service.folder.scratch
    wait_until(lambda: not any(scratch.iterdir()), "earlier uploads to end")
    with ExitStack() as stack:
        for _ in range(LIMITS["queue"]):
            stack.enter_context(begin_upload(client, 1000))
        wait_until(lambda: len(list(scratch.iterdir())) == LIMITS["queue"], "the queue to fill")
        refused = client.post(SCORE, content=clean)
    assert (refused.status_code, refused.headers["Retry-After"]) == (429, "5")
    wait_until(lambda: client.post(SCORE, content=clean).is_success, "a place in the queue")
