"""A camera left to itself, on the whole service and a fast clock."""

import shutil
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from oddwatch.jobs.lessons.papers import CANDIDATE, OUTCOME, Outcome
from oddwatch.live.learning.timetable import REST_S
from oddwatch.live.learning.trainer import MAX_CRASHES
from oddwatch.scoring.pictures import ArrayPicture
from oddwatch.video.plaza import DUSK, VIEW, Oddity, Plaza
from oddwatch.video.plaza.light import lit
from oddwatch.video.sources import open_source
from oddwatch.video.writing import VideoWriter
from support import servers
from support.days import CAMERA, Stage, pictures_of
from support.servers import wait_until
from support.service import serving, stock

rtsp_server = servers.rtsp_server

PATH = f"/cameras/{CAMERA}"
LEARNING = {"first_s": 35, "sample_s": 120}
FPS = 10
DAY = pictures_of(Plaza(seed=3))


def learning(client):
    client.service.learner.step()
    return client.read(PATH)["learning"]


def using(client, model):
    return client.camera_when(CAMERA, lambda camera: camera["model_in_use"] == model)


def kept(folder, kind):
    return list((folder / "data/learning" / kind).iterdir())


def play_until(stage, pictures, condition, most_s):
    for _ in range(most_s):
        if condition():
            return
        stage.play(pictures, 1)
    raise AssertionError(f"gave up at {learning(stage.client)}, with {stage.client.read('/jobs')}")


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    """A cold start, a restart, a day, a dark evening that falls at once, and the next day."""
    folder, stage, seen = tmp_path_factory.mktemp("story"), Stage(speed=60, fps=FPS), SimpleNamespace()
    with stage.serving(folder, **LEARNING) as client:
        stage.play(DAY, 24)
        seen.cold = client.camera_when(CAMERA, lambda camera: camera["learning"]["stage"] == "gathering")
        seen.before_restart = learning(client)
    with stage.serving(folder, **LEARNING) as client:
        seen.after_restart = learning(client)
        play_until(stage, DAY, lambda: client.read(f"{PATH}/versions"), 60)
        seen.first = using(client, f"{CAMERA}@1")
        stage.play(DAY, 5)

        seen.runner = Oddity("runner", stage.time_s + 2)
        night = pictures_of(Plaza(seed=3, light=DUSK, oddities=(seen.runner,)))
        seen.nightfall_s = stage.time_s
        play_until(stage, night, lambda: len(client.read(f"{PATH}/versions")) == 2, 150)
        seen.night_events = [e for e in client.events(kind="anomaly") if e["start_s"] >= seen.nightfall_s]
        using(client, f"{CAMERA}@2")
        stage.play(night, 3)
        seen.second_night = learning(client)
        stage.play(DAY, 22)
        seen.second_day, seen.notices = learning(client), client.events(kind="scene")
        seen.jobs, seen.models = client.read("/jobs"), client.read("/models")
    seen.folder, seen.now = folder, stage.now
    return seen


@pytest.fixture
def learned(story, tmp_path):
    """A stage on a copy of the data that the story left."""
    shutil.copytree(story.folder / "data", tmp_path / "data")
    stage = Stage(fps=FPS)
    stage.now = story.now
    return stage


def test_a_new_camera_scores_with_no_model_and_says_what_it_waits_for(story):
    assert (story.cold["model_in_use"], story.cold["frames_scored"] > 0) == (None, True)
    assert 0 < story.before_restart["progress"] < 1
    assert story.before_restart["waiting_for"].endswith(" s more of normal footage")


def test_a_restart_loses_none_of_the_sample(story):
    assert story.after_restart["sample_s"] == story.before_restart["sample_s"] == 20
    assert story.after_restart["progress"] == story.before_restart["progress"]


def test_it_trains_by_itself_and_leaves_the_users_store_alone(story):
    assert [(job["cause"], job["state"]) for job in story.jobs][-1] == ("first", "done")
    assert story.models == []
    assert list((story.folder / "models").iterdir()) == []


def test_night_gives_one_notice_and_no_flood_while_a_runner_is_still_caught(story):
    assert [notice["reason"] for notice in story.notices] == ["changed"]
    during = [e for e in story.night_events if story.runner.start_s <= e["start_s"] <= story.runner.end_s]
    assert "speed" in [event["reason"] for event in during]
    assert len(story.night_events) - len(during) <= 2


def test_night_is_learned_and_day_stays_learned(story):
    assert (story.jobs[0]["cause"], story.jobs[0]["state"]) == ("scene", "done")
    for standing in story.second_night, story.second_day:
        assert (standing["stage"], standing["scene_changed"]) == ("learned", False)


def test_the_sample_is_bounded_and_its_owners_alone(story):
    assert 0 < story.second_day["sample_s"] <= LEARNING["sample_s"]
    clips = kept(story.folder, "samples")
    assert sum(clip.stat().st_size for clip in clips) == story.second_day["sample_bytes"]
    assert {path.stat().st_mode & 0o077 for path in [*clips, story.folder / "data/learning"]} == {0}


