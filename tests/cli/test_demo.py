import os
import re
import subprocess

from oddwatch.video.plaza import DEMO
from support.service import ODDWATCH


def test_the_demo_learns_the_plaza_catches_its_runner_and_leaves_nothing_behind(tmp_path):
    scratch = tmp_path / "tmp"
    scratch.mkdir()
    environment = os.environ | {"TMPDIR": str(scratch), "ODDWATCH_LIVE__MAX_LAG_S": "60"}
    command = [*ODDWATCH, "demo", "--seconds", "8", "--port", "0"]
    run = subprocess.run(command, capture_output=True, text=True, env=environment, cwd=tmp_path)
    assert run.returncode == 0, run.stderr
    assert "Authorization: Bearer" in run.stderr
    (event,) = run.stdout.splitlines()
    runner = DEMO.oddities[0]
    assert runner.start_s <= float(re.match(r" *([\d.]+) s", event)[1]) <= runner.end_s
    assert "speed" in event
    assert list(tmp_path.iterdir()) == [scratch]
    assert not list(scratch.glob("oddwatch*"))
