import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from rich import box
from rich.console import Console
from rich.table import Table

from oddwatch.cli.progress import console, progress_bars
from oddwatch.errors import SettingsError

if TYPE_CHECKING:
    from oddwatch.jobs.evaluation import Dataset, Evaluation
    from oddwatch.jobs.evaluation.ablation import Row
    from oddwatch.jobs.evaluation.tuning import Tuning
    from oddwatch.scoring.mc2st.windows import History

_CONFLICTS = {
    "--model": ("--preset", "--weights", "--no-model", "--paper-protocol"),
    "--no-model": ("--preset", "--weights", "--tune", "--out"),
    "--paper-protocol": ("--tune", "--out", "--report"),
}


def evaluate(
    scene: Annotated[
        Path,
        typer.Argument(help="A folder with train/, test/ and labels.csv, or UCSD, Avenue or ShanghaiTech."),
    ],
    model: Annotated[Path | None, typer.Option(help="Measure this bundle instead of training one.")] = None,
    preset: Annotated[
        str | None, typer.Option(help="Train with this preset: default, lite or paper.")
    ] = None,
    no_model: Annotated[bool, typer.Option("--no-model", help="Measure scoring with no training.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    report: Annotated[Path | None, typer.Option(help="Write a self-contained HTML page.")] = None,
    tune: Annotated[
        bool, typer.Option("--tune", help="Search cue weights, and measure them on left-out clips.")
    ] = False,
    out: Annotated[Path | None, typer.Option(help="With --tune, save a bundle with the weights.")] = None,
    paper_protocol: Annotated[
        bool,
        typer.Option(
            "--paper-protocol",
            help="GMM-DAE's ablation, in which test labels choose weights; with --no-model, MC2ST looking ahead.",
        ),
    ] = False,
    appearance: Annotated[
        str | None, typer.Option(help="For MC2ST as published: a timm network's features, not motion.")
    ] = None,
    classifiers: Annotated[
        Literal["sequential", "random", "disjoint"] | None,
        typer.Option(help="For MC2ST as published: how its classifiers differ."),
    ] = None,
    only: Annotated[
        str | None, typer.Option("--scene", help="One of ShanghaiTech's scenes, such as 01.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1, help="The seed for training.")] = 0,
    weights: Annotated[Path | None, typer.Option(help="The detector's weights, for training.")] = None,
    fps: Annotated[float | None, typer.Option(help="The frame rate of clips that state none.")] = None,
    device: Annotated[str | None, typer.Option(help="auto, cpu, cuda or cuda:N.")] = None,
) -> None:
    """Measure accuracy on labelled footage."""
    _refuse_conflicts(
        {
            "--model": model,
            "--preset": preset,
            "--no-model": no_model,
            "--report": report,
            "--tune": tune,
            "--out": out,
            "--paper-protocol": paper_protocol,
            "--weights": weights,
            "--appearance": appearance,
            "--classifiers": classifiers,
        }
    )
    from oddwatch.jobs import evaluation as evaluating
    from oddwatch.jobs.evaluation import ablation, tuning
    from oddwatch.jobs.model import load, untrained
    from oddwatch.jobs.outputs import check_writable
    from oddwatch.settings import Settings

    settings = Settings(weights=weights, device=device)
    for path in filter(None, (report, out)):
        check_writable(path)
    loaded = load(model, device=settings.device) if model else None
    dataset = evaluating.read_dataset(
        scene, only=only, fps=fps, fallback_fps=loaded.rate_hz if loaded else None
    )
    if tune:
        tuning.check_tunable(dataset)
    training: dict[str, Any] = {"weights": settings.weights, "seed": seed, "device": settings.device}

    if paper_protocol and no_model:
        _print_look_ahead(dataset.name, _look_ahead(dataset, appearance, classifiers, seed), as_json)
        return
    if paper_protocol:
        with progress_bars() as progress:
            rows = ablation.ablate(dataset, progress=progress, note=console.print, **training)
        _print_ablation(dataset.name, rows, as_json)
        return

    with progress_bars() as progress:
        given = untrained() if no_model else loaded
        evaluation = evaluating.evaluate(
            dataset, given, preset=preset, progress=progress, note=console.print, **training
        )
        tuned = tuning.tune(evaluation.runs[0], progress=progress, note=console.print) if tune else None
    _print_evaluation(evaluation, tuned, as_json)
    if tuned and out:
        evaluation.runs[0].model.reweighted(tuned.weights).save(out)
        console.print(f"Saved the tuned bundle as {out}")
    if report:
        from oddwatch.jobs.evaluation.report import write_report

        write_report(evaluation, report, tuning=tuned, seed=seed)
        console.print(f"Saved the report as {report}")


def _refuse_conflicts(flags: dict[str, object]) -> None:
    for flag, others in _CONFLICTS.items():
        for other in others:
            if flags[flag] and flags[other]:
                raise SettingsError(f"{flag} and {other} don't go together; leave one out")
    if flags["--out"] and not flags["--tune"]:
        raise SettingsError("--out saves tuned weights, so add --tune; `oddwatch train` saves a plain bundle")
    for flag in ("--appearance", "--classifiers"):
        if flags[flag] and not (flags["--no-model"] and flags["--paper-protocol"]):
            raise SettingsError(f"{flag} is for MC2ST as published, so add --no-model --paper-protocol")
    if flags["--paper-protocol"] and flags["--preset"] not in (None, "paper"):
        raise SettingsError("--paper-protocol trains the paper's model; use --preset paper")


def _look_ahead(
    dataset: "Dataset", network: str | None, classifiers: str | None, seed: int
) -> Mapping["History", float | None]:
    from oddwatch.jobs.appearance import Appearance
    from oddwatch.jobs.evaluation.look_ahead import look_ahead
    from oddwatch.scoring.mc2st.ensembles import ENSEMBLES

    appearance, ensemble = Appearance(network) if network else None, ENSEMBLES[classifiers or "sequential"]
    with progress_bars() as progress:
        return look_ahead(dataset, appearance=appearance, ensemble=ensemble, seed=seed, progress=progress)


def _print_look_ahead(name: str, areas: Mapping["History", float | None], as_json: bool) -> None:
    from oddwatch.jobs.evaluation.runs import shown

    if as_json:
        print(json.dumps({"name": name, "looks_ahead": True, "auroc_by_history": areas}))
        return
    print(f"{name}, MC2ST as published. It looks ahead, which no live camera can.")
    _table(("History", "AUROC"), [(history, shown(area)) for history, area in areas.items()])


def _print_evaluation(evaluation: "Evaluation", tuned: "Tuning | None", as_json: bool) -> None:
    if as_json:
        print(json.dumps(evaluation.to_json() | ({"tuned": tuned.to_json()} if tuned else {})))
        return
    summary = evaluation.summary
    model = f"preset {evaluation.preset}" if evaluation.preset else "no model"
    print(f"{evaluation.name}, {model}: {summary.frames:,} test frames, {summary.abnormal_frames:,} abnormal")
    if tuned:
        print(f"Areas under curves are means over {tuned.folds} folds.")
        pairs = zip(tuned.untuned.rows(), tuned.held_out.rows(), strict=True)
        _table(("Measure", "Untuned", "Tuned, on left-out clips"), [(*old[:2], new[1]) for old, new in pairs])
        print(
            "Weights from all the clips:",
            ", ".join(f"{cue} {weight:g}" for cue, weight in tuned.weights.items()),
        )
    else:
        _table(("Measure", "Value", "Meaning"), summary.rows())
    if evaluation.scenes:
        _table(("Scene", "AUROC", "Centred", "Caught", "False alerts"), evaluation.scene_rows())


def _print_ablation(name: str, rows: Sequence["Row"], as_json: bool) -> None:
    if as_json:
        print(
            json.dumps({"name": name, "uses_test_labels": True, "ablation": [row.to_json() for row in rows]})
        )
        return
    print(
        f"{name}, the paper's protocol. The test labels chose the weights, so no camera would do this well."
    )
    _table(("Terms", "AUROC", "Centred", "Paper, on Ped2"), [row.cells() for row in rows])


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    table = Table(*header, box=box.SIMPLE_HEAD, pad_edge=False)
    for row in rows:
        table.add_row(*row)
    Console(markup=False, highlight=False, emoji=False).print(table)
