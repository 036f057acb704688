import json
from collections.abc import Iterator
from itertools import takewhile
from typing import Annotated, Any

import typer

from oddwatch.cli.progress import console, progress_bars
from oddwatch.types import Frame

# A camera never ends. This is enough to see its true rate.
LIVE_SAMPLE_S = 3.0


def probe(
    source: Annotated[
        str, typer.Argument(help="A video file, a folder of videos or frames, or a camera URL.")
    ],
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    fps: Annotated[float | None, typer.Option(help="The frame rate of a source that states none.")] = None,
) -> None:
    """Read a source as scoring would, and report its frames, duration and size."""
    from oddwatch.video.sources import open_source
    from oddwatch.video.timeline import DEFAULT_FPS

    clips = open_source(source, fps=fps)
    reports: list[dict[str, Any]] = []
    with progress_bars(transient=True) as progress:
        for clip in clips:
            progress("Reading", len(reports), len(clips))
            frames = clip.frames()
            if clip.live:
                frames = takewhile(lambda frame: frame.time_s < LIVE_SAMPLE_S, frames)
            reports.append({"clip": clip.name} | _measure(frames, 1 / (fps or DEFAULT_FPS)))
            for note in clip.notes:
                console.print(note)

    total = {
        "frames": sum(report["frames"] for report in reports),
        "duration_s": round(sum(report["duration_s"] for report in reports), 3),
        "width": reports[0]["width"],
        "height": reports[0]["height"],
    }
    if as_json:
        print(json.dumps(total | {"clips": reports}))
        return
    for report in reports:
        print(
            "{clip}: frames {frames}, duration_s {duration_s}, width {width}, height {height}".format(
                **report
            )
        )
    if len(reports) > 1:
        print("in all: frames {frames}, duration_s {duration_s}".format(**total))


def _measure(frames: Iterator[Frame], step_s: float) -> dict[str, Any]:
    """The size is the first frame's. The last frame lasts as long as the one before it, else `step_s`."""
    last = next(frames)
    count, size = 1, last.picture.size
    for frame in frames:
        count, step_s, last = count + 1, frame.time_s - last.time_s, frame
    return {"frames": count, "duration_s": round(last.time_s + step_s, 3)} | size._asdict()
