import os
from pathlib import Path
from typing import Annotated

import typer

from oddwatch.cli.progress import console, progress_bars
from oddwatch.errors import SettingsError


def train(
    sources: Annotated[
        list[str], typer.Argument(help="Normal footage of one view: videos, folders, or a camera URL.")
    ],
    out: Annotated[str, typer.Option(help="The bundle to write, such as models/gate.oddwatch.")],
    preset: Annotated[str | None, typer.Option(help="default, lite or paper.")] = None,
    weights: Annotated[
        Path | None, typer.Option(help="Ultralytics detector weights. Else YOLO11n is downloaded once.")
    ] = None,
    false_alerts_per_day: Annotated[float, typer.Option(help="How many false alerts you will bear.")] = 5.0,
    seed: Annotated[int, typer.Option(help="The same seed gives the same bundle.")] = 0,
    fps: Annotated[float | None, typer.Option(help="The frame rate of a source that states none.")] = None,
    seconds: Annotated[float, typer.Option(min=0, help="How long to watch a camera URL.")] = 600,
    device: Annotated[str | None, typer.Option(help="auto, cpu, cuda or cuda:N.")] = None,
) -> None:
    """Learn what is normal from footage, and save it as a bundle."""
    from oddwatch.jobs import training
    from oddwatch.scoring.calibration import footage_s_for
    from oddwatch.store.bundles import SUFFIX

    if out.endswith(("/", os.sep)) or Path(out).is_dir():
        raise SettingsError(f"{out} is a folder; name a file in it, such as gate{SUFFIX}")
    out = out.removesuffix(SUFFIX) + SUFFIX
    with progress_bars() as progress:
        model = training.train(
            sources,
            out=out,
            preset=preset,
            weights=weights,
            seed=seed,
            fps=fps,
            camera_s=seconds,
            false_alerts_per_day=false_alerts_per_day,
            device=device,
            progress=progress,
            note=console.print,
        )
    summary = model.bundle.summary()
    supported = summary["false_alerts_per_day"]
    print(f"{out}: the {summary['preset']} preset, from {summary['footage_s']:.0f} s of footage")
    if supported > 1.01 * false_alerts_per_day:
        console.print(
            f"This much footage supports {supported:g} false alerts a day; "
            f"{false_alerts_per_day:g} a day takes {footage_s_for(false_alerts_per_day) / 60:.0f} minutes of it."
        )
