"""A real Ray cluster on loopback. Each node has a folder to itself, for its home, cache and temporary files."""

import os
import secrets
import shutil
import signal
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil

from support.servers import free_ports, wait_until
from support.service import ODDWATCH


class Node:
    def __init__(self, name, folder, token, *flags):
        self.name, self.folder = name, folder
        folder.mkdir()
        places = dict.fromkeys(("HOME", "TMPDIR", "XDG_CACHE_HOME"), str(folder))
        with (folder / "node.log").open("w") as log:
            self.process = psutil.Popen(
                [*ODDWATCH, "node", "--name", name, *flags],
                env=os.environ | places | {"RAY_AUTH_TOKEN": token},
                cwd=folder,
                stdout=log,
                stderr=subprocess.STDOUT,
            )
        self._signalled = set()

    def wait_until_up(self):
        def is_up():
            said = (self.folder / "node.log").read_text()
            assert self.process.poll() is None, said
            return f'node "{self.name}"' in said

        wait_until(is_up, f"node {self.name} to start", 300)
        return self

    def processes(self):
        return [self.process, *self.process.children(recursive=True)] if self.process.poll() is None else []

    def freeze(self):
        """As when its power or cable goes: no connection is closed."""
        self._signal(signal.SIGSTOP)

    def kill(self):
        self._signal(signal.SIGKILL)
        self.process.wait()

    def _signal(self, number):
        self._signalled.update(self.processes())
        for process in self._signalled:
            with suppress(psutil.NoSuchProcess):
                process.send_signal(number)


class Cluster:
    """Its head offers no cores, so all work goes to the nodes that `join`."""

    def __init__(self):
        # Not the test's own folder: Ray's sockets lie in it, and their paths may have about 100 characters.
        self.folder = Path(tempfile.mkdtemp(prefix="", dir="/tmp"))
        (port,) = free_ports(1)
        self.address, self.token = f"127.0.0.1:{port}", secrets.token_hex(32)
        self.head = Node("head", self.folder / "head", self.token, "--port", str(port), "--cpus", "0")
        self.workers = {}

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        for node in *self.workers.values(), self.head:
            node.kill()
        shutil.rmtree(self.folder, ignore_errors=True)

    def join(self, cpus=2):
        """Returns at once."""
        name = f"n{len(self.workers) + 1}"
        flags = "--join", self.address, "--cpus", str(cpus)
        self.workers[name] = Node(name, self.folder / name, self.token, *flags)
        return self.workers[name]

    def living(self):
        return [node for node in self.workers.values() if node.process.poll() is None]
