"""The Live and Camera pages."""

import re
import shutil
import socket
import time
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

from oddwatch.types import Size
from oddwatch.video.writing import VideoWriter
from support import browser as browsers
from support import servers
from support.browser import PHONE, check_accessible, visiting
from support.reports import anomaly
from support.servers import wait_until
from support.service import serving, stock

browser, rtsp_server = browsers.browser, servers.rtsp_server


@pytest.fixture(scope="module")
def still(tmp_path_factory):
    """A camera that costs next to nothing."""
    path, size = tmp_path_factory.mktemp("video") / "still.mp4", Size(64, 36)
    picture = np.full((size.height, size.width, 3), 60, np.uint8)
    picture[10:25, 20:40] = 200
    with VideoWriter(path, size, 2) as writer:
        for _ in range(120):
            writer.write(picture)
    return path


@pytest.fixture(scope="module")
def client(tmp_path_factory, plaza_bundle, rtsp_server, still):
    folder = tmp_path_factory.mktemp("service")
    stock(folder, gate=plaza_bundle)
    with rtsp_server.publish(still, wait_for_viewer=True) as camera, serving(folder) as client:
        client.add_camera("gate", camera.url)
        client.camera_when("gate", lambda camera: camera["size"])
        yield client


@pytest.fixture
def paused(tmp_path, rtsp_server):
    """A service whose camera adds no score or event of its own."""
    with serving(tmp_path) as client:
        client.add_camera("gate", rtsp_server.url("unused"), paused=True)
        yield client


def at(locator, x, y):
    box = locator.bounding_box()
    return box["x"] + x * box["width"], box["y"] + y * box["height"]


def test_zones_are_drawn_by_dragging_by_clicking_and_by_keyboard(browser, client):
    with visiting(browser, client) as page:
        page.locator(".tile").click()
        page.get_by_role("button", name="Zones").click()
        layer = page.get_by_role("application")
        page.mouse.move(*at(layer, 0.1, 0.1))
        page.mouse.down()
        page.mouse.move(*at(layer, 0.3, 0.4))
        page.mouse.up()
        expect(page.get_by_role("button", name="Remove zone 1")).to_be_visible()
        triangle = [(0.6, 0.2), (0.9, 0.2), (0.9, 0.8)]
        for corner in [*triangle, triangle[0]]:
            page.mouse.click(*at(layer, *corner))
        expect(page.get_by_role("button", name="Remove zone 2")).to_be_visible()
        for key in ["Space", *["ArrowLeft"] * 4, "Space", *["ArrowDown"] * 4, "Space", "Enter"]:
            layer.press(key)
        expect(page.get_by_role("button", name="Remove zone 3")).to_be_visible()
        check_accessible(page)
        drawn = [
            [(0.1, 0.1), (0.3, 0.1), (0.3, 0.4), (0.1, 0.4)],
            triangle,
            [(0.6, 0.2), (0.5, 0.2), (0.5, 0.3)],
        ]
        for stored, wanted in zip(client.read("/cameras/gate")["ignored_zones"], drawn, strict=True):
            np.testing.assert_allclose(stored, wanted, atol=0.01)
        page.get_by_role("button", name="Remove zone 1").click()
        client.camera_when("gate", lambda camera: [len(zone) for zone in camera["ignored_zones"]] == [3, 3])


def test_the_slider_shows_what_the_last_day_would_have_had_before_it_is_applied(browser, paused):
    hour_ago = int(time.time()) - 3600
    paused.service.history.add(
        {("gate", hour_ago + 60 * n): score for n, score in enumerate([0.4, 0.55, 0.6, 0.8])}
    )
    for peak in 0.55, 0.6, 0.8:
        paused.service.events.record(anomaly(peak_score=peak))
    with visiting(browser, paused) as page:
        page.goto("/#/cameras/gate")
        slider = page.get_by_role("slider", name="Sensitivity")
        expect(page.locator(".outcome")).to_contain_text("about 3 alerts")
        slider.press("End")
        expect(page.locator(".outcome")).to_contain_text("about 4 alerts")
        slider.press("Home")
        expect(page.locator(".outcome")).to_contain_text("about 1 alert.")
        assert paused.read("/cameras/gate")["sensitivity"] == 0
        page.get_by_role("button", name="Apply").click()
        paused.camera_when("gate", lambda camera: camera["sensitivity"] == -1)


