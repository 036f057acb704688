import json
import re
import shutil
from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

from oddwatch.cli.app import app
from oddwatch.errors import LabelsError, SettingsError
from oddwatch.jobs.evaluation import Dataset, evaluate, read_dataset
from oddwatch.jobs.model import load
from oddwatch.scoring.presets import PRESETS, Schedule
from oddwatch.types import Size
from oddwatch.video.plaza import Oddity, Plaza
from oddwatch.video.writing import VideoWriter

PLAZA = Plaza(size=Size(320, 180), fps=10)
RUNNER = Oddity("runner", 2)
MARKUP = "a&b'<img src=x>"


def write(path, plaza, duration_s):
    path.parent.mkdir(exist_ok=True)
    with VideoWriter(path, plaza.size, plaza.fps) as writer:
        for frame in plaza.clip(duration_s).frames():
            writer.write(frame.picture.bgr(plaza.size))


def run(*arguments):
    return CliRunner().invoke(app, ["evaluate", *map(str, arguments)], catch_exceptions=False).stdout


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    """Two clips with a labelled runner, the first with masks, and a normal one."""
    folder = tmp_path_factory.mktemp("plaza")
    write(folder / "train/normal.mp4", PLAZA, 60)
    for seed, name in enumerate(("01", "02"), 1):
        write(folder / f"test/{name}.mp4", replace(PLAZA, seed=seed, oddities=(RUNNER,)), 10)
    write(folder / f"test/{MARKUP}.mp4", replace(PLAZA, seed=3), 4)
    masks = np.zeros((100, PLAZA.size.height, PLAZA.size.width), bool)
    for frame, mask in enumerate(masks):
        left, top, right, bottom = RUNNER.box(frame / PLAZA.fps, PLAZA.size) or (0, 0, 0, 0)
        mask[top:bottom, left:right] = True
    (folder / "masks").mkdir()
    np.savez_compressed(folder / "masks/01.npz", mask=masks)
    (folder / "labels.csv").write_text("clip,start_s,end_s\n1,2.3,8\n2,2.3,8\n")
    return folder


@pytest.fixture(scope="module")
def figures(scene):
    """One run trains, tunes and reports, since training is the slow part."""
    options = "--tune", "--out", scene / "tuned.oddwatch", "--report", scene / "report.html"
    return json.loads(run(scene, "--preset", "lite", "--json", *options))


def test_a_scene_is_trained_on_and_measured(figures):
    assert (figures["preset"], figures["frames"], figures["abnormal_frames"]) == ("lite", 240, 116)
    assert (figures["events"], figures["events_caught"], figures["clips_with_masks"]) == (2, 2, 1)
    assert min(figures["auroc"], figures["auroc_centred"], figures["tbdc"]) > 80
    assert figures["rbdc"] > 30
    assert figures["median_delay_s"] < 2


def test_tuning_is_measured_on_every_clip_once_and_still_catches_the_events(figures):
    tuned = figures["tuned"]
    assert (tuned["folds"], tuned["held_out"]["frames"], tuned["held_out"]["events"]) == (2, 240, 2)
    assert tuned["held_out"]["events_caught"] == 2


def test_the_tuned_bundle_is_saved_and_still_alerts(scene, figures):
    assert load(scene / "tuned.oddwatch").score(scene / "test/01.mp4").events


def test_the_report_loads_nothing_and_keeps_names_as_text(scene, figures):
    page = (scene / "report.html").read_text("utf-8")
    assert set(re.findall(r'(?:src|href)="(.{5})', page)) == {"data:"}
    assert MARKUP not in page
    assert "&lt;img src=x&gt;" in page
    for part in (
        "<h3>ROC",
        "<h3>Cues",
        "t-SNE",
        "reconstructions",
        "Tuned weights",
        f"{figures['auroc']:.1f}",
    ):
        assert part in page


