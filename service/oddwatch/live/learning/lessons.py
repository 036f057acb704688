"""What a job's process is given to learn."""

from pathlib import Path

from oddwatch.jobs.lessons.papers import Lesson, Piece, Trial
from oddwatch.live.learning.syllabus import Syllabus
from oddwatch.scoring.rules import Rules
from oddwatch.settings import CameraSettings, Settings
from oddwatch.store.jobs import UploadOrder
from oddwatch.video.limits import Limits


def upload_lesson(settings: Settings, order: UploadOrder, footage: Path) -> Lesson:
    return Lesson(
        footage=[Piece(path=footage, name=order.name)],
        preset=order.preset or settings.learning.preset,
        weights=settings.weights,
        device=settings.device,
        fps=order.fps,
        limits=Limits(*settings.uploads.limits),
    )


def camera_lesson(
    settings: Settings, camera: CameraSettings, syllabus: Syllabus, incumbent: Path | None
) -> Lesson:
    footage, held_out = syllabus.split(compared=incumbent is not None)
    rules = Rules(camera.sensitivity, camera.ignored_zones, syllabus.verdicts)
    return Lesson(
        footage=footage,
        preset=settings.learning.preset,
        weights=settings.weights,
        device=settings.device,
        trial=Trial(incumbent=incumbent, normal=held_out, confirmed=syllabus.confirmed(), rules=rules),
    )
