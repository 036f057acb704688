"""Cameras that several test modules watch. Bring a fixture in with `url = cameras.url`."""

import pytest

from support.servers import RtspServer

PASSWORD = "p@ss#w/rd50%"


@pytest.fixture(scope="module")
def url(tmp_path_factory, test_data):
    """A camera with a password, and a run every four seconds."""
    with (
        RtspServer(tmp_path_factory.mktemp("mediamtx"), user="viewer", password=PASSWORD) as server,
        server.publish(test_data / "video-cases/clean.mp4") as camera,
    ):
        yield camera.url.replace("://", f"://viewer:{PASSWORD}@")