def test_the_timeline_zooms_and_its_marks_open_events(browser, paused):
    now = time.time()
    ids = [paused.service.events.record(anomaly(at=now - ago_s)).id for ago_s in (3000, 1200)]
    with visiting(browser, paused) as page:
        page.goto("/#/cameras/gate")
        page.get_by_role("button", name="Hour").click()
        marks, plot = page.locator("a.mark"), page.locator(".plot")
        expect(marks).to_have_count(2)
        plot.hover()
        page.mouse.move(*at(plot, 0.5, 0.5))
        page.mouse.down()
        page.mouse.move(*at(plot, 0.8, 0.5))
        page.mouse.up()
        expect(marks).to_have_count(1)
        marks.click()
        expect(page).to_have_url(re.compile(f"#/events/{ids[1]}$"))


@pytest.mark.parametrize("looks", [{"color_scheme": "dark"}, {"viewport": PHONE}], ids=["dark", "phone"])
def test_the_pages_are_accessible_in_the_dark_and_on_a_phone(browser, client, looks):
    client.service.events.record(anomaly())
    with visiting(browser, client, **looks) as page:
        expect(page.locator("canvas[data-painted]")).to_be_visible()
        check_accessible(page)
        page.locator(".tile").click()
        page.get_by_role("button", name="What it learned").click()
        expect(page.locator(".map path").first).to_be_attached()
        check_accessible(page)
        page.locator("a.event").first.click()
        expect(page.get_by_role("article")).to_be_visible()
        check_accessible(page)


def test_a_new_camera_says_how_far_it_has_learned_and_a_dead_one_why_it_is_offline(browser, tmp_path):
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        cameras = {"new": "demo:plaza", "dead": f"rtsp://127.0.0.1:{held.getsockname()[1]}/live"}
        with (
            serving(tmp_path, cameras=cameras, learning={"preset": "lite"}) as client,
            visiting(browser, client) as page,
        ):
            dead, new = page.locator(".tile").first, page.locator(".tile").last
            expect(dead).to_contain_text(re.compile("Connection refused.*Offline"))
            expect(new).to_contain_text(re.compile(r"Learning \d+%.*Waiting for"))
            new.click()
            expect(page.get_by_role("progressbar", name="Learning")).to_be_visible()
            expect(page.locator(".card", has_text="No model yet")).to_contain_text("s more of")
            check_accessible(page)


def test_a_version_is_rolled_back_pinned_and_unpinned(browser, tmp_path, still, plaza_bundle):
    with serving(tmp_path, cameras={"yard": str(still)}, learning={"preset": "lite"}) as client:
        learner = client.service.learner
        wait_until(lambda: learner.versions.course("yard").view, "the learner to meet the camera")
        for cause in "first", "routine":
            copy = Path(shutil.copy(plaza_bundle, tmp_path / "copy.oddwatch"))
            learner.versions.add(
                "yard", copy, at=time.time(), cause=cause, detail="", summary={"footage_s": 180}
            )
        client.put("/cameras/yard/pin", json={"version": 2}).raise_for_status()
        with visiting(browser, client) as page:
            page.goto("/#/cameras/yard")
            versions = page.locator(".rows li")
            page.get_by_role("button", name="Unpin").click()
            expect(versions.first).to_contain_text("In use")
            page.get_by_role("button", name="Roll back").click()
            expect(versions.last).to_contain_text("In use")
            client.camera_when("yard", lambda camera: camera["model_in_use"] == "yard@1")
            expect(page.get_by_role("button", name="Roll back")).to_be_hidden()
            page.get_by_role("button", name="Pin version 2").click()
            expect(versions.first).to_contain_text("Pinned")
            check_accessible(page)


def test_32_cameras_all_get_pictures_but_only_while_they_are_on_screen(browser, tmp_path, still):
    names = [f"camera-{number:02}" for number in range(32)]
    with (
        serving(tmp_path, cameras=dict.fromkeys(names, str(still))) as client,
        visiting(browser, client) as page,
    ):
        asked = []
        page.on("request", lambda request: asked.extend(re.findall(r"([\w-]+)/picture\.jpg", request.url)))
        tiles = page.locator(".tile")
        expect(tiles).to_have_count(32)
        wait_until(lambda: page.title() and asked.count(names[0]) >= 3, "the first camera's pictures")
        assert names[-1] not in asked
        page.set_viewport_size({"width": 1920, "height": 1800})
        expect(page.locator("canvas[data-painted]")).to_have_count(32)

        tiles.last.click()
        expect(page.get_by_role("heading", name=names[-1], level=1)).to_be_visible()
        asked.clear()
        wait_until(lambda: page.title() and len(asked) >= 10, "the large view's pictures")
        assert set(asked[3:]) == {names[-1]}
