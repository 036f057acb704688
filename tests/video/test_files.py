import os

import av
import cv2
import numpy as np
import pytest

from oddwatch.errors import LimitError, SourceError
from oddwatch.types import Size
from oddwatch.video.sources import Limits, open_source
from support.videos import card, cards, difference, frames_of


@pytest.mark.parametrize(
    "name", ["门 é.mp4", "100%d.mp4", "12:30:00.mp4", "pipe:0.MP4", "~a.mp4", os.fsdecode(b"caf\xe9.mp4")]
)
def test_any_file_name_is_read(tmp_path, monkeypatch, name):
    cards(tmp_path / "a.mp4", 3).rename(tmp_path / name)
    monkeypatch.chdir(tmp_path)

    assert len(frames_of(name)) == 3


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("a.avi", "libx264"),
        ("a.avi", "mpeg4"),
        ("a.flv", "libx264"),
        ("a.mpg", "mpeg2video"),
        ("a.ts", "libx264"),
        ("a.h264", "libx264"),
        ("a.webm", "libvpx"),
        ("a.wmv", "wmv2"),
    ],
)
def test_common_formats_give_every_frame_on_time_and_no_note(tmp_path, name, codec):
    (clip,) = open_source(cards(tmp_path / name, codec=codec))

    for _ in range(2):
        frames = list(clip.frames())
        assert [frame.time_s for frame in frames] == pytest.approx(np.arange(30) / 25)
        assert not any(frame.after_gap for frame in frames)
    assert clip.notes == []


def test_recordings_joined_end_to_end_play_on_through_new_clocks_sizes_and_formats(tmp_path):
    first = cards(tmp_path / "1.ts", 10, times_s=100 + np.arange(10) / 25)
    second = cards(tmp_path / "2.ts", 10, 192, 128, pix_fmt="yuv444p10le")
    (tmp_path / "both.ts").write_bytes(first.read_bytes() + second.read_bytes())

    frames = frames_of(tmp_path / "both.ts")

    assert [frame.time_s for frame in frames] == pytest.approx(np.arange(20) / 25)
    assert frames[10].after_gap
    assert difference(frames[15].picture, card(5, 192, 128)) < 4


@pytest.mark.parametrize(
    ("rates", "step_s", "words"),
    [
        ({}, 0.04, "25 frames/s; set another"),
        ({"fallback_fps": 10}, 0.1, "10 frames/s, the model's training rate"),
        ({"fps": 5, "fallback_fps": 10}, 0.2, "5 frames/s, as asked"),
    ],
)
def test_a_file_with_no_rate_takes_one_and_says_which(tmp_path, rates, step_s, words):
    (tmp_path / "a.mjpg").write_bytes(b"".join(cv2.imencode(".jpg", card(i))[1].tobytes() for i in range(5)))

    (clip,) = open_source(tmp_path / "a.mjpg", **rates)

    assert [frame.time_s for frame in clip.frames()] == pytest.approx(np.arange(5) * step_s)
    assert words in clip.notes[0]


def test_a_file_keeps_its_own_rate_and_says_so(tmp_path):
    (clip,) = open_source(cards(tmp_path / "a.mp4", 2), fps=5)

    assert list(clip.frames())[1].time_s == 0.04
    assert "--fps is not used" in clip.notes[0]


@pytest.mark.parametrize("with_video", [True, False])
def test_cover_art_is_not_the_video(tmp_path, with_video):
    with av.open(cards(tmp_path / "a.mp4")) as source, av.open(tmp_path / "b.mp4", "w") as output:
        cover = output.add_mux_stream("mjpeg", width=400, height=300)
        cover.disposition = av.stream.Disposition.attached_pic
        sound = output.add_stream("aac", rate=8000)
        packets = [packet for packet in source.demux() if packet.size] if with_video else []
        video = output.add_stream_from_template(source.streams.video[0]) if with_video else None
        art = av.Packet(cv2.imencode(".jpg", card(0, 400, 300))[1].tobytes())
        art.stream, art.pts, art.dts = cover, 0, 0
        for packet in packets:
            packet.stream = video
        silence = av.AudioFrame.from_ndarray(np.zeros((2, 2048), np.float32), "fltp", "stereo")
        silence.sample_rate = 8000
        output.mux([art, *packets, *sound.encode(silence), *sound.encode(None)])

    if with_video:
        assert [frame.picture.size for frame in frames_of(tmp_path / "b.mp4")] == [(96, 64)] * 30
    else:
        with pytest.raises(SourceError, match="no video stream"):
            open_source(tmp_path / "b.mp4")


