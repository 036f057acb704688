import base64
import itertools
import ssl
import subprocess
import traceback
from contextlib import suppress
from itertools import islice
from urllib.parse import quote

import av
import cv2
import numpy as np
import pytest

from oddwatch.errors import SourceError
from oddwatch.video.sources import open_source
from oddwatch.video.streams import read_stream
from oddwatch.video.writing import write_clip
from support import servers
from support.servers import RtspServer, free_ports, program, resized_copy, wait_until
from support.videos import card, cards, difference, encode, frames_of, socket_camera, until_error

PASSWORD = "s3c@r#e%t/:x"
HTTP_OK = b"HTTP/1.0 200 OK\r\n"


rtsp_server = servers.rtsp_server


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return cards(tmp_path_factory.mktemp("video") / "a.mp4", 50, g="25", sc_threshold="0")


def once(server, video, **options):
    with server.publish(video, speed=10, loop=False, wait_for_viewer=True, **options) as camera:
        return until_error(read_stream(camera.url))[0]


def failure(url, **options):
    """The message, after checking that nothing which a log could print holds the password."""
    _, error = until_error(read_stream(url, **options))
    assert error.__context__ is None
    assert "s3c" not in "".join(traceback.format_exception_only(error))
    assert "\n" not in str(error)
    return str(error)


def multipart(count):
    pictures = (cv2.imencode(".jpg", card(index))[1].tobytes() for index in range(count))
    part = b"--next\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%s\r\n"
    body = b"".join(part % (len(picture), picture) for picture in pictures)
    return HTTP_OK + b"Content-Type: multipart/x-mixed-replace; boundary=next\r\n\r\n" + body


@pytest.mark.parametrize("codec", ["libx264", "libx265"])
def test_a_camera_gives_the_same_pictures_and_times_as_its_file(rtsp_server, tmp_path, codec):
    video = cards(tmp_path / "a.mp4", codec=codec)

    def described(frames):
        return [
            (f.index, f.time_s, f.after_gap, f.picture.grey(size).tobytes(), f.picture.bgr(size).tobytes())
            for f in frames
            for size in [f.picture.size]
        ]

    assert described(once(rtsp_server, video)) == described(frames_of(video))


def test_a_looping_camera_keeps_even_time_through_a_change_of_size(rtsp_server, video, tmp_path):
    larger = resized_copy(video, tmp_path / "large.mp4", (192, 128))
    with rtsp_server.publish(video, speed=10, wait_for_viewer=True) as camera:
        (clip,) = open_source(camera.url)
        frames = clip.frames()
        before = list(islice(frames, 120))
        camera.switch(larger)
        first = next(frame for frame in frames if frame.picture.size == (192, 128))
        second = next(frames)

    assert clip.live
    assert [frame.time_s for frame in before] == pytest.approx(np.arange(120) / 25)
    assert not any(frame.after_gap for frame in before)
    assert (first.after_gap, second.after_gap) == (True, False)
    assert difference(second.picture, cv2.resize(card(1), (192, 128))) < 6


