from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from oddwatch.scoring.pictures import ArrayPicture
from oddwatch.types import Size
from oddwatch.video.pictures import DecodedPicture, Geometry
from support.videos import card, cards, difference, encode, frames_of


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
@pytest.mark.parametrize("mirrored", [False, True])
def test_every_turn_and_flip_comes_out_upright(tmp_path, degrees, mirrored):
    shown = np.rot90(card(), degrees // 90)
    shown = shown[:, ::-1] if mirrored else shown
    path = cards(tmp_path / "a.mp4", 1, prepare=lambda s: s.set_display_rotation(degrees, hflip=mirrored))

    picture = frames_of(path)[0].picture

    assert difference(picture, shown) < 4
    assert np.abs(picture.grey(picture.size) - shown @ [0.114, 0.587, 0.299]).mean() < 3


@pytest.mark.parametrize(
    ("aspect", "degrees", "size"), [("2", 0, (192, 64)), ("2/3", 0, (64, 64)), ("4/3", 90, (64, 128))]
)
def test_pixels_come_out_square(tmp_path, aspect, degrees, size):
    def prepare(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(aspect)
        stream.set_display_rotation(degrees)

    picture = frames_of(cards(tmp_path / "a.mp4", 1, prepare=prepare))[0].picture

    assert picture.size == size
    assert picture.grey(picture.size).shape == size[::-1]


@pytest.mark.parametrize("size", [Size(96, 64), Size(48, 32), Size(41, 27), Size(120, 80)])
@pytest.mark.parametrize(
    ("pix_fmt", "color_range"),
    [
        ("yuv420p", 0),
        ("yuv420p", 1),
        ("yuv420p", 2),
        ("yuv444p10le", 1),
        ("yuv422p10le", 2),
        ("gray", 2),
        ("bgr0", 2),
    ],
)
def test_grey_and_colour_match_the_original_at_any_depth_and_range(tmp_path, pix_fmt, color_range, size):
    image = cv2.GaussianBlur(card(), (0, 0), 3)
    path = encode(
        tmp_path / "a.mkv",
        [image],
        codec="ffv1",
        pix_fmt=pix_fmt,
        prepare=lambda stream: setattr(stream.codec_context, "color_range", color_range),
    )
    picture, original = frames_of(path)[0].picture, ArrayPicture(image)

    assert np.abs(picture.grey(size).astype(int) - original.grey(size)).max() <= 3
    if pix_fmt != "gray":
        assert np.abs(picture.bgr(size).astype(int) - original.bgr(size)).mean() < 2.5


@pytest.mark.parametrize(("pix_fmt", "color_range"), [("yuv420p", 1), ("yuv444p", 2), ("yuvj422p", 0)])
def test_grey_at_the_stored_size_has_ffmpegs_value_for_every_level(pix_fmt, color_range):
    frame = av.VideoFrame(258, 4, pix_fmt)
    frame.color_range = color_range
    frame.planes[0].update(np.arange(frame.planes[0].buffer_size).astype(np.uint8))
    size = Size(frame.width, frame.height)
    expected = frame.reformat(format="gray", src_color_range=color_range, dst_color_range=2).to_ndarray()

    assert np.array_equal(DecodedPicture(frame, Geometry(size, size)).grey(size), expected)


def test_an_interlaced_picture_shows_one_moment(tmp_path):
    combed = np.full((64, 96, 3), 40, np.uint8)
    combed[1::2] = 220
    path = encode(tmp_path / "a.mp4", [combed], flags="+ildct+ilme", crf="5")
    with av.open(path) as container:
        assert next(container.decode(video=0)).interlaced_frame

    picture = frames_of(path)[0].picture

    for size in (Size(96, 64), Size(48, 32)):
        assert np.abs(picture.grey(size).astype(int) - 40).max() < 6
        assert np.abs(picture.bgr(size).astype(int) - 40).max() < 6


def test_other_threads_get_the_same_pictures_after_the_file_is_closed(tmp_path):
    pictures = [frame.picture for frame in frames_of(cards(tmp_path / "a.mp4"))]

    def convert(picture):
        return picture.grey(Size(60, 40)).tobytes(), picture.bgr(Size(50, 30)).tobytes()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(convert, pictures * 8)) == list(map(convert, pictures)) * 8