@pytest.mark.parametrize("name", ["upload", "list.m3u8", "list.mp4"])
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("ffconcat version 1.0\nfile a.ts\n", "playlist"),
        ("\ufeff#EXTM3U\r\na.ts\r\n", "playlist"),
        ("#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:1,\na.ts\n#EXT-X-ENDLIST\n", "playlist"),
        ("[playlist]\nFile1=a.ts\n", "playlist"),
        ('<?xml version="1.0"?><MPD profiles="urn:mpeg:dash:profile:isoff-live:2011"/>', "playlist"),
        ("v=0\r\nc=IN IP4 127.0.0.1\r\nm=video 0 RTP/AVP 96\r\n", "playlist"),
        ("\n <HTML><title>Sign in</title></HTML>", "web page"),
        ("PK\x03\x04", "archive"),
        ("Dear all,\n" * 200, "not a video format"),
    ],
)
def test_what_is_not_video_is_refused_under_its_display_name(tmp_path, name, content, cause):
    cards(tmp_path / "a.ts", 2)
    (tmp_path / name).write_bytes(content.encode())

    with pytest.raises(SourceError, match=f"^holiday.mp4: {cause}"):
        open_source(tmp_path / name, display_name="holiday.mp4")


@pytest.mark.parametrize("name", ["a.mkv", "a.avi", "a.flv"])
def test_a_cut_file_gives_what_it_has_and_says_so(tmp_path, name):
    path = cards(tmp_path / name, 100, g="10")
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])

    (clip,) = open_source(path)

    assert 40 < len(list(clip.frames())) < 90
    assert "unreadable" in clip.notes[0]


def test_damage_is_skipped_and_marked_until_the_next_key_frame(tmp_path):
    path = cards(tmp_path / "a.mp4", 30, g="10", bf="0", sc_threshold="0")
    with av.open(path) as container:
        start = list(container.demux())[13].pos
    with path.open("r+b") as file:
        file.seek(start)
        file.write(b"\xff" * 8)

    (clip,) = open_source(path)
    frames = list(clip.frames())

    assert len(frames) == 29
    assert [round(frame.time_s * 25) for frame in frames if frame.after_gap] == list(range(14, 21))
    assert "unreadable" in clip.notes[0]


@pytest.mark.parametrize("name", ["a.mp4", "a.ts", "a.h264"])
@pytest.mark.parametrize(
    ("limits", "words"),
    [
        (Limits(pixels=96 * 64 - 1), "96×64"),
        (Limits(pixels=100), "96×64"),
        (Limits(duration_s=1), "1 s"),
        (Limits(frames=29), "29 frames"),
    ],
)
def test_a_file_past_a_limit_is_refused_before_any_frame(tmp_path, name, limits, words):
    with pytest.raises(LimitError, match=words):
        open_source(cards(tmp_path / name), limits=limits)


def test_a_file_just_within_its_limits_is_read_despite_a_clock_jump(tmp_path):
    path = cards(tmp_path / "a.ts", times_s=np.arange(30) / 25 + np.arange(30) // 15 * 3600, bf="0")

    assert len(frames_of(path, limits=Limits(pixels=96 * 64, duration_s=1.2, frames=30))) == 30


@pytest.mark.parametrize("side", [112, 1600])
def test_pictures_that_grow_past_the_limit_midway_are_refused(tmp_path, side):
    small, large = cards(tmp_path / "1.h264", 200), cards(tmp_path / "2.h264", 2, side, side)
    (tmp_path / "both.h264").write_bytes(small.read_bytes() + large.read_bytes())

    with pytest.raises(LimitError, match=f"{side}×{side}"):
        frames_of(tmp_path / "both.h264", limits=Limits(pixels=10_000))


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts", "a.avi", "a.h264"])
def test_random_damage_gives_frames_or_a_one_line_refusal(tmp_path, name):
    whole = np.fromfile(cards(tmp_path / name, 10), np.uint8)
    random = np.random.default_rng(0)
    for _ in range(40):
        damaged = whole.copy()
        damaged[random.integers(len(whole), size=12)] = random.integers(256, size=12)
        damaged.tofile(tmp_path / name)
        try:
            frames = frames_of(tmp_path / name, limits=Limits(pixels=10**6, duration_s=600))
        except SourceError as error:
            refusal = str(error)
            assert "\n" not in refusal
        else:
            assert (np.diff([frame.time_s for frame in frames]) > 0).all()
            assert all(frame.picture.grey(Size(48, 32)).shape == (32, 48) for frame in frames)


def test_a_missing_file_is_named_without_what_may_be_a_password():
    with pytest.raises(SourceError, match=r"^nowhere\.mp4: no such file"):
        open_source("nowhere.mp4")
    with pytest.raises(SourceError, match=r"^\*\*\*: no such file"):
        open_source("admin:secret@gate/live")
