"""Scoring labelled clips through the path that cameras use, and summing up."""

import statistics
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from oddwatch.errors import LabelsError
from oddwatch.jobs.evaluation import measures
from oddwatch.jobs.evaluation.datasets import Dataset, LabelledClip, Scene, read_dataset
from oddwatch.jobs.evaluation.regions import detection_criteria, match
from oddwatch.jobs.model import Model, warn
from oddwatch.jobs.training import train
from oddwatch.types import Floats, FrameResult, Progress, Size, no_progress


class ScoredClip:
    def __init__(self, labelled: LabelledClip, results: Sequence[FrameResult]) -> None:
        self.labelled = labelled
        self.name = labelled.clip.name
        self.results = results
        self.times_s = np.array([result.time_s for result in results])
        self.scores = np.array([result.score for result in results])
        covered = labelled.events(np.array([result.frame for result in results]), self.times_s)
        self.truth = np.asarray(covered.any(axis=0))
        self.events = [(float(self.times_s[row][0]), float(self.times_s[row][-1])) for row in covered]
        self.outcome = measures.outcome(self.times_s, self.events, measures.alert_intervals(results))

    @cached_property
    def size(self) -> Size:
        return next(self.labelled.clip.frames()).picture.size

    def evidence(self, cues: Sequence[str]) -> Floats:
        """Frames × cues, before any smoothing."""
        return np.array([[result.cues.get(cue, 0.0) for cue in cues] for result in self.results])

    def fractions(self, boxes: Sequence[Sequence[float]] | Floats) -> Floats:
        return np.reshape(boxes, (-1, 4)) / (*self.size, *self.size)

    def detections(self) -> Iterator[tuple[int, Floats, Floats]]:
        for result in self.results:
            boxes = self.fractions([region.box for region in result.regions])
            yield result.frame, boxes, np.array([region.score for region in result.regions], float)


@dataclass(frozen=True)
class SceneRun:
    scene: Scene
    model: Model
    clips: Sequence[ScoredClip]

    @cached_property
    def cues(self) -> list[str]:
        return list({cue: None for clip in self.clips for result in clip.results for cue in result.cues})

    @cached_property
    def centred_scores(self) -> Floats:
        smoothed = [
            measures.centred(clip.evidence(self.cues).sum(axis=1), clip.times_s) for clip in self.clips
        ]
        return measures.min_max(np.concatenate(smoothed))


@dataclass(frozen=True)
class Summary:
    """Areas and shares are in percent. A figure that the labels can't give is None."""

    auroc: float | None
    """Causal: no score used a later frame, or a statistic of the test footage."""
    auroc_centred: float | None
    rbdc: float | None
    tbdc: float | None
    events: int
    events_caught: int
    median_delay_s: float | None
    false_alerts: int
    false_alerts_per_hour: float | None
    normal_s: float
    normal_time_alerting: float | None
    clips: int
    clips_with_masks: int
    frames: int
    abnormal_frames: int

    def rows(self) -> list[tuple[str, str, str]]:
        """Each measure's name, its value and what it means, for people."""
        masks = f"on the {self.clips_with_masks} of {self.clips} clips that have masks"
        per_hour = f"{shown(self.false_alerts_per_hour)} an hour, from {self.normal_s:.0f} s of normal time"
        regions = [
            ("RBDC", shown(self.rbdc), f"regions found, {masks}"),
            ("TBDC", shown(self.tbdc), f"tracks found, {masks}"),
        ]
        return [
            ("Frame AUROC", shown(self.auroc), "causal: what a live camera gets"),
            ("Centred AUROC", shown(self.auroc_centred), "as papers publish it: smoothing sees the future"),
            *(regions if self.rbdc is not None else []),
            ("Events caught", f"{self.events_caught} of {self.events}", "an alert overlaps the label"),
            ("Median delay", shown(self.median_delay_s, "{:.2f} s"), "from a label's start to its alert"),
            ("False alerts", str(self.false_alerts), per_hour),
            (
                "Normal time alerting",
                shown(self.normal_time_alerting, "{:.1f}%"),
                "over a second from any label",
            ),
        ]


def shown(value: float | None, form: str = "{:.1f}") -> str:
    return "n/a" if value is None else form.format(value)


