import pytest

import oddwatch
from oddwatch.jobs.lessons.papers import Confirmed, Piece, Trial
from oddwatch.jobs.lessons.trial import judge
from oddwatch.types import no_progress
from oddwatch.video.plaza import VIEW, Oddity, Plaza
from oddwatch.video.writing import VideoWriter


@pytest.fixture(scope="module")
def models(plaza_bundle):
    good = oddwatch.load(plaza_bundle)
    cues = good.bundle.calibration.scales
    return good, good.reweighted(dict.fromkeys(cues, 0)), good.reweighted(dict.fromkeys(cues, 50))


@pytest.fixture(scope="module")
def trial(tmp_path_factory, plaza_bundle):
    """Five normal seconds, and then a runner."""
    path = tmp_path_factory.mktemp("trial") / "clip.mp4"
    with VideoWriter(path, VIEW, 15) as writer:
        for frame in Plaza(seed=2, oddities=(Oddity("runner", 5),)).clip(10).frames():
            writer.write(frame.picture.bgr(VIEW))
    runner = Confirmed(piece=Piece(path=path, name="event 7", start_s=5), box=(0, 0.2, 1, 0.9))
    return Trial(incumbent=plaza_bundle, normal=[Piece(path=path, name="clip", end_s=5)], confirmed=[runner])


def test_a_model_that_is_no_worse_passes(models, trial):
    good, _, jumpy = models
    passed, detail = judge(good, jumpy, trial, no_progress)
    assert passed
    assert detail.startswith("it catches 1 of 1 confirmed events; false alerts in 5 s of normal footage: 0,")


def test_a_model_with_more_false_alerts_is_rejected(models, trial):
    good, _, jumpy = models
    passed, detail = judge(jumpy, good, trial, no_progress)
    assert (passed, detail.endswith("where the old one has 0")) == (False, True)


def test_a_model_that_misses_a_confirmed_event_is_rejected_unless_the_old_one_does_too(models, trial):
    good, blind, _ = models
    assert judge(blind, good, trial, no_progress) == (False, "it misses event 7, which was called real")
    assert judge(blind, blind, trial, no_progress)[0]
