import numpy as np

from oddwatch.scoring.pictures import ArrayPicture
from oddwatch.scoring.scorer import Scorer
from oddwatch.video.plaza import Oddity, Plaza
from support.days import CAMERA, Stage, pictures_of
from support.service import PATIENT, serving, stock


def test_a_nudged_camera_alerts_with_no_model_until_its_view_is_back(tmp_path, plaza_bundle):
    runner = Oddity("runner", 32)
    plaza, stage = Plaza(seed=2, oddities=(runner,)), Stage()
    stock(tmp_path, plaza=plaza_bundle)
    with stage.serving(tmp_path, enabled=False) as client:
        stage.play(pictures_of(plaza), 2)
        stage.play(lambda time_s: ArrayPicture(np.roll(plaza.draw(time_s), 60, axis=1)), 37)
        assert client.camera_when(CAMERA, "tampered")["model_in_use"] is None
        (event,) = client.events(kind="anomaly")
        assert (event["model"], event["start_s"] >= runner.start_s) == (None, True)
        stage.play(pictures_of(plaza), 7)
        assert client.camera_when(CAMERA, "watching")["model_in_use"] == CAMERA
        assert len(client.events(kind="anomaly")) == 1


def test_a_camera_that_cannot_be_scored_gives_one_notice_for_each_spell(tmp_path, plaza_bundle, monkeypatch):
    cameras = {"gate": {"url": "demo:plaza", "model": "later"}}
    with serving(tmp_path, cameras=cameras, live=PATIENT | {"offline_after_s": 1}) as client:
        assert "no model named 'later'" in client.event_when(kind="failed", state="started")["detail"]
        stock(tmp_path, later=plaza_bundle)
        client.event_when(kind="failed", state="ended")
        monkeypatch.setattr(Scorer, "finish", lambda *_: 1 / 0)
        assert "scoring fails" in client.event_when(kind="failed", state="started")["detail"]
        assert len(client.events(kind="failed")) == 2
