"""What users have stored keeps opening. See fixtures/README.md."""

import json
import shutil
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import yaml
from pydantic import SecretStr, TypeAdapter

import oddwatch
from oddwatch.jobs.drift import check_drift
from oddwatch.scoring.tamper import is_same_view
from oddwatch.settings import Settings
from oddwatch.store.bundles import FORMAT_VERSION
from oddwatch.store.cameras import CameraStore
from oddwatch.store.database import Database
from oddwatch.store.outbox import Outbox
from oddwatch.store.samples import SampleStore
from oddwatch.store.sensitivities import SensitivityLog
from oddwatch.video.plaza import Oddity, Plaza
from oddwatch.video.sources import open_source
from oddwatch.video.writing import VideoWriter
from support.service import serving

FIXTURES = Path(__file__).parent / "fixtures"
FORMAT_1 = FIXTURES / "format-1"


@pytest.fixture
def folder(tmp_path):
    """A copy, since opening a database upgrades it."""
    return shutil.copytree(FORMAT_1, tmp_path / "copy")


@pytest.fixture(params=range(1, FORMAT_VERSION + 1), ids="format-{}".format)
def bundle(request):
    return FIXTURES / f"format-{request.param}" / "plaza.oddwatch"


@pytest.fixture
def settings():
    return Settings(config=FORMAT_1 / "oddwatch.yml")


def known_part(new, old):
    """`new`, without the keys that were added after `old` was written."""
    if isinstance(old, dict):
        return {key: known_part(new[key], value) for key, value in old.items()}
    if isinstance(old, list):
        return [known_part(*pair) for pair in zip(new, old, strict=True)]
    return new


def assert_read_as_written(setting, written):
    """`written` is YAML whose values are all still text."""
    if isinstance(written, dict):
        for key, value in written.items():
            assert_read_as_written(dict(setting)[key], value)
    elif isinstance(written, list):
        for pair in zip(setting, written, strict=True):
            assert_read_as_written(*pair)
    else:
        value = getattr(setting, "url", setting)
        value = value.get_secret_value() if isinstance(value, SecretStr) else value
        assert value == TypeAdapter(type(value)).validate_python(written)


@pytest.mark.parametrize(("kind", "reason"), [("runner", "speed"), ("lawn", "place")])
def test_an_old_bundle_still_alerts_on_an_oddity_and_not_before_it(bundle, kind, reason):
    model, oddity = oddwatch.load(bundle, device="cpu"), Oddity(kind, start_s=4)
    first, *_ = model.score(Plaza(seed=2, oddities=(oddity,)).clip(duration_s=10)).events
    assert oddity.start_s <= first.start_s <= oddity.end_s
    assert first.reason == reason


@pytest.mark.parametrize(("change", "verdict"), [(np.copy, "same"), (np.fliplr, "drifted")])
def test_an_old_bundle_still_tells_its_view_from_another(bundle, change, verdict, tmp_path):
    plaza = Plaza(seed=2, fps=5)
    with VideoWriter(tmp_path / "view.mp4", plaza.size, plaza.fps) as writer:
        for frame in plaza.clip(duration_s=8).frames():
            writer.write(change(frame.picture.bgr(plaza.size)).copy())
    assert check_drift(tmp_path / "view.mp4", bundle).drift.verdict == verdict


def test_every_key_of_an_old_config_is_read_as_it_was_written(settings):
    written = yaml.load((FORMAT_1 / "oddwatch.yml").read_bytes(), yaml.BaseLoader)
    assert_read_as_written(settings, written)


def test_a_service_on_an_old_data_folder_says_what_it_said_then_and_goes_on_watching(folder, settings):
    replies = json.loads((folder / "replies.json").read_text())
    kept = {"learning": settings.learning, "retention": settings.retention}
    paused = {name: camera.model_copy(update={"paused": True}) for name, camera in settings.cameras.items()}
    with serving(folder, cameras=paused, **kept) as client:
        for path, reply in replies.items():
            assert known_part(client.get(path).raise_for_status().json(), reply) == reply, path
        for link, suffix in ("snapshot.jpg", "jpg"), ("clip.mp4", "mp4"):
            (stored,) = (folder / "data" / "media").glob(f"*.{suffix}")
            assert client.get(f"/events/1/{link}").content == stored.read_bytes()
        with client.socket("/ws/events?after=0") as socket:
            assert [json.loads(socket.recv(60))["seq"] for _ in range(15)] == list(range(1, 16))

    with serving(folder, cameras=settings.cameras, **kept) as client:
        event = client.event_when(lambda event: event["id"] > 3, kind="anomaly")
        assert (event["model"], event["reason"]) == ("plaza@1", "speed")
        assert event["seq"] > 15


def test_what_no_route_shows_of_an_old_data_folder_is_kept_too(folder):
    with closing(Database(folder / "data" / "oddwatch.db")) as database:
        cameras, samples = CameraStore(database), SampleStore(database, folder / "data/learning/samples")
        assert cameras.all()["yard"].url == "rtsp://admin:secret@yard.invalid/stream1"
        held = cameras.held_view("yard", cameras.all()["yard"].url)
        assert is_same_view(held, held)
        assert Outbox(database).place("webhooks.office") == (2, None)
        assert SensitivityLog(database).changes("yard")[-1][1] == -0.2
        (clip,) = samples.of("plaza")
        assert [alert.reason for alert in clip.alerts] == ["speed"]
        assert len(list(open_source(samples.path(clip))[0].frames())) == 15
