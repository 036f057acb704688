import json
import os
import socket
import subprocess
from contextlib import ExitStack, contextmanager

import pytest

from oddwatch.api import server
from support.cli import oddwatch
from support.reports import anomaly
from support.servers import free_ports
from support.service import ODDWATCH, READER, serving


@contextmanager
def watching(*arguments):
    environment = os.environ | {"ODDWATCH_TOKEN": READER, "no_proxy": "127.0.0.1"}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*ODDWATCH, "watch", *arguments], env=environment, **pipes) as process:
        try:
            assert process.stderr.readline().startswith("Following")
            yield process
        finally:
            process.kill()


def test_it_prints_new_events_of_the_cameras_asked_for(tmp_path):
    with serving(tmp_path) as client:
        client.service.events.record(anomaly(detail="from before"))
        with watching(f"{client.address}/#/events", "--camera", "gate") as watch:
            client.service.events.record(anomaly(camera="yard"))
            client.service.events.record(anomaly())
            words = " ".join(watch.stdout.readline().split()[2:])
    assert words == "#3 started 0.80 gate speed: 2.7 times the usual speed here"


def test_it_misses_and_repeats_nothing_across_a_restart(tmp_path, monkeypatch):
    (port,), listen = free_ports(1), server.listen
    monkeypatch.setattr(server, "listen", lambda host, _: listen(host, port))
    with ExitStack() as first, ExitStack() as stack:
        first.enter_context(serving(tmp_path)).service.events.record(anomaly())
        watch = stack.enter_context(watching(f"127.0.0.1:{port}", "--json", "--after", "0"))
        lines = [watch.stdout.readline()]
        first.close()
        with serving(tmp_path) as client:
            client.service.events.record(anomaly())
            lines += [watch.stdout.readline(), watch.stdout.readline()]
    changes = [(change["id"], change["change"]) for change in map(json.loads, lines)]
    assert changes == [(1, "started"), (1, "ended"), (2, "started")]


@pytest.mark.parametrize("flags", [[], ["--after", "0"]])
def test_it_says_why_it_cannot_follow(tmp_path, monkeypatch, flags):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("ODDWATCH_TOKEN", raising=False)
    with serving(tmp_path) as client, socket.socket() as held:
        monkeypatch.setenv("ODDWATCH_PORT", str(client.base_url.port))
        assert "there is no token in" in oddwatch("watch", client.address, "--data", tmp_path, *flags).status
        (tmp_path / "token").write_text("a stale one")
        assert "the token is wrong" in oddwatch("watch", client.address, "--data", tmp_path, *flags).status
        held.bind(("127.0.0.1", 0))
        nobody = f"127.0.0.1:{held.getsockname()[1]}"
        monkeypatch.setenv("ODDWATCH_PORT", str(held.getsockname()[1]))
        assert "no oddwatch service answers" in oddwatch("watch", nobody, "--data", tmp_path, *flags).status


def test_the_token_file_is_not_sent_to_another_address(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("ODDWATCH_TOKEN", raising=False)
    (tmp_path / "token").write_text("the admin's")
    with socket.create_server(("127.0.0.1", 0)) as other:
        ran = oddwatch("watch", f"127.0.0.1:{other.getsockname()[1]}", "--data", tmp_path)
        other.setblocking(False)
        with pytest.raises(BlockingIOError):
            other.accept()
    assert "set ODDWATCH_TOKEN to a token of" in ran.status
