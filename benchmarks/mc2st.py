"""MC2ST beside its paper and beside liblinear, scoring with no model, and drift.

python benchmarks/mc2st.py FOOTAGE [speed] [motion] [appearance] [no-model] [drift]
"""

import sys
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from oddwatch.jobs.appearance import Appearance
from oddwatch.jobs.evaluation import Dataset, evaluate, read_dataset
from oddwatch.jobs.evaluation.look_ahead import look_ahead
from oddwatch.jobs.model import untrained
from oddwatch.scoring.drift import Sampler, compare
from oddwatch.scoring.mc2st import features
from oddwatch.scoring.mc2st.ensembles import ENSEMBLES
from oddwatch.scoring.mc2st.windows import Windows, look_ahead_scores
from oddwatch.types import Arrays
from oddwatch.video.sources import Clip, open_source

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support import liblinear
from support.panics import FPS, panics

SCENES = ("ped2", "ped1", "umn-lawn", "umn-indoor")
NETWORK = "timm/resnet18.a1_in1k"
LEFT_OUT_OF_PED2 = ("08", "09", "10", "11")
SPEED_CLIPS = 3


def datasets(footage: Path) -> Iterator[Dataset]:
    ped2, ped1, *umn = (read_dataset(footage / name) for name in SCENES)
    (scene,) = ped2.scenes
    kept = [each for each in scene.test if each.clip.name not in LEFT_OUT_OF_PED2]
    yield Dataset("ped2 without 8 to 11", [replace(scene, test=kept)])
    yield from (ped2, ped1, Dataset("umn", [scene for each in umn for scene in each.scenes]))


def speed(footage: Path) -> None:
    """From grey pictures to scores, with random history, in CPU time on one thread."""
    clips = open_source(footage / "ped2" / "test")[:SPEED_CLIPS]
    pictures = [[frame.picture.grey(features.SIZE) for frame in clip.frames()] for clip in clips]
    scores, rates = [], []
    for name, ensemble in (("dual", ENSEMBLES["sequential"]), ("liblinear", liblinear.sequential)):
        start_s = time.process_time()
        with threadpool_limits(1):
            its = [
                look_ahead_scores(
                    features.motion_samples(clip), [Windows("random", np.random.default_rng(0), ensemble)]
                )
                for clip in pictures
            ]
        scores.append(np.hstack(its))
        rates.append(scores[-1].size / (time.process_time() - start_s))
        print(f"{name}: {rates[-1]:.0f} frames a second, over {scores[-1].size} frames")
    print(
        f"{rates[0] / rates[1]:.1f} times as fast; scores differ by {np.abs(scores[0] - scores[1]).max():.4f} at most"
    )


def published(dataset: Dataset, variant: str, **options: object) -> None:
    areas = look_ahead(dataset, **options).values()
    print(f"{dataset.name}, {variant}: " + " / ".join(f"{area:.1f}" for area in areas), flush=True)


def motion(footage: Path) -> None:
    for number, dataset in enumerate(datasets(footage)):
        for name in ENSEMBLES if number == 0 else ["sequential"]:
            published(dataset, f"motion, {name}", ensemble=ENSEMBLES[name])


def appearance(footage: Path) -> None:
    network = Appearance(NETWORK)
    for dataset in datasets(footage):
        if dataset.name != "ped2":
            published(dataset, "appearance", appearance=network)


def no_model(footage: Path) -> None:
    model = untrained()
    for name in ("ped2", "ped1"):
        summary = evaluate(footage / name, model).summary
        alerts = len(model.score(footage / name / "train").events)
        print(
            f"{name}, no model: AUROC {summary.auroc:.1f}, {summary.events_caught} of {summary.events} events, "
            f"{summary.false_alerts} false alerts, and {alerts} on the training clips"
        )
    outcomes = list(panics(footage, model))
    delays_s = [delay for delay in chain(*(each.delays_s for each in outcomes)) if delay is not None]
    false_alerts = sum(len(each.false_alerts) for each in outcomes)
    print(f"umn, no model: {len(delays_s)} of {len(outcomes)} panics, {false_alerts} false alerts")


def looks(clips: Sequence[Clip], turn: int = 0) -> Arrays:
    """Through a window of ten elevenths of the width, so that turning it by a tenth shows real footage."""
    sampler = Sampler()
    for frame in chain.from_iterable(clip.frames() for clip in clips):
        grey, tenth = frame.picture.grey(frame.picture.size), frame.picture.size.width // 11
        sampler.add_picture(grey[:, turn * tenth : (turn + 10) * tenth], 1 / FPS)
    return sampler.arrays()


def drift(footage: Path) -> None:
    """Each scene's earlier training clips are the reference, and each later one is compared with it alone."""
    references, left_out, turned = {}, {}, {}
    for name in SCENES:
        clips = open_source(footage / name / "train")
        half = len(clips) // 2
        references[name] = looks(clips[:half])
        left_out[name], turned[name] = ([looks([clip], turn) for clip in clips[half:]] for turn in (0, 1))
    for name, reference in references.items():
        others = [sample for other in SCENES if other != name for sample in left_out[other]]
        for kind, samples in (
            ("left out", left_out[name]),
            ("turned", turned[name]),
            ("other scenes", others),
        ):
            found = [compare(reference, sample) for sample in samples]
            shares = [each.share for each in found]
            verdicts = dict(Counter(each.verdict for each in found))
            print(f"{name}, {kind}: {verdicts}, {min(shares):.0%} to {max(shares):.0%} changed")


if __name__ == "__main__":
    parts = {"speed": speed, "motion": motion, "appearance": appearance, "no-model": no_model, "drift": drift}
    for part in sys.argv[2:] or parts:
        parts[part](Path(sys.argv[1]))