def summarise(runs: Sequence[SceneRun]) -> Summary:
    """Over all frames of all the scenes together."""
    clips = [clip for run in runs for clip in run.clips]
    truth = np.concatenate([clip.truth for clip in clips])
    masked = [
        match(tracks, clip.detections()) for clip in clips if (tracks := clip.labelled.tracks) is not None
    ]
    rbdc, tbdc = detection_criteria(masked) or (None, None)
    delays_s = [delay for clip in clips for delay in clip.outcome.delays_s if delay is not None]
    false_alerts = sum(len(clip.outcome.false_alerts) for clip in clips)
    normal_s = sum(clip.outcome.normal_s for clip in clips)
    alerting_s = sum(clip.outcome.alerting_normal_s for clip in clips)
    return Summary(
        auroc=measures.auroc(truth, np.concatenate([clip.scores for clip in clips])),
        auroc_centred=measures.auroc(truth, np.concatenate([run.centred_scores for run in runs])),
        rbdc=rbdc,
        tbdc=tbdc,
        events=sum(len(clip.events) for clip in clips),
        events_caught=len(delays_s),
        median_delay_s=statistics.median(delays_s) if delays_s else None,
        false_alerts=false_alerts,
        false_alerts_per_hour=3600 * false_alerts / normal_s if normal_s else None,
        normal_s=normal_s,
        normal_time_alerting=100 * alerting_s / normal_s if normal_s else None,
        clips=len(clips),
        clips_with_masks=len(masked),
        frames=len(truth),
        abnormal_frames=int(truth.sum()),
    )


@dataclass(frozen=True)
class Evaluation:
    name: str
    runs: Sequence[SceneRun]

    @property
    def clips(self) -> list[ScoredClip]:
        return [clip for run in self.runs for clip in run.clips]

    @cached_property
    def summary(self) -> Summary:
        return summarise(self.runs)

    @cached_property
    def scenes(self) -> dict[str, Summary]:
        """Each scene's own figures, where there are several."""
        return {run.scene.name: summarise([run]) for run in self.runs} if len(self.runs) > 1 else {}

    def scene_rows(self) -> list[tuple[str, ...]]:
        """For people: each scene's name, causal AUROC, centred AUROC, events caught and false alerts."""
        return [
            (
                name,
                shown(its.auroc),
                shown(its.auroc_centred),
                f"{its.events_caught} of {its.events}",
                str(its.false_alerts),
            )
            for name, its in self.scenes.items()
        ]

    @property
    def preset(self) -> str | None:
        run = self.runs[0]
        return run.model.bundle.preset.name if run.clips[0].results[0].trained else None

    def to_json(self) -> dict[str, Any]:
        scenes = {name: asdict(summary) for name, summary in self.scenes.items()}
        return {"name": self.name, "preset": self.preset, **asdict(self.summary)} | (
            {"scenes": scenes} if scenes else {}
        )


def evaluate(
    scene: str | Path | Dataset,
    model: Model | None = None,
    *,
    progress: Progress = no_progress,
    note: Callable[[str], None] = warn,
    **training: Any,
) -> Evaluation:
    """Score the test clips. With no model, each scene trains one, and `training` goes to `train`."""
    dataset = scene if isinstance(scene, Dataset) else read_dataset(scene)
    if model is not None and len(dataset.scenes) > 1:
        names = ", ".join(each.name for each in dataset.scenes)
        raise LabelsError(
            f"{dataset.name} has the scenes {names}, and a model knows one; pick it with --scene"
        )
    runs = []
    for each in dataset.scenes:
        its_model = model or train_on(each, progress=progress, note=note, **training)
        clips = []
        for labelled in each.test:
            clips.append(score_clip(its_model, labelled, note))
            progress(f"Scoring {each.name}", len(clips), len(each.test))
        runs.append(SceneRun(each, its_model, clips))
    return Evaluation(dataset.name, runs)


def train_on(scene: Scene, **training: Any) -> Model:
    if not scene.train:
        raise LabelsError(
            f"scene {scene.name!r} has no training footage; add a train folder, or give --model"
        )
    return train(scene.train, **training)


def score_clip(model: Model, labelled: LabelledClip, note: Callable[[str], None]) -> ScoredClip:
    results = list(model.stream([labelled.clip], all_regions=True, note=note))
    return ScoredClip(labelled, results)
