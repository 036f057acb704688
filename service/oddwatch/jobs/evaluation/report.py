"""An evaluation as one HTML page that needs no other file."""

from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from random import Random

import jinja2
import numpy as np
from threadpoolctl import threadpool_limits

from oddwatch.jobs import plots
from oddwatch.jobs.evaluation import figures, mistakes
from oddwatch.jobs.evaluation.measures import auroc
from oddwatch.jobs.evaluation.runs import Evaluation, shown
from oddwatch.jobs.evaluation.specimens import sample_specimens
from oddwatch.jobs.evaluation.tuning import Tuning

_PATCHES_SHOWN = 6


@dataclass(frozen=True)
class CueShare:
    name: str
    share: float
    """Of all the evidence for an anomaly in the labelled frames, in percent."""
    auroc: float | None
    """Alone and unsmoothed."""


def cue_shares(evaluation: Evaluation) -> list[CueShare]:
    """The largest first. With no labelled frame, the shares are of all frames."""
    cues = list(dict.fromkeys(cue for run in evaluation.runs for cue in run.cues))
    evidence = np.concatenate([clip.evidence(cues) for clip in evaluation.clips])
    truth = np.concatenate([clip.truth for clip in evaluation.clips])
    totals = (evidence[truth] if truth.any() else evidence).clip(0).sum(axis=0)
    shares = [
        CueShare(cue, 100 * total / (totals.sum() or 1), auroc(truth, column))
        for cue, total, column in zip(cues, totals, evidence.T, strict=True)
    ]
    return sorted(shares, key=lambda cue: -cue.share)


def write_report(evaluation: Evaluation, path: Path, *, tuning: Tuning | None = None, seed: int = 0) -> None:
    clips = evaluation.clips
    roc = evaluation.summary.auroc is not None and figures.roc(
        np.concatenate([clip.truth for clip in clips]),
        np.concatenate([clip.scores for clip in clips]),
        np.concatenate([run.centred_scores for run in evaluation.runs]),
    )
    # These are many tiny steps, at each of which threads would wait for one another on a busy machine.
    with threadpool_limits(1):
        # Each model has a latent space of its own, so a set of several scenes shows only its first.
        specimens = sample_specimens(evaluation.runs[0], Random(seed))
        mappable = len(specimens) > figures.PERPLEXITY
        latent_maps = [figures.latent_map(specimens, stream, seed) for stream in (0, 1) if mappable]
    template = jinja2.Template(
        files(__package__).joinpath("report.html").read_text("utf-8"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = template.render(
        evaluation=evaluation,
        tuning=tuning,
        roc=roc,
        cues=cue_shares(evaluation),
        misses=mistakes.misses(clips),
        false_alerts=mistakes.false_alerts(clips),
        specimens=specimens,
        oddest=specimens[::-1][:_PATCHES_SHOWN],
        typical=specimens[len(specimens) // 2 :][:_PATCHES_SHOWN],
        latent_maps=latent_maps,
        figures=figures,
        plots=plots,
        shown=shown,
    )
    path.write_text(page, "utf-8", errors="replace")
