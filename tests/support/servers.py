"""Real servers on loopback, and cameras that publish to them.

Bring the fixture into a test module, and ask for it in a test:

    from support import servers

    rtsp_server = servers.rtsp_server

    def test_camera(rtsp_server, test_data):
        with rtsp_server.publish(test_data / "video-cases/clean.mp4") as camera:
            read_stream(camera.url)
"""

import asyncio
import base64
import fcntl
import hashlib
import itertools
import json
import os
import shutil
import socket
import subprocess
import threading
import time
import urllib.request
from contextlib import ExitStack, suppress
from fractions import Fraction
from pathlib import Path

import av
import platformdirs
import pytest
from av.bitstream import BitStreamFilterContext

PACKAGES = {"mediamtx": "mediamtx>=1.17,<2", "mosquitto": "mosquitto>=2,<3", "openssl": "openssl"}
RTP_TIME_BASE = Fraction(1, 90_000)


def program(name):
    """The path of one of `PACKAGES`: from the PATH, else installed once from conda-forge."""
    cache = platformdirs.user_cache_path("oddwatch-tests", ensure_exists=True)
    prefix = cache / name
    if found := shutil.which(name):
        return found
    with (cache / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (prefix / "installed").exists():
            asyncio.run(_install(PACKAGES[name], prefix))
            (prefix / "installed").touch()
    return shutil.which(name, path=f"{prefix / 'bin'}{os.pathsep}{prefix / 'sbin'}")


async def _install(package, prefix):
    import rattler

    records = await rattler.solve(
        ["conda-forge"], [package], virtual_packages=rattler.VirtualPackage.detect()
    )
    await rattler.install(records, prefix, show_progress=False)


def free_ports(count):
    with ExitStack() as stack:
        return [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)
        ]


def wait_until(condition, what, timeout_s=60):
    """Poll until the condition gives something true, and return that."""
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return result


class RtspServer:
    """MediaMTX, serving RTSP and RTMP. Anyone may publish; with a user and password, only they may watch."""

    def __init__(self, folder, *, user=None, password=None):
        self.port, self.rtmp_port, self._api_port = free_ports(3)
        self._folder = Path(folder)
        self._process = None
        self._names = (f"camera{number}" for number in itertools.count(1))
        viewer = {"user": "any"}
        if user:
            # Hashed, since MediaMTX allows few characters in a plain password.
            digest = base64.b64encode(hashlib.sha256(password.encode()).digest()).decode()
            viewer = {"user": user, "pass": f"sha256:{digest}"}
        settings = {
            "rtspAddress": f"127.0.0.1:{self.port}",
            "rtspTransports": ["tcp"],
            "rtmpAddress": f"127.0.0.1:{self.rtmp_port}",
            "api": True,
            "apiAddress": f"127.0.0.1:{self._api_port}",
            "hls": False,
            "webrtc": False,
            "srt": False,
            "readTimeout": "1h",  # A stalled camera stays connected.
            "writeQueueSize": 16384,  # A viewer on a loaded machine loses nothing.
            "authInternalUsers": [
                {"user": "any", "permissions": [{"action": "publish"}, {"action": "api"}]},
                viewer | {"permissions": [{"action": "read"}]},
            ],
            "paths": {"all_others": {}},
        }
        (self._folder / "mediamtx.yml").write_text(json.dumps(settings))

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *exception):
        self.stop()

    def start(self):
        """Also after `stop`, on the same ports. Its publishers then come back by themselves."""
        log = self._folder / "mediamtx.log"
        with log.open("a") as output:
            command = [program("mediamtx"), "mediamtx.yml"]
            self._process = subprocess.Popen(command, cwd=self._folder, stdout=output, stderr=output)
        wait_until(lambda: self._process.poll() is not None or self._ask("paths/list"), "MediaMTX to start")
        assert self._process.poll() is None, log.read_text()

    def stop(self):
        self._process.kill()
        self._process.wait()

    def url(self, name):
        return f"rtsp://127.0.0.1:{self.port}/{name}"

    def publish(self, video, name=None, **options):
        """A started `Publisher` of a video file. Use it in a `with`, or `stop` it."""
        publisher = Publisher(self, name or next(self._names), video, **options)
        publisher.start()
        return publisher

    def viewers(self, name):
        """How many RTSP clients are playing this path."""
        sessions = self._ask("rtspsessions/list").get("items", [])
        return sum(session["path"] == name and session["state"] == "read" for session in sessions)

    def _ask(self, route):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with (
            suppress(OSError),
            direct.open(f"http://127.0.0.1:{self._api_port}/v3/{route}", timeout=10) as reply,
        ):
            return json.load(reply)
        return {}