def test_versions_are_rolled_back_and_pinned_across_restarts(learned, tmp_path):
    with learned.serving(tmp_path, **LEARNING) as client:
        using(client, f"{CAMERA}@2")
        versions = client.post(f"{PATH}/rollback").json()
        assert [(each["version"], each["in_use"]) for each in versions] == [(2, False), (1, True)]
        using(client, f"{CAMERA}@1")
        assert client.post(f"{PATH}/rollback").status_code == 409
        assert client.put(f"{PATH}/pin", json={"version": 9}).status_code == 409
        assert client.put(f"{PATH}/pin", json={"version": 1}).json()[1]["pinned"]
    with learned.serving(tmp_path, **LEARNING) as client:
        using(client, f"{CAMERA}@1")
        assert learning(client)["stage"] == "pinned"
        assert not client.delete(f"{PATH}/pin").json()[1]["pinned"]
        assert learning(client)["stage"] != "pinned"


def test_the_users_bundle_wins_over_a_learned_one(learned, tmp_path):
    with learned.serving(tmp_path, **LEARNING) as client:
        stock(tmp_path, plaza=kept(tmp_path, "versions")[0])
        using(client, CAMERA)
        assert learning(client)["stage"] == "off"
        assert not any(version["in_use"] for version in client.read(f"{PATH}/versions"))
        assert "from the store" in client.post(f"/jobs?camera={CAMERA}").json()["detail"]


def test_a_damaged_version_is_learned_anew(learned, tmp_path):
    for path in kept(tmp_path, "versions"):
        path.write_bytes(b"PK")
    with learned.serving(tmp_path, **LEARNING) as client:
        learned.play(DAY, 1, jobs=False)
        assert client.camera_when(CAMERA, "watching")["model_in_use"] is None
        assert learning(client)["stage"] != "learned"


@pytest.mark.parametrize("usual_s", [2, 0], ids=["while watched", "while the service was stopped"])
def test_a_turned_camera_is_not_relearned_until_its_view_is_accepted(learned, tmp_path, usual_s):
    plaza = Plaza(seed=3)

    def turned(time_s):
        return ArrayPicture(np.roll(plaza.draw(time_s), 150, axis=1))

    learned.speed = 60
    with learned.serving(tmp_path, **LEARNING) as client:
        learned.play(DAY, usual_s, jobs=False)
        before = kept(tmp_path, "samples")
        learned.play(turned, 30, jobs=False)
        client.camera_when(CAMERA, "tampered")
        assert "accepted" in learning(client)["waiting_for"]
        assert kept(tmp_path, "samples") == before
        assert len(client.events(kind="scene")) == 1, "only the story's own"

        client.post(f"{PATH}/accept-view").raise_for_status()
        using(client, None)
        assert kept(tmp_path, "samples") == []
        learned.play(turned, 25, jobs=False)
        client.camera_when(CAMERA, "watching")
        assert learning(client)["stage"] == "gathering"
        assert 20 <= learning(client)["sample_s"] <= 25  # A pause in the pictures ends the next clip early.


def floodlit(image, _):
    return cv2.convertScaleAbs(image, alpha=1.7)


def rearranged(image, _):
    """Crates, all over the lawn."""
    for left in range(10, 330, 80):
        cv2.rectangle(image, (left, 175), (left + 70, 265), (25, 35, 50), -1)
    return image


def dimming(image, time_s):
    return lit(image, max(DUSK, 1 - time_s / 20))


def in_infrared(image, _):
    """With the very same grey picture."""
    return cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)


@pytest.mark.parametrize("change", [floodlit, rearranged, dimming, in_infrared])
def test_a_changed_scene_gives_one_notice_and_relearning_and_a_runner_is_still_caught(
    learned, tmp_path, change
):
    runner = Oddity("runner", 3)
    plaza = Plaza(seed=3, oddities=(runner,))

    def pictures(time_s):
        image = plaza.draw(time_s)
        return ArrayPicture(change(image, time_s) if time_s >= runner.start_s + 0.5 else image)

    with learned.serving(tmp_path, **LEARNING) as client:
        client.post(f"{PATH}/rollback").raise_for_status()  # To the version that knows only the day.
        using(client, f"{CAMERA}@1")
        known = len(client.events())
        learned.now += REST_S
        play_until(learned, pictures, lambda: learning(client)["stage"] == "gathering", 60)
        assert learning(client)["waiting_for"].endswith("footage of the changed scene")
        client.event_when(kind="scene", state="started")
        events = client.events()[known:]
    assert [event["kind"] for event in events if event["kind"] != "anomaly"] == ["scene"]
    alerts = [event for event in events if event["kind"] == "anomaly"]
    assert any(e["reason"] == "speed" and runner.start_s <= e["start_s"] <= runner.end_s for e in alerts)
    assert len(alerts) <= 3


