import json
import subprocess
import sys

from support.cli import oddwatch
from support.servers import RtspServer
from support.videos import cards


def test_every_awkward_file_gives_its_known_answer(test_data, subtests):
    cases = json.loads((test_data / "video-cases/cases.json").read_text())
    assert cases
    for case in cases:
        with subtests.test(case["file"]):
            expected = case["expect"]
            status, output, notes = oddwatch("probe", test_data / "video-cases" / case["file"], "--json")
            if "refused" in expected:
                assert expected["refused"] in status
                assert (output, status.count("\n")) == ("", 0)
                continue
            report = json.loads(output)
            for measure in ("frames", "duration_s"):
                assert abs(report[measure] - expected[measure]) <= expected.get("tolerance", {}).get(
                    measure, 0
                )
            assert (status, [report["width"], report["height"]]) == (0, expected["size"])
            assert ("unreadable" in notes) == expected.get("warning", False)
            assert ("25 frames/s" in notes) == ("no rate" in case["what"])


def test_a_folder_is_reported_clip_by_clip_and_in_all(tmp_path):
    cards(tmp_path / "a.mp4", 10)
    cards(tmp_path / "b.mp4", 15, 48, 32)

    assert oddwatch("probe", tmp_path).output.splitlines() == [
        "a: frames 10, duration_s 0.4, width 96, height 64",
        "b: frames 15, duration_s 0.6, width 48, height 32",
        "in all: frames 25, duration_s 1.0",
    ]


def test_a_camera_is_sampled_for_three_seconds(tmp_path):
    video = cards(tmp_path / "a.mp4")
    with RtspServer(tmp_path) as server, server.publish(video, speed=10, wait_for_viewer=True) as camera:
        _, output, _ = oddwatch("probe", f"{camera.url}?password=secret", "--json")

    assert json.loads(output).items() >= {"frames": 75, "duration_s": 3.0, "width": 96, "height": 64}.items()
    assert "secret" not in output


def test_probing_imports_no_torch(tmp_path):
    program = "from oddwatch.cli.app import main; main()"
    command = [sys.executable, "-X", "importtime", "-c", program, "probe", cards(tmp_path / "a.mp4", 1)]

    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()

    imported = {line.rpartition("|")[2].strip() for line in lines}
    assert "av" in imported
    assert "torch" not in imported