class Publisher:
    """A camera: sends a file's H.264 or H.265 packets as they are, at `speed` times real time.

    Without `loop` it hangs up after the last frame, and sets `finished`. With `wait_for_viewer` it holds
    the first frame until someone watches, so that they get every one. `tamper` is given each packet's
    number and the packet, and returns what to send: that packet, another, or None.
    """

    def __init__(self, server, name, video, *, speed=1.0, loop=True, wait_for_viewer=False, tamper=None):
        self.name, self.url = name, server.url(name)
        self.finished = threading.Event()
        self._server, self._video, self._speed, self._loop = server, video, speed, loop
        self._wait_for_viewer, self._tamper = wait_for_viewer, tamper
        self._stopping, self._connected = threading.Event(), threading.Event()
        self._stalled = False

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.stop()

    def start(self):
        """Connect, also after `stop`, and play from the beginning."""
        for event in (self._stopping, self._connected, self.finished):
            event.clear()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()
        assert self._connected.wait(60), f"could not publish {self._video}"

    def stop(self):
        self._stopping.set()
        self._thread.join()

    def stall(self):
        """Stay connected and send nothing."""
        self._stalled = True

    def resume(self):
        self._stalled = False

    def switch(self, video):
        """Go on with another file of the same codec, such as a `resized_copy`, on the same connection."""
        self._video = video

    def _run(self):
        while not self._stopping.is_set() and not self.finished.is_set():
            try:
                self._send()
            except (OSError, EOFError):  # The server is down.
                self._stopping.wait(0.2)

    def _send(self):
        with av.open(self.url, "w", format="rtsp", container_options={"rtsp_transport": "tcp"}) as output:
            with av.open(str(self._video)) as source:
                stream = output.add_stream_from_template(source.streams.video[0])
                _to_start_codes(source.streams.video[0], stream)
            output.start_encoding()
            self._connected.set()
            if self._wait_for_viewer:
                wait_until(
                    lambda: self._stopping.is_set() or self._server.viewers(self.name), "a viewer", 600
                )
                self._stopping.wait(0.2)  # MediaMTX lists a viewer just before it starts to serve them.
            due_s = time.monotonic()
            for number, packet in enumerate(self._packets()):
                while self._stalled and not self._stopping.wait(0.02):
                    due_s = time.monotonic()
                if self._stopping.wait(max(0, due_s - time.monotonic())):
                    return
                due_s += packet.duration * RTP_TIME_BASE / self._speed
                if sent := self._tamper(number, packet) if self._tamper else packet:
                    sent.stream = stream
                    output.mux(sent)
            self._stopping.wait(1)  # Hanging up would discard what the server still holds for its viewers.
        self.finished.set()

    def _packets(self):
        """Pass after pass, on one unbroken clock."""
        last_dts = end = 0
        while True:
            video, shift = self._video, None
            with av.open(str(video)) as source:
                stream = source.streams.video[0]
                reframer = _to_start_codes(stream)
                scale = Fraction(stream.time_base.num, stream.time_base.den) / RTP_TIME_BASE
                for packet in (
                    part for whole in source.demux(stream) if whole.size for part in reframer.filter(whole)
                ):
                    if video != self._video:
                        break
                    pts, dts, duration = (
                        round(ticks * scale) for ticks in (packet.pts, packet.dts, packet.duration)
                    )
                    if shift is None:
                        shift = max(end - pts, last_dts + 1 - dts)
                    packet.pts, packet.dts, packet.duration = pts + shift, dts + shift, duration
                    packet.time_base = RTP_TIME_BASE
                    last_dts, end = packet.dts, max(end, packet.pts + duration)
                    yield packet
            if not self._loop and video == self._video:
                return


def _to_start_codes(stream, output_stream=None):
    """As cameras send it, with the codec's parameters before every key frame."""
    return BitStreamFilterContext(f"{stream.codec_context.name}_mp4toannexb", stream, output_stream)


def resized_copy(video, path, size):
    """The same video at another size, for `Publisher.switch`."""
    from oddwatch.video.sources import open_source
    from oddwatch.video.writing import VideoWriter

    frames = list(open_source(video)[0].frames())
    with VideoWriter(path, size, 1 / frames[1].time_s) as writer:
        for frame in frames:
            writer.write(frame.picture.bgr(frame.picture.size), frame.time_s)
    return path


@pytest.fixture(scope="module")
def rtsp_server(tmp_path_factory):
    with RtspServer(tmp_path_factory.mktemp("mediamtx")) as server:
        yield server
