from oddwatch.jobs.lessons.papers import Lesson, Piece, Trial
from oddwatch.jobs.lessons.pieces import PieceClip, without_lost_clips
from oddwatch.video.plaza import VIEW, Plaza
from oddwatch.video.writing import VideoWriter


def test_a_cameras_lesson_goes_on_without_the_clips_that_are_lost(tmp_path):
    good, damaged, gone = (Piece(path=tmp_path / name, name=name, start_s=0.9, end_s=1.5) for name in "abc")
    with VideoWriter(good.path, VIEW, 5) as writer:
        for frame in Plaza(fps=5).clip(2).frames():
            writer.write(frame.picture.bgr(VIEW))
    damaged.path.touch()
    lesson, notes = Lesson(footage=[damaged, good], preset="lite", weights=None, device="cpu"), []
    assert without_lost_clips(lesson, notes.append) == lesson, "an upload is the user's to mend"

    lesson = without_lost_clips(lesson.model_copy(update={"trial": Trial(normal=[gone])}), notes.append)
    assert (lesson.footage, lesson.trial.normal, len(notes)) == ([good], [], 2)
    assert [round(frame.time_s, 1) for frame in PieceClip(good).frames()] == [1.0, 1.2, 1.4]