@pytest.mark.parametrize("loss", ["whole picture", "half a picture"])
def test_frames_smeared_by_loss_are_marked_until_the_next_key_frame(rtsp_server, tmp_path, loss):
    noise = np.random.default_rng(0).integers(0, 256, (64, 200, 3), np.uint8)
    video = encode(tmp_path / "a.mp4", [noise[:, i : i + 96] for i in range(40)], g="20", bf="0")

    def tamper(number, packet):
        if number != 10:
            return packet
        half = av.Packet(bytes(packet)[: packet.size // 2])
        half.pts, half.dts, half.time_base = packet.pts, packet.dts, packet.time_base
        return half if loss == "half a picture" else None

    frames = once(rtsp_server, video, tamper=tamper)

    marked = {round(frame.time_s * 25) for frame in frames if frame.after_gap}
    assert marked - {10} == set(range(11, 21))


def test_h265_pictures_that_build_on_a_lost_one_leave_a_marked_gap(rtsp_server, tmp_path):
    settings = {"x265-params": "keyint=20:bframes=0:scenecut=0"}
    video = cards(tmp_path / "a.mp4", 40, codec="libx265", **settings)

    frames = once(rtsp_server, video, tamper=lambda number, packet: None if number == 10 else packet)

    assert [round(frame.time_s * 25) for frame in frames] == [*range(10), *range(20, 40)]
    assert [frame.index for frame in frames if frame.after_gap] == [10]


def test_awkward_passwords_work_and_a_wrong_one_is_named_but_not_shown(tmp_path, video, capfd):
    for password in ("s3c@r#e%t/x", "s3c%41"):  # MediaMTX itself takes no colon.
        server = RtspServer(tmp_path, user="admin", password=password)
        with server, server.publish(video, "gate", speed=10):
            for typed in (password, quote(password, safe="")):
                url = f"rtsp://admin:{typed}@127.0.0.1:{server.port}/gate"
                assert next(read_stream(url)).picture.size == (96, 64)
            if "@" in password:
                assert "refused the password" in failure(url.replace("admin:", "admin:wrong"))
    assert "s3c" not in "".join(capfd.readouterr())


def test_a_password_with_a_colon_reaches_the_camera_whole():
    requests = []
    challenge = b'HTTP/1.0 401 Unauthorized\r\nWWW-Authenticate: Basic realm="camera"\r\n\r\n'
    with socket_camera(challenge, hang_up=True, requests=requests) as address:
        failure(f"http://admin:{PASSWORD}@{address}/")

    assert base64.b64encode(f"admin:{PASSWORD}".encode()) in requests[-1]


@pytest.mark.parametrize(
    ("scheme", "reply"),
    [("rtsp", b"RTSP/1.0 404 No\r\nCSeq: 1\r\n\r\n"), ("http", b"HTTP/1.0 404 No\r\n\r\n")],
)
def test_a_self_signed_certificate_is_refused_unless_accepted(tmp_path, monkeypatch, scheme, reply):
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout key.pem -out camera.pem"
    subprocess.run([program("openssl"), *request.split()], cwd=tmp_path, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "camera.pem", tmp_path / "key.pem")

    with socket_camera(reply, tls=tls) as address:
        address = address.replace("127.0.0.1", "localhost")
        assert "certificate" in failure(f"{scheme}s://{address}/")
        assert "no such path" in failure(f"{scheme}x://{address}/")
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "camera.pem"))
        assert "no such path" in failure(f"{scheme}s://{address}/")


def test_a_wrong_path_port_or_host_is_named(rtsp_server):
    sign_in = f"admin:{PASSWORD}@"

    assert "no such path" in failure(f"rtsp://{sign_in}127.0.0.1:{rtsp_server.port}/nothing")
    assert "connection refused" in failure(f"rtsp://{sign_in}127.0.0.1:{free_ports(1)[0]}/")
    # A name with an empty label fails without any name server being asked.
    assert "unknown host" in failure(f"rtsp://{sign_in}no..host/")


@pytest.mark.parametrize("scheme", ["rtsp", "rtsps", "http", "https", "rtmp"])
def test_a_camera_that_never_answers_times_out(scheme):
    with socket_camera() as address:
        assert "no answer" in failure(f"{scheme}://{address}/live/a?pwd={PASSWORD}", timeout_s=0.3)


def test_a_camera_that_falls_silent_times_out_at_open_or_midway(rtsp_server, video):
    with rtsp_server.publish(video, speed=10) as camera:
        frames = read_stream(camera.url, timeout_s=2)
        next(frames)
        camera.stall()

        assert "stopped sending" in str(until_error(frames)[1])
        assert "stopped sending" in failure(camera.url, timeout_s=1)


def test_a_camera_can_be_read_again_after_its_server_restarts(tmp_path, video):
    with RtspServer(tmp_path) as server, server.publish(video, speed=10) as camera:
        frames = read_stream(camera.url)
        next(frames)
        server.stop()
        assert "the stream" in str(until_error(frames)[1])
        server.start()

        def first_frame():
            with suppress(SourceError):
                return next(read_stream(camera.url))

        assert wait_until(first_frame, "the camera to return").time_s == 0