def test_wrong_labels_show_as_a_miss_and_a_false_alert(scene, plaza_bundle, tmp_path):
    shutil.copytree(scene / "test", tmp_path / "test", ignore=shutil.ignore_patterns("02.*"))
    (tmp_path / "labels.csv").write_text(f"clip,first_frame,last_frame\n{MARKUP},10,30\n")
    printed = run(tmp_path, "--model", plaza_bundle, "--report", tmp_path / "report.html")
    assert re.search(r"Events caught +0 of 1", printed)
    assert re.search(r"False alerts +[1-9]", printed)
    assert "RBDC" not in printed
    page = (tmp_path / "report.html").read_text("utf-8")
    misses, false_alerts = page.split("Worst misses")[1].split("Worst false alerts")
    assert "never alerted" in misses
    assert "of clip 01" in false_alerts


def test_the_measured_scores_are_those_that_scoring_gives(scene, plaza_bundle):
    model = load(plaza_bundle)
    clip = evaluate(scene, model).clips[0]
    assert clip.scores.tolist() == [result.score for result in model.stream(scene / "test/01.mp4")]


def test_the_papers_protocol_gives_five_rows_and_owns_up_to_the_labels(scene, monkeypatch):
    brief = replace(PRESETS["lite"], cues=PRESETS["paper"].cues, cpu_schedule=Schedule(32, 1, 30))
    monkeypatch.setitem(PRESETS, "paper", brief)
    printed = json.loads(run(scene, "--preset", "paper", "--paper-protocol", "--json", "--device", "cpu"))
    rows = printed["ablation"]
    assert printed["uses_test_labels"]
    assert [len(row["weights"][scene.name]) for row in rows] == [1, 2, 2, 4, 4]
    assert rows[3]["auroc"] >= max(rows[1]["auroc"], rows[2]["auroc"]) >= rows[0]["auroc"]


def test_scoring_with_no_model_is_measured_and_reported_as_such(scene, tmp_path):
    printed = json.loads(run(scene, "--no-model", "--json", "--report", tmp_path / "report.html"))
    assert (printed["preset"], printed["frames"]) == (None, 240)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "no model" in page
    assert "autoencoders" not in page


def test_mc2st_as_published_owns_up_to_looking_ahead(scene):
    printed = run(scene, "--no-model", "--paper-protocol", "--classifiers", "disjoint")
    assert "looks ahead" in printed
    assert re.findall(r"(\w+) +\d+\.\d", printed) == ["none", "random", "screened"]


def test_one_model_is_not_measured_on_several_scenes(scene, plaza_bundle):
    with pytest.raises(LabelsError, match="--scene"):
        evaluate(Dataset("two", list(read_dataset(scene).scenes) * 2), load(plaza_bundle))


@pytest.mark.parametrize(
    ("options", "error", "cause"),
    [
        ("--model a --preset lite", SettingsError, "don't go together"),
        ("--classifiers random", SettingsError, "add --no-model"),
        ("--out a", SettingsError, "add --tune"),
        ("--paper-protocol --preset lite", SettingsError, "use --preset paper"),
        ("--report no/such/folder.html", SettingsError, "no folder"),
        ("--tune", LabelsError, "at least two"),
        ("--preset lite", LabelsError, "no training footage"),
    ],
)
def test_what_cannot_work_is_refused_before_any_training(tmp_path, options, error, cause):
    write(tmp_path / "test/01.mp4", PLAZA, 1)
    (tmp_path / "labels.csv").write_text("clip,first_frame,last_frame\n01,1,2\n")
    with pytest.raises(error, match=cause):
        run(tmp_path, *options.split())


def test_mc2st_as_published_says_that_it_looks_ahead(scene):
    flags = scene, "--no-model", "--paper-protocol", "--classifiers", "disjoint", "--json"
    report = json.loads(run(*flags))
    assert report["looks_ahead"]
    assert list(report["auroc_by_history"]) == ["none", "random", "screened"]
    assert len(set(report["auroc_by_history"].values())) > 1
