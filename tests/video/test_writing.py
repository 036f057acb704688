import av
import cv2
import numpy as np
import pytest

from oddwatch.errors import OddwatchError, SourceError
from oddwatch.scoring.pictures import ArrayPicture
from oddwatch.video.streams import read_stream
from oddwatch.video.writing import VideoWriter, encode_jpeg, write_clip
from support.videos import card, cards, difference, frames_of, socket_camera, until_error


def assert_browsers_play(path):
    with av.open(f"file:{path}") as container:
        context = container.streams.video[0].codec_context
        assert (context.name, context.pix_fmt) == ("h264", "yuv420p")
    assert path.read_bytes().index(b"moov") < path.read_bytes().index(b"mdat")


def packets_of(video):
    packets = []
    with socket_camera(b"HTTP/1.0 200 OK\r\n\r\n" + video.read_bytes(), hang_up=True) as address:
        until_error(read_stream(f"http://{address}/", on_packet=packets.append))
    return packets


def test_written_frames_read_back_with_their_times(tmp_path):
    path, times_s = tmp_path / "12:00 门.mp4", [0, 0.1, 0.5, 0.6]
    with VideoWriter(path, (96, 64), 10) as writer:
        for index, time_s in enumerate([None, None, 0.5, None]):
            writer.write(card(index), time_s)

    frames = frames_of(path)

    assert_browsers_play(path)
    assert [frame.time_s for frame in frames] == times_s
    assert max(difference(frame.picture, card(frame.index)) for frame in frames) < 4


def test_odd_and_changing_sizes_and_repeated_times_are_accepted(tmp_path):
    with VideoWriter(tmp_path / "a.mp4", (95, 63), 29.97) as writer:
        writer.write(card(0, 95, 63), 0)
        writer.write(card(0, 190, 126), 0)

    assert [difference(frame.picture, card()) < 6 for frame in frames_of(tmp_path / "a.mp4")] == [True, True]


def test_a_path_that_cannot_be_written_fails_at_once(tmp_path):
    with pytest.raises(OddwatchError, match="can't be written"):
        VideoWriter(tmp_path / "missing/a.mp4", (96, 64), 25)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.ts", {}),
        ("a.flv", {}),
        ("a.ts", {"codec": "libx265"}),
        ("a.ts", {"pix_fmt": "yuv444p10le"}),
        ("a.mkv", {"codec": "mjpeg", "pix_fmt": "yuvj420p"}),
    ],
)
def test_any_codec_makes_a_playable_clip_even_across_a_reconnect(tmp_path, name, options):
    packets = packets_of(cards(tmp_path / name, 20, **options))

    write_clip(tmp_path / "clip.mp4", packets + packets)
    frames = frames_of(tmp_path / "clip.mp4")

    assert_browsers_play(tmp_path / "clip.mp4")
    assert [frame.time_s for frame in frames] == pytest.approx(np.arange(40) / 25)
    assert max(difference(frame.picture, card(frame.index % 20)) for frame in frames) < 5


def test_h265_that_no_browser_will_see_is_copied_as_it_is(tmp_path):
    original = cards(tmp_path / "a.ts", 20, codec="libx265")

    write_clip(tmp_path / "clip.mp4", packets_of(original), for_browser=False)
    frames = frames_of(tmp_path / "clip.mp4")

    assert [frame.time_s for frame in frames] == pytest.approx(np.arange(20) / 25)
    for copied, sent in zip(frames, frames_of(original), strict=True):
        assert np.array_equal(copied.picture.grey(copied.picture.size), sent.picture.grey(sent.picture.size))


def test_a_clip_is_encoded_with_few_pictures_held_at_once(tmp_path):
    write_clip(tmp_path / "clip.mp4", packets_of(cards(tmp_path / "a.ts", 10)), edit=np.zeros_like)

    # x264 writes its settings into the stream.
    for setting in b" threads=1 ", b" bframes=0 ", b" rc_lookahead=3 ":
        assert setting in (tmp_path / "clip.mp4").read_bytes()


def test_a_clip_keeps_its_first_size_when_the_camera_changes(tmp_path):
    packets = packets_of(cards(tmp_path / "1.ts", 10)) + packets_of(cards(tmp_path / "2.ts", 10, 192, 128))

    write_clip(tmp_path / "clip.mp4", packets)

    assert [frame.picture.size for frame in frames_of(tmp_path / "clip.mp4")] == [(96, 64)] * 20


def test_a_clip_starts_at_a_key_frame_and_can_be_edited(tmp_path):
    packets = packets_of(cards(tmp_path / "a.ts", 20, g="10", sc_threshold="0"))

    write_clip(tmp_path / "clip.mp4", packets[3:], edit=np.zeros_like)

    assert [difference(f.picture, 0 * card()) < 1 for f in frames_of(tmp_path / "clip.mp4")] == [True] * 10
    with pytest.raises(SourceError, match="not sent a whole picture"):
        write_clip(tmp_path / "none.mp4", packets[3:8])


@pytest.mark.parametrize("picture", [card(), ArrayPicture(card())])
@pytest.mark.parametrize(("max_width", "size"), [(None, (96, 64)), (200, (96, 64)), (48, (48, 32))])
def test_a_snapshot_is_scaled_down_but_never_up(picture, max_width, size):
    image = cv2.imdecode(np.frombuffer(encode_jpeg(picture, max_width=max_width), np.uint8), cv2.IMREAD_COLOR)

    assert difference(ArrayPicture(image), cv2.resize(card(), size, interpolation=cv2.INTER_AREA)) < 5
