from dataclasses import replace
from types import SimpleNamespace

import pytest

from oddwatch.jobs.evaluation import LabelledClip, Scene, Span
from oddwatch.jobs.evaluation.runs import SceneRun, ScoredClip
from oddwatch.jobs.evaluation.tuning import best_weights, tune
from oddwatch.types import FrameResult

CUES = ["a", "b"]


class Replay:
    """A model whose clips are lists of each cue's evidence, a frame every two seconds."""

    def __init__(self, weights=None):
        self.weights = weights or dict.fromkeys(CUES, 1)

    def reweighted(self, weights):
        return Replay(weights)

    def stream(self, clips, **options):
        for frame, evidence in enumerate(clips[0].evidence):
            cues = {cue: self.weights[cue] * part for cue, part in zip(CUES, evidence, strict=True)}
            yield FrameResult(frame, 2.0 * frame, sum(cues.values()), False, cues=cues)


def scored(normal, abnormal):
    clip = SimpleNamespace(name="clip", evidence=[normal, normal, abnormal, abnormal])
    return ScoredClip(LabelledClip(clip, [Span(2, 3)]), list(Replay().stream([clip])))


def test_weights_that_fit_only_their_own_clip_are_exposed():
    clips = [scored(normal=(1, 3), abnormal=(2, 1)), scored(normal=(3, 1), abnormal=(1, 2))]
    tuning = tune(SceneRun(Scene("scene", [], [clip.labelled for clip in clips]), Replay(), clips))
    assert tuning.held_out.auroc == 0


def test_weights_that_carry_over_beat_the_untuned_ones():
    clips = [scored(normal=(1, 3), abnormal=(2, 1)), scored(normal=(2, 6), abnormal=(4, 2))]
    tuning = tune(SceneRun(Scene("scene", [], [clip.labelled for clip in clips]), Replay(), clips))
    assert (tuning.untuned.auroc, tuning.held_out.auroc) == (0, 100)


def test_normal_time_stays_as_far_from_the_threshold_as_it_was():
    weights = best_weights([scored(normal=(1, 3), abnormal=(2, 1))], CUES)
    assert weights["a"] > weights["b"]
    assert weights["a"] + 3 * weights["b"] == pytest.approx(4, rel=0.01)


def test_weights_stay_at_one_when_the_labels_tell_nothing():
    clip = scored(normal=(1, 3), abnormal=(2, 1))
    all_abnormal = ScoredClip(replace(clip.labelled, spans=[Span(0, 3)]), clip.results)
    assert best_weights([all_abnormal], CUES) == {"a": 1, "b": 1}
