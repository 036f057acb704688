"""The figures of docs/accuracy.md. ODDWATCH_TEST_DATA names the folder with footage/ and weights/.

python benchmarks/accuracy.py table|left-out|conditions|mixed-in|false-alerts
"""

import os
import statistics
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

import typer

import oddwatch
from oddwatch.jobs.evaluation import Dataset, evaluate, read_dataset
from oddwatch.video.plaza import Plaza

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.conditions import CONDITIONS, under

SCENES = "ped2,ped1,umn-lawn,umn-indoor"
app = typer.Typer(add_completion=False)


def data(*parts):
    return Path(os.environ["ODDWATCH_TEST_DATA"], *parts)


def scene_named(name):
    return read_dataset(data("footage", name)).scenes[0]


def train(clips, **options):
    return oddwatch.train(list(clips), weights=data("weights", "yolo11n.pt"), **options)


def measured(model, scene, test=None):
    return evaluate(Dataset(scene.name, [replace(scene, test=test or scene.test)]), model)


@app.command()
def table(scenes: str = SCENES, presets: str = "default,lite", seeds: int = 3):
    """Each preset on each scene, as the mean over seeds."""
    for preset in presets.split(","):
        totals, delays_s = Counter(), []
        for name in scenes.split(","):
            scene = scene_named(name)
            runs = [measured(train(scene.train, preset=preset, seed=seed), scene) for seed in range(seeds)]

            def mean(figure, runs=runs):
                return statistics.mean(getattr(run.summary, figure) or 0 for run in runs)

            figures = ("auroc", "auroc_centred", "rbdc", "tbdc", "events_caught", "events", "false_alerts")
            print(preset, name, *(f"{each} {mean(each):.2f}" for each in figures), end=" ")
            print("by seed", *(f"{run.summary.auroc:.2f}" for run in runs), flush=True)
            totals.update({each: mean(each) for each in (*figures[4:], "normal_s")})
            totals["alerting_s"] += mean("normal_s") * mean("normal_time_alerting") / 100
            delays_s += [
                s for run in runs for clip in run.clips for s in clip.outcome.delays_s if s is not None
            ]
        print(preset, "in all", {key: round(value, 2) for key, value in totals.items()}, end=" ")
        print(f"median delay {statistics.median(delays_s):.2f} s", flush=True)


@app.command()
def left_out(scenes: str = SCENES, preset: str = "default", folds: int = 4):
    """Alerts on every training clip, each scored by a model that left it out."""
    for name in scenes.split(","):
        clips = scene_named(name).train
        alerts = []
        for fold in range(min(folds, len(clips))):
            held_out = clips[fold::folds]
            model = train([clip for clip in clips if clip not in held_out], preset=preset)
            alerts += [(clip.name, event.reason) for clip in held_out for event in model.score(clip).events]
        print(name, f"{len(alerts)} alerts on {len(clips)} clips", alerts, flush=True)


@app.command()
def conditions(scenes: str = SCENES, preset: str = "default", only: str = ""):
    """Under each condition: alerts on a quarter of the training clips, left out, and the test figures."""
    for name in scenes.split(","):
        scene = scene_named(name)
        held_out = scene.train[3::4] or scene.train[-1:]
        model = train([clip for clip in scene.train if clip not in held_out], preset=preset)
        for label, condition in {"clean": iter, **CONDITIONS}.items():
            if only and label not in only.split(","):
                continue
            normal = model.score([under(condition, clip) for clip in held_out])
            test = [replace(each, clip=under(condition, each.clip), tracks=None) for each in scene.test]
            summary = measured(model, scene, test).summary
            print(
                f"{name} {label:16} normal: highest {max(each.score for each in normal.frames):.2f},",
                f"alerts {[event.reason for event in normal.events]}; test: auroc {summary.auroc:.1f},",
                f"caught {summary.events_caught} of {summary.events}, false {summary.false_alerts}",
                flush=True,
            )


@app.command()
def mixed_in(clips: str = "02,04,08", preset: str = "default"):
    """ped2 with one of its test clips among the training footage, measured on the other eleven."""
    scene = scene_named("ped2")
    clean = train(scene.train, preset=preset)
    for odd in (each for each in scene.test if each.clip.name in clips.split(",")):
        others = [each for each in scene.test if each is not odd]
        mixed = train([*scene.train, odd.clip], preset=preset)
        before, after = (measured(model, scene, others).summary for model in (clean, mixed))
        print(
            f"clip {odd.clip.name}: auroc {before.auroc:.2f} to {after.auroc:.2f},",
            f"caught {before.events_caught} to {after.events_caught}",
            flush=True,
        )


@app.command()
def false_alerts(per_hour: float = 10, train_hours: float = 1, test_hours: float = 2):
    """The rate asked for beside the rate got, on hours of the drawn plaza."""
    normal = Plaza(seed=1).clip(duration_s=3600 * train_hours)
    model = oddwatch.train(normal, preset="lite", false_alerts_per_day=24 * per_hour)
    results = model.stream(Plaza(seed=2).clip(duration_s=3600 * test_hours))
    reasons = Counter(event.reason for result in results for event in result.events if event.state == "ended")
    print(f"asked for {per_hour:g} an hour, got {reasons.total() / test_hours:.1f}", dict(reasons))


if __name__ == "__main__":
    app()
