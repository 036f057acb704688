"""A new user's first ten minutes, in Chromium, against a real service and an RTSP camera."""

import re
import socket

import av
import pytest
from playwright.sync_api import expect

from oddwatch.video.plaza import VIEW, Oddity, Plaza
from support import browser as browsers
from support import servers
from support.browser import check_accessible, sign_in, visiting
from support.service import ADMIN, serving, stock

browser, rtsp_server = browsers.browser, servers.rtsp_server
RUNNER = Oddity("runner", start_s=6)


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    path, plaza = tmp_path_factory.mktemp("video") / "runner.mp4", Plaza(seed=2, oddities=(RUNNER,))
    with av.open(path, "w") as output:
        # A key frame each second, as cameras send: a viewer sees nothing until the next one.
        stream = output.add_stream(
            "libx264", 15, {"g": "15", "bf": "0"}, width=VIEW.width, height=VIEW.height
        )
        for frame in plaza.clip(duration_s=15).frames():
            output.mux(stream.encode(av.VideoFrame.from_ndarray(frame.picture.bgr(VIEW), "bgr24")))
        output.mux(stream.encode())
    return path


@pytest.fixture
def client(tmp_path, plaza_bundle):
    stock(tmp_path, plaza=plaza_bundle)
    with serving(tmp_path) as client:
        yield client


def play(page):
    page.locator("video").evaluate("video => video.play()")
    playing = "video => video.currentTime > 0.3 && video.videoWidth"
    assert servers.wait_until(lambda: page.locator("video").evaluate(playing), "it to play") == VIEW.width


def test_sign_in_add_a_camera_get_an_alert_play_it_call_it_normal_and_score_a_clip(
    browser, client, rtsp_server, video
):
    with rtsp_server.publish(video) as camera, visiting(browser, client, token=None) as page:
        expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
        check_accessible(page)
        sign_in(page, ADMIN)
        expect(page.get_by_text("No cameras yet")).to_be_visible()
        check_accessible(page)

        page.get_by_role("link", name="Add a camera").click()
        page.get_by_label("Stream URL").fill(camera.url)
        page.get_by_role("button", name="Try it").click()
        expect(page.get_by_role("img", name="The camera's picture")).to_be_visible()
        page.get_by_label("Name").fill("gate")
        page.get_by_label("Model").select_option("plaza")
        check_accessible(page)
        page.get_by_role("button", name="Save camera").click()

        expect(page.locator(".tile canvas[data-painted]")).to_be_visible()
        page.locator(".tile .box", has_text="Too fast").first.wait_for()
        page.locator("a.event", has_text="Too fast").last.click()
        expect(page.locator("video")).to_be_visible()
        play(page)
        check_accessible(page)
        event_id = re.search(r"#/events/(\d+)$", page.url)[1]
        page.keyboard.press("n")
        expect(page.get_by_role("button", name="This is normal")).to_have_attribute("aria-pressed", "true")
        assert client.read(f"/events/{event_id}")["verdict"] == "normal"

        page.get_by_role("link", name="Clip", exact=True).click()
        page.get_by_label("Compare it with").select_option("plaza")
        check_accessible(page)
        page.get_by_label("Drop a video here").set_input_files(video)
        page.locator("button.event", has_text="Too fast").first.click()
        expect(page.locator(".box").first).to_be_visible()
        assert RUNNER.start_s <= page.locator("video").evaluate("video => video.currentTime") < RUNNER.end_s
        check_accessible(page)
        seeker = page.get_by_role("slider", name="Position in the clip")
        seeker.click(position={"x": seeker.bounding_box()["width"] * 0.8, "y": 10})
        assert page.locator("video").evaluate("video => video.currentTime") == pytest.approx(12, abs=0.3)
        play(page)

        page.get_by_role("button", name="Sign out").click()
        expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
        assert page.request.get("/cameras").status == 401


def test_each_mistake_of_a_first_run_shows_its_cause(browser, client):
    with socket.socket() as held, visiting(browser, client, token=None, refusals=["401", "422"]) as page:
        page.get_by_label("Token").fill("a guess")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_have_text("The token is wrong")
        sign_in(page, ADMIN)

        held.bind(("127.0.0.1", 0))
        page.goto("/#/add")
        page.get_by_label("Stream URL").fill(f"rtsp://me:hunter2@127.0.0.1:{held.getsockname()[1]}/live")
        page.keyboard.press("Enter")
        expect(page.locator(".trial")).to_contain_text("Connection refused; check the port")
        for name in "<img src=x onerror=alert(1)>", "=1+1", "a/#":
            page.get_by_label("Name").fill(name)
            with page.expect_response(lambda reply: reply.request.method == "POST") as reply:
                page.get_by_role("button", name="Save camera").click()
            assert reply.value.status == 422
            expect(page.get_by_role("alert")).to_contain_text("That name can't be used: use up to 64 letters")
        assert client.read("/cameras") == []

        page.goto("/#/clip")
        not_video = {"name": "notes.mp4", "mimeType": "video/mp4", "buffer": b"only words"}
        page.get_by_label("Drop a video here").set_input_files(not_video)
        expect(page.get_by_role("alert")).to_contain_text("notes.mp4")
