"""The wheel as users install it. `oddwatch demo` runs from it in cli/test_demo.py."""

import os
import socket
from unittest import mock

import pytest

from oddwatch.api.pages import PAGES
from oddwatch.video.plaza import Plaza
from oddwatch.video.writing import VideoWriter
from support import service, wheel

installed = wheel.installed


def files_of(package):
    files = (path for path in package.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return {path.relative_to(package) for path in files}


def test_the_wheel_holds_every_file_of_the_package(installed):
    assert files_of(installed.packages / "oddwatch") == files_of(wheel.CHECKOUT / "service" / "oddwatch")


def test_its_environment_has_neither_the_checkout_nor_any_extra(installed, tmp_path):
    program = (
        "from importlib.util import find_spec\n"
        "print(find_spec('oddwatch').origin, *filter(find_spec, ['pytest', 'ray', 'timm']), sep='\\n')"
    )
    found = installed.run(installed.python, "-c", program, cwd=tmp_path).stdout.splitlines()
    assert found == [str(installed.packages / "oddwatch" / "__init__.py")]


def test_no_dependency_is_a_build_that_needs_display_libraries():
    assert not wheel.needed_by(wheel.PROJECT["dependencies"]) & {"opencv-python", "ultralytics"}


@pytest.mark.parametrize("call", ["urllib.request.urlopen(URL, timeout=1)", "httpx.get(URL, timeout=1)"])
def test_a_library_that_phoned_home_and_hid_the_failure_would_be_caught(installed, tmp_path, call):
    with socket.create_server(("127.0.0.1", 0)) as home:
        program = (
            "import contextlib, httpx, urllib.request\n"
            f"URL = 'http://localhost:{home.getsockname()[1]}'\n"
            f"with contextlib.suppress(Exception): {call}"
        )
        installed.run(installed.python, "-c", program, cwd=tmp_path)
    assert installed.outside_hosts() == ["localhost"]


def test_it_trains_a_detectors_model_and_serves_it_and_nothing_phones_home(installed, weights, tmp_path):
    footage, plaza = tmp_path / "normal.mp4", Plaza(seed=1)
    with VideoWriter(footage, plaza.size, plaza.fps) as writer:
        for frame in plaza.clip(duration_s=12).frames():
            writer.write(frame.picture.bgr(plaza.size))
    (tmp_path / "models").mkdir()
    training = ["train", footage, "--weights", weights, "--out", "models/gate.oddwatch"]
    installed.run(installed.oddwatch, *training, cwd=tmp_path)

    with (
        mock.patch.dict(os.environ, installed.variables, clear=True),
        mock.patch.object(service, "ODDWATCH", [installed.oddwatch]),
        service.ServiceProcess(tmp_path, "--camera", f"gate={footage}") as served,
        served.client() as client,
    ):
        assert (
            client.camera_when("gate", lambda camera: camera["frames_scored"] > 30)["model_in_use"] == "gate"
        )
        assert client.read("/models/gate")["summary"]["preset"] == "default"
        for page in PAGES:
            assert client.get(page, follow_redirects=True).is_success, page
        # By this the browser keeps the dashboard from asking any other host.
        rules = client.get("/").headers["content-security-policy"].split("; ")
        assert "default-src 'none'" in rules
        assert {word for rule in rules for word in rule.split()[1:]} <= {
            "'none'",
            "'self'",
            "'script'",
            "blob:",
        }
    assert installed.outside_hosts() == []