def test_arrival_times_decide_for_mjpeg():
    now_s, times_s = [0.0], []
    with socket_camera(multipart(20), hang_up=True) as address:
        for frame in islice(read_stream(f"http://{address}/", clock=lambda: now_s[0]), 20):
            times_s.append(frame.time_s)
            now_s[0] += 0.2

    assert times_s == pytest.approx(np.arange(20) * 0.2)


def test_an_mjpeg_camera_that_falls_silent_times_out():
    with socket_camera(multipart(20)) as address:
        frames, error = until_error(read_stream(f"http://{address}/", timeout_s=1))

    assert len(frames) == 20
    assert "stopped sending" in str(error)


def test_packets_that_never_decode_are_given_up_on(rtsp_server, video):
    numbers = []

    def one_key_frame(number, packet):
        numbers.append(number)
        return None if number and packet.is_keyframe else packet

    with rtsp_server.publish(video, speed=10, tamper=one_key_frame) as camera:
        wait_until(lambda: len(numbers) > 100, "the key frame to pass")
        assert "can't be decoded" in failure(camera.url, clock=itertools.count().__next__)


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (b"HTTP/1.0 401 Unauthorized\r\n\r\n", "refused the password"),
        (b"HTTP/1.0 403 Forbidden\r\n\r\n", "does not let this user watch"),
        (b"HTTP/1.0 404 Not Found\r\n\r\n", "no such path"),
        (b"HTTP/1.0 503 Busy\r\n\r\n", "too many viewers"),
        (HTTP_OK + b"Content-Length: 20\r\n\r\n<html>Sign in</html>", "not video"),
        (HTTP_OK + b"\r\n" + cv2.imencode(".jpg", card())[1].tobytes(), "one picture"),
        (b"", "closed the connection"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_http_failure_is_named(reply, cause):
    with socket_camera(reply, hang_up=True) as address:
        assert cause in failure(f"http://admin:{PASSWORD}@{address}/video?pwd=s3c")


@pytest.mark.parametrize(
    "reply",
    [
        "HTTP/1.0 302 Found\r\nLocation: file://{}\r\n\r\n",
        "HTTP/1.0 200 OK\r\n\r\nffconcat version 1.0\nfile file:{}\n",
        "HTTP/1.0 200 OK\r\n\r\n#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:1,\nfile://{}\n#EXT-X-ENDLIST\n",
    ],
)
def test_a_camera_cannot_lead_to_a_local_file(tmp_path, reply):
    private = cards(tmp_path / "private.ts")
    with socket_camera(reply.format(private).encode(), hang_up=True) as address:
        assert until_error(read_stream(f"http://{address}/a.m3u8"))[0] == []


def test_a_local_path_is_a_webcam_only_when_allowed(video):
    assert "not a camera URL" in failure(str(video))
    assert "not a camera URL" in failure(f"file://{video}", allow_local=True)
    assert "as a webcam" in failure(str(video), allow_local=True)


@pytest.mark.parametrize("protocol", ["rtsp", "rtmp"])
def test_kept_packets_make_a_clip_of_the_very_same_pictures(rtsp_server, video, tmp_path, protocol):
    packets = []
    with rtsp_server.publish(video, speed=10) as camera:
        port = rtsp_server.port if protocol == "rtsp" else rtsp_server.rtmp_port
        frames = read_stream(f"{protocol}://127.0.0.1:{port}/{camera.name}", on_packet=packets.append)
        seen = {frame.picture.grey(frame.picture.size).tobytes() for frame in islice(frames, 100)}
        frames.close()

    last_key = max(index for index, packet in enumerate(packets) if packet.is_keyframe)
    write_clip(tmp_path / "clip.mp4", packets[:last_key])
    saved = frames_of(tmp_path / "clip.mp4")

    assert len(saved) >= 75
    assert all(frame.picture.grey(frame.picture.size).tobytes() in seen for frame in saved)
    assert np.diff([frame.time_s for frame in saved]) == pytest.approx(0.04, abs=0.0011)
