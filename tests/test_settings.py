from datetime import UTC, datetime

import pytest

from oddwatch.errors import SettingsError
from oddwatch.settings import CameraSettings, Settings


@pytest.fixture
def configured(tmp_path):
    def read(text, encoding="utf-8", **flags):
        path = tmp_path / "oddwatch.yml"
        path.write_bytes(text.encode(encoding))
        return Settings(config=path, **flags)

    return read


def test_a_flag_wins_over_a_variable_and_that_over_the_file(configured, monkeypatch):
    monkeypatch.setenv("ODDWATCH_PORT", "2")
    monkeypatch.setenv("ODDWATCH_RETENTION__DAYS", "2")
    settings = configured("port: 1\nretention: {days: 1, gigabytes: 1}", port=3, host=None)
    assert (settings.port, settings.retention.days, settings.retention.gigabytes) == (3, 2, 1)
    assert settings.host == "127.0.0.1"


def test_a_camera_flag_replaces_the_url_and_keeps_the_rest(configured):
    text = "cameras:\n  gate: {url: 'rtsp://old', sensitivity: 0.5}\n  yard: rtsp://yard"
    cameras = configured(text, cameras={"gate": {"url": "rtsp://new"}}).cameras
    assert (cameras["gate"].url, cameras["gate"].sensitivity) == ("rtsp://new", 0.5)
    assert cameras["yard"].url == "rtsp://yard"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("prot: 1", 'unknown key "prot"; the nearest valid one is "port"'),
        ("cameras: {gate: {url: x, sensitivty: 1}}", 'cameras.gate: unknown key "sensitivty".*"sensitivity"'),
        ("cameras: {gate: {url: x, time_zone: Europe/Berln}}", "Europe/Berlin"),
        ("cameras:\n  gate: x\n  gate: y", 'line 3: "gate" is given twice'),
        ("cameras: {../up: x}", "letters, digits"),
        ("cameras: {gate: {url: x, model: ../up}}", "no folder"),
        ("token: same\nread_token: same", "would not be read-only"),
        ("- port", "keys and values"),
    ],
)
def test_a_mistake_in_the_file_is_named(configured, text, message):
    with pytest.raises(SettingsError, match=message):
        configured(text)


@pytest.mark.parametrize(
    "text",
    [
        "cameras:\n  gate: [rtsp://me:hunter2@cam",
        "cameras:\n  gate: {url:rtsp://me:hunter2@cam}",
        "cameras:\n  - rtsp://me:hunter2@cam",
        "cameras:\n  rtsp://me:hunter2@cam: gate",
        "token: *hunter2",
        "token: hunter2é",
    ],
)
def test_an_error_quotes_no_secret(configured, text):
    with pytest.raises(SettingsError) as refusal:
        configured(text)
    assert "hunter2" not in str(refusal.value)
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_values_mean_what_was_typed(configured, encoding):
    text = "token: 0123\r\nlive:\r\ncameras:\r\n  no: {url: x, schedule: [{start: 22:00, end: 6:30}]}\r\n"
    settings = configured(text, encoding)
    (period,) = settings.cameras["no"].schedule
    assert (settings.token.get_secret_value(), period.start, period.end) == ("0123", "22:00", "06:30")


@pytest.mark.parametrize(
    ("utc", "alerts"),
    [
        ("2025-01-04 02:59", False),  # Friday 21:59 in New York
        ("2025-01-04 03:00", True),
        ("2025-01-04 10:59", True),  # Saturday 05:59
        ("2025-01-04 11:00", False),
        ("2025-01-03 10:00", False),  # Friday 05:00 belongs to Thursday night
        ("2025-07-05 02:00", True),  # Friday 22:00 in summer time
    ],
)
def test_a_schedule_runs_past_midnight_in_the_cameras_time_zone(utc, alerts):
    friday_night = {"days": ["fri"], "start": "22:00", "end": "06:00"}
    camera = CameraSettings(url="x", schedule=[friday_night], time_zone="America/New_York")
    assert camera.alerts_at(datetime.fromisoformat(utc).replace(tzinfo=UTC).timestamp()) is alerts
