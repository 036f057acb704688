import csv
import json
import shutil
import subprocess
import sys

from support.cli import oddwatch


def test_every_awkward_file_alerts_on_the_run_and_not_before(cases_bundle, test_data, subtests):
    for case in json.loads((test_data / "video-cases/cases.json").read_text()):
        with subtests.test(case["file"]):
            expected, path = case["expect"], test_data / "video-cases" / case["file"]
            status, output, notes = oddwatch("score", path, "--model", cases_bundle, "--format", "jsonl")
            if "refused" in expected:
                assert expected["refused"] in status
                continue
            results = [json.loads(line) for line in output.splitlines()]
            assert abs(len(results) - expected["frames"]) <= expected.get("tolerance", {}).get("frames", 0)
            assert ("unreadable" in notes) == expected.get("warning", False)
            assert ("training rate" in notes) == ("no rate" in case["what"])
            if expected["same_scene"]:
                assert 2.0 <= next(result["time_s"] for result in results if result["alert"]) <= 3.0


def test_train_then_score_as_a_table_and_as_csv(test_data, tmp_path):
    cases, clips = test_data / "video-cases", tmp_path / "clips"
    trained = oddwatch("train", cases / "normal.mp4", "--preset", "lite", "--out", tmp_path / "yard")
    assert (trained.status, "Training the autoencoders" in trained.notes) == (0, True)
    clips.mkdir()
    for name in ("=1+1", "b"):
        shutil.copy(cases / "clean.mp4", clips / f"{name}.mp4")

    command = ("score", clips, "--model", tmp_path / "yard.oddwatch")
    table = oddwatch(*command).output
    assert (table.count("times the usual speed"), table.splitlines()[-1][:20]) == (2, "frames 200, events 2")
    rows = list(csv.DictReader(oddwatch(*command, "--format", "csv").output.splitlines()))
    assert (rows[0]["clip"], rows[100]["clip"], rows[65]["alert"], rows[65]["reason"]) == (
        "'=1+1",
        "b",
        "1",
        "speed",
    )
    assert [row["score"] for row in rows[:100]] == [row["score"] for row in rows[100:]]


def test_the_source_is_never_overwritten(cases_bundle, test_data, tmp_path):
    clip = shutil.copy(test_data / "video-cases/clean.mp4", tmp_path)
    assert "overwritten" in oddwatch("score", clip, "--model", cases_bundle, "--annotate", clip).status


def test_scoring_with_a_bundle_that_was_used_before_imports_no_torch(ped2_bundle, test_data):
    program = "import oddwatch, sys; oddwatch.load(sys.argv[1], device='cpu').score(sys.argv[2]); print(*sys.modules)"
    command = [sys.executable, "-c", program, ped2_bundle, test_data / "footage/ped2/test/09.mp4"]
    modules = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()

    assert "openvino" in modules
    assert "torch" not in modules


def test_a_stray_url_is_refused_without_its_password():
    ran = oddwatch("score", "clip.mp4", "rtsp://user:secret@127.0.0.1/gate")
    assert (ran.status, "secret" in ran.notes, "more arguments" in ran.notes) == (2, False, True)
