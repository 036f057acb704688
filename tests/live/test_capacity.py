import threading
import time

import pytest

import oddwatch
from oddwatch.errors import ModelError
from oddwatch.live.capacity import frames_per_s
from oddwatch.scoring.scorer import Scorer
from oddwatch.video.imitation import imitate_camera
from oddwatch.video.plaza import Plaza
from support.servers import wait_until

FRAMES = 5


@pytest.fixture(params=["h264", "h265"])
def video(tmp_path, request):
    plaza = Plaza()
    images = (plaza.draw(index / plaza.fps) for index in range(FRAMES))
    imitate_camera(tmp_path / "a.mp4", images, plaza.size, plaza.fps, request.param)
    return tmp_path / "a.mp4"


def test_the_rate_counts_what_the_workers_score_and_the_video_goes_round(video, plaza_bundle, monkeypatch):
    prepare, indices, threads = Scorer.prepare, [], set(threading.enumerate())

    def counted(scorer, frame):
        indices.append(frame.index)
        return prepare(scorer, frame)

    def until_it_has_gone_round(seconds):
        enough = len(indices) + 2 * FRAMES
        while len(indices) < enough:
            threading.Event().wait(0.01)

    monkeypatch.setattr(Scorer, "prepare", counted)
    began_s = time.monotonic()
    rate_hz = frames_per_s(oddwatch.load(plaza_bundle), video, 1, 0.2, until_it_has_gone_round)

    assert rate_hz >= FRAMES / (time.monotonic() - began_s)
    assert indices == list(range(len(indices)))
    wait_until(lambda: set(threading.enumerate()) <= threads, "the trial's threads to end")


def test_scoring_that_fails_is_an_error_and_no_figure(video, plaza_bundle, monkeypatch):
    monkeypatch.setattr(Scorer, "finish", lambda *_: 1 / 0)
    with pytest.raises(ModelError, match="can't be measured"):
        frames_per_s(oddwatch.load(plaza_bundle), video, 2, 0.1)
