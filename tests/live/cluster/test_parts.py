"""What can be shown without starting a cluster."""

import os
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from oddwatch.errors import SettingsError
from oddwatch.jobs.lessons.papers import Confirmed, Lesson, Piece, Trial
from oddwatch.live.cluster.joining import route_to
from oddwatch.live.cluster.mailbox import MAX_CLIPS, MAX_SCORES, Mailbox
from oddwatch.live.cluster.node import _own_address
from oddwatch.live.cluster.premises import RELEASE, Premises
from oddwatch.live.cluster.school import with_paths
from oddwatch.live.cluster.seats import Seat
from oddwatch.live.messages import CameraStatus, ClipMade, SampleMade, Scored
from oddwatch.settings import Settings

WITHOUT_RAY = """
import sys
from oddwatch.api.server import Server
from oddwatch.cli.app import main
from oddwatch.live.service import Service
from oddwatch.settings import Settings

with Service(Settings(data=".")) as service:
    Server(service)
assert "ray" not in sys.modules
sys.modules["ray"] = None
sys.argv[1:] = "serve", "--data", ".", "--ray", "127.0.0.1:6379"
main()
"""


@pytest.fixture
def seat(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "2,3")
    return Seat("id", "node", 1, 2, gpu=1)


def test_ray_is_imported_only_when_asked_for_and_a_missing_one_names_the_extra(tmp_path):
    run = subprocess.run([sys.executable, "-c", WITHOUT_RAY], cwd=tmp_path, capture_output=True, text=True)
    assert run.stderr == "oddwatch: a cluster needs Ray; install it with: pip install 'oddwatch[ray]'\n"


@pytest.mark.parametrize("address", ["auto", "head", "ray://head:10001", "head:70000", ":6379", "a..b:1"])
def test_an_address_that_is_no_host_and_port_is_refused(address):
    with pytest.raises(SettingsError, match="ray: give the head's host and port"):
        Settings(ray=address)


def test_a_head_that_does_not_answer_is_named():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(SettingsError, match=f"no cluster answers at {address}: Connection refused"):
            route_to(address, wait_s=0.1)


def test_a_flood_of_scores_pushes_out_no_report_and_clips_go_one_at_a_time():
    mailbox, status, clips = Mailbox(), CameraStatus("a", "watching"), [ClipMade(key, b"") for key in "xy"]
    for message in *clips, status, *(Scored("a", at, 0, 0, "") for at in range(MAX_SCORES + 5)):
        mailbox.put(message)
    first, *scores, last = mailbox.take(0)
    assert (first, len(scores), last) == (status, MAX_SCORES, clips[0])
    assert mailbox.take(0) == clips[1:]


def test_a_burst_of_samples_pushes_out_no_events_clip():
    mailbox, clip, sample = Mailbox(), ClipMade("x", b""), SampleMade(None, b"")
    for message in sample, clip, *[sample] * MAX_CLIPS:
        mailbox.put(message)
    assert (mailbox.take(0), mailbox.take(0)) == ([clip], [sample])


def test_a_loopback_address_that_ray_takes_for_a_public_one_is_refused():
    with pytest.raises(SettingsError, match=r"--host.*127\.0\.1\.1|127\.0\.1\.1.*--host"):
        _own_address("127.0.1.1", 0)


def test_every_file_of_a_lesson_is_given_its_new_place():
    def lesson(folder):
        taught, normal, real = (Piece(path=folder / name, name=name) for name in "abc")
        confirmed = [Confirmed(piece=real, box=(0, 0, 1, 1))]
        trial = Trial(incumbent=folder / "old", normal=[normal], confirmed=confirmed)
        return Lesson(footage=[taught], preset=None, weights=folder / "yolo.pt", device="cpu", trial=trial)

    assert with_paths(lesson(Path("here")), lambda path: Path("there", path.name)) == lesson(Path("there"))


def test_an_actor_sees_only_its_own_of_the_nodes_gpus(seat):
    assert Premises(seat, RELEASE).device == "auto"
    assert os.environ["CUDA_VISIBLE_DEVICES"] == "3"


def test_the_folder_of_an_actor_that_is_gone_is_cleared_and_no_other(seat):
    seat = Seat("id", "node", 0, 2, gpu=None)
    living, abandoned = Premises(seat, RELEASE), Premises(seat, RELEASE).folder
    assert abandoned.exists()
    Premises(seat, RELEASE)
    assert living.folder.exists()
    assert not abandoned.exists()


def test_a_node_with_another_release_is_refused(seat):
    with pytest.raises(SettingsError, match=r"and the service 0\.0\.1; install the same on both"):
        Premises(seat, "0.0.1")
