import cv2
import numpy as np
import pytest

from oddwatch.errors import LimitError, SourceError
from oddwatch.video.sources import Limits, open_source
from support.videos import card, cards, difference, frames_of


def write_frames(folder, names, convert=lambda image: image):
    folder.mkdir(parents=True, exist_ok=True)
    for index, name in enumerate(names):
        (folder / name).write_bytes(cv2.imencode(name[name.rindex(".") :], convert(card(index)))[1].tobytes())
    return folder


def test_frames_come_in_counting_order_without_the_litter(tmp_path):
    folder = write_frames(tmp_path / "门 é", ["f1.png", "F2.PNG", "f09.bmp", "f10.png", "f100.Tif"])
    for litter in ("._f1.png", ".DS_Store", "Thumbs.db", "labels.m~"):
        (folder / litter).write_bytes(b"litter")

    (clip,) = open_source(folder, fps=10)
    frames = list(clip.frames())

    assert (clip.name, clip.expected_frames, len(clip.notes)) == ("门 é", 5, 1)
    assert [difference(frame.picture, card(frame.index)) for frame in frames] == [0] * 5
    assert [frame.time_s for frame in frames] == pytest.approx(np.arange(5) / 10)


@pytest.mark.parametrize("suffix", ["tif", "png"])
@pytest.mark.parametrize(
    "convert",
    [
        lambda image: image.astype(np.uint16) * 257,
        lambda image: cv2.cvtColor(image, cv2.COLOR_BGR2GRAY),
        lambda image: cv2.cvtColor(image, cv2.COLOR_BGR2GRAY).astype(np.uint16) * 257,
        lambda image: cv2.cvtColor(image, cv2.COLOR_BGR2BGRA),
    ],
    ids=["16-bit", "grey", "16-bit grey", "alpha"],
)
def test_any_depth_gives_the_same_grey(tmp_path, suffix, convert):
    picture = frames_of(write_frames(tmp_path, [f"1.{suffix}"], convert))[0].picture

    assert (
        np.abs(picture.grey(picture.size).astype(int) - cv2.cvtColor(card(), cv2.COLOR_BGR2GRAY)).max() <= 1
    )


@pytest.mark.parametrize("content", [b"", b"not a picture"])
def test_an_unreadable_frame_is_skipped_and_the_rest_keep_their_place(tmp_path, content):
    (write_frames(tmp_path, ["1.png", "2.png", "3.png"]) / "2.png").write_bytes(content)

    (clip,) = open_source(tmp_path)

    assert [(frame.index, frame.time_s) for frame in clip.frames()] == [(0, 0), (2, 0.08)]
    assert "unreadable" in clip.notes[1]
    assert "2.png" in clip.notes[1]


def test_a_folder_of_frame_folders_is_a_clip_each_without_the_masks(tmp_path):
    for name in ("Test10", "Test2", "Test2_gt", "__MACOSX"):
        write_frames(tmp_path / name, ["001.tif", "002.tif"])
    write_frames(tmp_path, ["cover.jpg"])

    assert [clip.name for clip in open_source(tmp_path)] == ["Test2", "Test10"]


def test_a_folder_of_videos_is_a_clip_each_with_a_name_of_its_own(tmp_path):
    for name in ("10.mp4", "2.MP4", "a.avi", "a.mkv"):
        cards(tmp_path / name, 2)
    write_frames(tmp_path, ["10.jpg"])
    (tmp_path / "._2.MP4").write_bytes(b"litter")

    assert [clip.name for clip in open_source(tmp_path)] == ["2", "10", "a.avi", "a.mkv"]


def test_a_folder_with_no_footage_of_its_own_points_inside(tmp_path):
    (tmp_path / "train").mkdir()
    cards(tmp_path / "train/a.mp4", 2)

    with pytest.raises(SourceError, match=r"no videos or frames.*train"):
        open_source(tmp_path)


@pytest.mark.parametrize("limits", [Limits(frames=2), Limits(duration_s=0.05), Limits(pixels=100)])
def test_limits_hold_for_frames_too(tmp_path, limits):
    with pytest.raises(LimitError):
        frames_of(write_frames(tmp_path, ["1.png", "2.png", "3.png"]), limits=limits)


@pytest.mark.parametrize("fps", [0, -1, float("nan"), float("inf")])
def test_an_impossible_rate_is_refused(tmp_path, fps):
    with pytest.raises(SourceError, match="no frame rate"):
        open_source(write_frames(tmp_path, ["1.png"]), fps=fps)
