"""`oddwatch benchmark`."""

import json
import re
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from oddwatch.cli.progress import console, progress_bars
from oddwatch.errors import SettingsError
from oddwatch.types import Size

SIDES_PX = range(64, 4096 + 1, 2)
"""Even, as video's are."""


def benchmark(
    size: Annotated[str, Option(metavar="WIDTHxHEIGHT", help="Of the cameras' streams.")] = "640x360",
    fps: Annotated[float, Option(help="Their frames a second.")] = 15,
    codec: Annotated[Literal["h264", "h265"], Option(help="Their codec.")] = "h264",
    preset: Annotated[Literal["default", "lite"] | None, Option(help="Of their models.")] = None,
    weights: Annotated[
        Path | None, Option(help="Ultralytics detector weights. Else YOLO11n is downloaded once.")
    ] = None,
    device: Annotated[str | None, Option(help="auto, cpu, cuda or cuda:N.")] = None,
    seconds: Annotated[float, Option(help="How long to measure each of the two figures.")] = 6,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Measure how many cameras this machine can carry. Stop other work first."""
    pixels = _size(size)
    for flag, value in ("--fps", fps), ("--seconds", seconds):
        if not 1 <= value <= 60:
            raise SettingsError(f"{flag} takes a number from 1 to 60, not {value:g}")

    from oddwatch.live.capacity import measure

    with progress_bars(transient=True) as progress:
        found = measure(
            pixels,
            fps,
            codec,
            preset=preset,
            weights=weights,
            device=device,
            trial_s=seconds,
            progress=progress,
            note=console.print,
        )
    if as_json:
        print(json.dumps(asdict(found) | pixels._asdict() | {"fps": fps, "codec": codec}))
        return
    print(f"Cameras of {pixels.width}x{pixels.height} at {fps:g} frames/s, with the {found.preset} preset:")
    print(f"{found.busy:5} busy, with people all over the picture")
    print(f"{found.quiet:5} quiet, with nothing moving")


def _size(text: str) -> Size:
    match = re.fullmatch(r"\s*(\d{1,5})\s*[xX×*]\s*(\d{1,5})\s*", text)
    if not match or not all(int(side) in SIDES_PX for side in match.groups()):
        raise SettingsError(
            f"--size takes two even numbers from {SIDES_PX[0]} to {SIDES_PX[-1]}, such as 1920x1080"
        )
    return Size(int(match[1]), int(match[2]))