def test_training_that_keeps_failing_gives_one_notice_which_ends_with_a_success(learned, tmp_path):
    with learned.serving(tmp_path, **LEARNING) as client:
        path = f"/jobs/{client.post(f'/jobs?camera={CAMERA}').json()['id']}"
        for crashes in range(MAX_CRASHES):
            assert client.events(kind="training") == []
            learned.now += 600
            client.training()[1].process.kill()
            wait_until(lambda: client.read(path)["attempts"] > crashes, "the crash")  # noqa: B023
        notice = client.event_when(kind="training", state="started")
        assert (notice["camera"], notice["reason"]) == (CAMERA, "failing")
        assert "signal 9" in notice["detail"]

        client.post(f"/jobs?camera={CAMERA}").raise_for_status()
        job, pupil = client.training()
        folder = client.service.learner.jobs.folder(job)
        shutil.copy(kept(tmp_path, "versions")[0], folder / CANDIDATE)
        (folder / OUTCOME).write_text(Outcome(detail="", summary={}, passed=True).model_dump_json())
        pupil.process.kill()
        assert client.event_when(kind="training", state="ended")["id"] == notice["id"]
        assert len(client.events(kind="training")) == 1


def test_a_job_starts_from_a_cameras_sample_and_goes_with_the_camera(learned, tmp_path):
    with learned.serving(tmp_path, **LEARNING) as client:
        started = client.post(f"/jobs?camera={CAMERA}")
        assert (started.status_code, started.json()["cause"]) == (202, "asked")
        assert client.post(f"/jobs?camera={CAMERA}").status_code == 409
        _, pupil = client.training()
        assert (learning(client)["stage"], learning(client)["job"]) == ("training", started.json()["id"])

        client.delete(PATH).raise_for_status()
        assert client.read(f"/jobs/{started.json()['id']}")["state"] == "cancelled"
        assert pupil.process.wait(60) < 0
        assert [kept(tmp_path, kind) for kind in ("samples", "versions", "jobs")] == [[], [], []]


def test_a_rejected_model_changes_nothing_and_the_camera_says_why(learned, tmp_path):
    with learned.serving(tmp_path, **LEARNING) as client:
        client.post(f"/jobs?camera={CAMERA}").raise_for_status()
        job, pupil = client.training()
        outcome = Outcome(detail="it misses event 7", summary={"preset": "lite"})
        (client.service.learner.jobs.folder(job) / OUTCOME).write_text(outcome.model_dump_json())
        pupil.process.kill()
        wait_until(
            lambda: learning(client)["detail"] == f"job {job.id}, rejected: it misses event 7", "its end"
        )
        assert [each["in_use"] for each in client.read(f"{PATH}/versions")] == [True, False]


def test_a_real_cameras_packets_make_a_clip_of_the_sample(rtsp_server, tmp_path):
    with VideoWriter(tmp_path / "plaza.mp4", VIEW, 5) as writer:
        for frame in Plaza(seed=3, fps=5).clip(8).frames():
            writer.write(frame.picture.bgr(VIEW))
    publisher = rtsp_server.publish(tmp_path / "plaza.mp4", loop=True, speed=5, wait_for_viewer=True)
    with serving(tmp_path, learning={"preset": "lite"}) as client:
        client.add_camera(CAMERA, publisher.url)
        sample_s = wait_until(lambda: learning(client)["sample_s"], "a clip", 300)
    publisher.stop()
    (clip,) = open_source(min(kept(tmp_path, "samples"), key=lambda path: path.stat().st_mtime))
    assert [frame.time_s for frame in clip.frames()][-1] == pytest.approx(sample_s, abs=1.5)


def test_blanking_a_zone_or_not_learning_deletes_the_sample(learned, tmp_path):
    zone = [[0, 0], [0.25, 0], [0.25, 1], [0, 1]]
    with learned.serving(tmp_path, **LEARNING) as client:
        client.patch(PATH, json={"ignored_zones": [zone], "blank_zones": True}).raise_for_status()
        assert learning(client)["sample_s"] == 0
        assert "0 s of normal footage" in client.post(f"/jobs?camera={CAMERA}").json()["detail"]
        play_until(learned, DAY, lambda: kept(tmp_path, "samples"), 30)
        (clip,) = open_source(*kept(tmp_path, "samples"))
        grey = (picture := next(clip.frames()).picture).grey(picture.size)
        assert grey[:, :110].max() < 20 < grey[:, 130:].mean()

        client.patch(PATH, json={"learn": False}).raise_for_status()
        assert (learning(client)["stage"], kept(tmp_path, "samples")) == ("off", [])


def test_the_sample_is_forgotten_within_the_retention_time(learned, tmp_path):
    learned.now += 8 * 86_400
    with learned.serving(tmp_path, **LEARNING) as client:
        assert kept(tmp_path, "samples") == []
        using(client, f"{CAMERA}@2")
