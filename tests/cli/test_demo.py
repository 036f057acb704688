import re

from oddwatch.video.plaza import DEMO
from support import wheel

installed = wheel.installed


def test_the_demo_learns_the_plaza_catches_its_runner_and_leaves_nothing_behind(installed, tmp_path):
    scratch = tmp_path / "tmp"
    scratch.mkdir()
    command = [installed.oddwatch, "demo", "--seconds", "6", "--port", "0"]
    run = installed.run(*command, cwd=tmp_path, TMPDIR=str(scratch), ODDWATCH_LIVE__MAX_LAG_S="60")
    assert "Authorization: Bearer" in run.stderr
    start_s, reason = re.match(r" *([\d.]+) s to .* (\w+):", run.stdout).groups()
    assert DEMO.oddities[0].start_s <= float(start_s) <= DEMO.oddities[0].end_s
    assert reason == "speed"
    assert list(tmp_path.iterdir()) == [scratch]
    assert not list(scratch.glob("oddwatch*"))
    assert installed.outside_hosts() == []
