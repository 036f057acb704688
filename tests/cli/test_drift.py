import json
from dataclasses import dataclass, field, replace

import numpy as np
import pytest
from typer.testing import CliRunner

from oddwatch.cli.app import app
from oddwatch.errors import ModelError, SettingsError, SourceError
from oddwatch.jobs.drift import check_drift
from oddwatch.scoring.pictures import ArrayPicture
from oddwatch.store import bundles
from oddwatch.video.plaza import Plaza
from oddwatch.video.sources import open_source
from oddwatch.video.writing import VideoWriter


def run(*arguments):
    return CliRunner().invoke(app, ["drift", *map(str, arguments)], catch_exceptions=False)


def filmed(path, duration_s, edit=lambda image: image):
    plaza = Plaza(seed=9, fps=5)
    with VideoWriter(path, plaza.size, plaza.fps) as writer:
        for frame in plaza.clip(duration_s).frames():
            writer.write(np.ascontiguousarray(edit(frame.picture.bgr(plaza.size))))
    return path


def turned(image):
    """By a tenth of the view. What comes into sight is the mirror of what lay beside it."""
    tenth = image.shape[1] // 10
    return np.hstack([image[:, tenth:], image[:, : -tenth - 1 : -1]])


def test_the_same_view_passes(plaza_bundle, tmp_path):
    result = run(filmed(tmp_path / "same.mp4", 8), "--model", plaza_bundle, "--check")
    assert result.exit_code == 0
    assert result.stdout.startswith("No drift")


def test_a_turned_camera_is_flagged_with_a_map(plaza_bundle, tmp_path):
    video = filmed(tmp_path / "turned.mp4", 8, turned)
    told, checked = (run(video, "--model", plaza_bundle, *flags) for flags in ([], ["--check"]))
    assert (told.exit_code, checked.exit_code) == (0, 3)
    assert told.stdout.startswith("Drifted")
    assert "##" in told.stdout


def test_json_says_how_much_and_where_in_the_sources_pixels(plaza_bundle, tmp_path):
    width, height = Plaza().size

    def boarded_up(image):
        image[:, : width // 3] = 200
        return image

    report = json.loads(
        run(filmed(tmp_path / "a.mp4", 8, boarded_up), "--model", plaza_bundle, "--json").stdout
    )

    assert report["verdict"] == "drifted"
    assert report["p_value"] < 0.05
    assert report["changed_share"] >= 0.3
    assert report["boxes"][0] == pytest.approx([0, 0, width / 3, height], abs=width / 11)


def test_a_camera_is_watched_for_the_time_given(plaza_bundle):
    counts = []
    report = check_drift(
        [Plaza(fps=5).clip()], plaza_bundle, camera_s=4, progress=lambda _, n, total: counts.append(n)
    )
    assert (counts[-1], report.drift.verdict) == (20, "same")


def test_what_cannot_be_compared_says_why(plaza_bundle, tmp_path):
    video = filmed(tmp_path / "short.mp4", 1)
    with pytest.raises(SourceError, match="short: too short to compare; give 2 s"):
        run(video, "--model", plaza_bundle)
    with pytest.raises(SettingsError, match="2 s or more"):
        run(video, "--model", plaza_bundle, "--seconds", "nan")
    bundles.write(replace(bundles.read(plaza_bundle), sample={}), tmp_path / "bare.oddwatch")
    with pytest.raises(ModelError, match="no usable sample"):
        run(video, "--model", tmp_path / "bare.oddwatch")


@dataclass
class Turned:
    clip: object
    name = "turned"
    live = False
    expected_frames = None
    notes: list = field(default_factory=list)

    def frames(self):
        for frame in self.clip.frames():
            yield replace(frame, picture=ArrayPicture(turned(frame.picture.grey(frame.picture.size))))


def test_real_footage_passes_until_the_camera_turns_or_the_scene_is_another(ped2_bundle, test_data):
    def verdicts(clips):
        return {check_drift([clip], ped2_bundle).drift.verdict for clip in clips}

    footage = test_data / "footage"
    left_out = open_source(footage / "ped2" / "test")[::4]
    others = [open_source(footage / name / "train")[0] for name in ("ped1", "umn-lawn", "umn-indoor")]
    assert verdicts(left_out) == {"same"}
    assert verdicts(map(Turned, left_out)) == verdicts(others) == {"drifted"}
