from contextlib import closing
from itertools import islice

import numpy as np
import pytest

from oddwatch.jobs.annotation import annotated
from oddwatch.types import FrameResult, Region, Size
from oddwatch.video.plaza import Plaza
from oddwatch.video.sources import open_source

PLAZA = Plaza(density=0, size=Size(240, 135), fps=10)


def second_frame_alerts(clips):
    region = Region((20, 100, 60, 130), 0.9, "speed", "twice the usual speed here")
    for clip in clips:
        for frame in clip.frames():
            odd = frame.index == 1
            yield FrameResult(frame.index, frame.time_s, 0.9 * odd, odd, (region,) * odd, clip=clip.name)


def test_a_box_is_drawn_in_its_own_frame_and_place(tmp_path):
    clips = [PLAZA.clip(0.4, name="a"), PLAZA.clip(0.3, name="b")]
    assert list(annotated(clips, second_frame_alerts, tmp_path / "out.mp4")) == list(
        second_frame_alerts(clips)
    )
    frames = list(open_source(tmp_path / "out.mp4")[0].frames())
    left_edges = [frame.picture.bgr(frame.picture.size)[320:380, 60].mean(axis=0) for frame in frames]
    assert [red > green for _, green, red in left_edges] == [False, True, False, False, False, True, False]
    assert np.diff([frame.time_s for frame in frames[4:]]) == pytest.approx([0.1, 0.1], abs=0.01)


def test_an_endless_stream_that_is_interrupted_leaves_a_whole_video(tmp_path):
    with closing(annotated([PLAZA.clip()], second_frame_alerts, tmp_path / "out.mp4")) as results:
        list(islice(results, 5))
    assert len(list(open_source(tmp_path / "out.mp4")[0].frames())) == 5
