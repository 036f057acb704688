"""What becomes of a camera's usual view, and of the verdicts given in it."""

import numpy as np
import pytest

from oddwatch.scoring.pictures import ArrayPicture
from oddwatch.video.plaza import VIEW, Oddity, Plaza
from support.days import CAMERA, Stage, pictures_of
from support.reports import anomaly
from support.servers import wait_until
from support.service import stock

PATH = f"/cameras/{CAMERA}"


def turned(plaza):
    return lambda time_s: ArrayPicture(np.roll(plaza.draw(time_s), 60, axis=1))


@pytest.fixture
def stage(tmp_path, plaza_bundle):
    """Its user has called running normal, all over the picture."""
    stock(tmp_path, plaza=plaza_bundle)
    stage = Stage(fps=10)
    with stage.serving(tmp_path, enabled=False) as client:
        stage.play(pictures_of(Plaza()), 1)
        report = anomaly(camera=CAMERA, extent=(0, 0, *VIEW), size=VIEW, peak_score=0.999)
        stage.judged = f"/events/{client.service.events.record(report).id}"
        client.put(f"{stage.judged}/verdict", json={"verdict": "normal"}).raise_for_status()
        yield stage


def runner_alerts(stage, seen_as):
    def alerts():
        return len(stage.client.events(reason="speed"))

    before = alerts()
    stage.play(seen_as(Plaza(oddities=(Oddity("runner", stage.time_s + 1),))), 6)
    return alerts() > before


def see_verdicts_lapse(stage):
    wait_until(lambda: not stage.client.service.events.verdicts(CAMERA), "the verdicts to lapse")
    assert any(runner_alerts(stage, turned) for _ in range(20))
    assert stage.client.read(stage.judged)["verdict"] == "normal"


def test_verdicts_lapse_once_another_view_is_accepted(stage):
    stage.client.post(f"{PATH}/accept-view").raise_for_status()
    assert not runner_alerts(stage, pictures_of), "accepting the usual view changes nothing"
    stage.play(turned(Plaza()), 6)
    stage.client.camera_when(CAMERA, "tampered")
    assert stage.client.service.events.verdicts(CAMERA)
    stage.client.post(f"{PATH}/accept-view").raise_for_status()
    stage.play(turned(Plaza()), 1)
    see_verdicts_lapse(stage)


def test_verdicts_follow_a_camera_to_another_url_only_if_that_shows_the_same_view(stage):
    stage.move_to("rtsp://127.0.0.1/its-other-stream")
    assert not runner_alerts(stage, pictures_of)
    stage.move_to("rtsp://127.0.0.1/another-camera")
    stage.play(turned(Plaza()), 6)
    see_verdicts_lapse(stage)
    assert stage.client.events(kind="tamper") == []
