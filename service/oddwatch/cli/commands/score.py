import io
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Annotated, Literal

import typer

from oddwatch.cli.progress import console, progress_bars
from oddwatch.cli.results import print_csv, print_jsonl, print_table
from oddwatch.errors import SettingsError
from oddwatch.types import FrameResult, Progress

_PRINTERS = {"table": print_table, "jsonl": print_jsonl, "csv": print_csv}


def score(
    source: Annotated[
        str, typer.Argument(help="A video file, a folder of videos or frames, or a camera URL.")
    ],
    model: Annotated[Path | None, typer.Option(help="A bundle from `oddwatch train`.")] = None,
    output_format: Annotated[
        Literal["table", "jsonl", "csv"],
        typer.Option("--format", help="A table of the events, or one line for each frame."),
    ] = "table",
    plot: Annotated[Path | None, typer.Option(help="Draw the scores over time to this picture.")] = None,
    annotate: Annotated[Path | None, typer.Option(help="Write the video, with boxes, to this MP4.")] = None,
    fps: Annotated[float | None, typer.Option(help="The frame rate of a source that states none.")] = None,
    device: Annotated[str | None, typer.Option(help="auto, cpu, cuda or cuda:N.")] = None,
) -> None:
    """Score every frame of a source, and say what is odd, where and why."""
    from oddwatch.jobs.model import load, untrained
    from oddwatch.video.sources import open_source

    scoring = load(model, device=device) if model else untrained()
    clips = open_source(source, fps=fps, fallback_fps=scoring.rate_hz)
    for output in (plot, annotate):
        if (
            output
            and output.exists()
            and Path(source).resolve() in (output.resolve(), output.resolve().parent)
        ):
            raise SettingsError(
                f"{output} is part of the source, and would be overwritten; name another file"
            )
    if annotate and annotate.resolve().parent == Path(source).resolve():
        raise SettingsError(f"{annotate} would become part of the source; name a file in another folder")
    if model is None:
        console.print("No model was used: the scores rest on what the source has shown so far.")
    if isinstance(sys.stdout, io.TextIOWrapper) and clips[0].live:
        sys.stdout.reconfigure(line_buffering=True)

    with ExitStack() as stack:
        results: Iterable[FrameResult]
        if annotate:
            from oddwatch.jobs.annotation import annotated

            shown = annotated(clips, lambda clips: scoring.stream(clips, note=console.print), annotate)
            results = stack.enter_context(closing(shown))
        else:
            results = scoring.stream(clips, note=console.print)
        if plot:
            from oddwatch.jobs.plots import plotted

            results = stack.enter_context(closing(plotted(results, plot)))
        # A bar would garble results that go to the same terminal.
        if not sys.stdout.isatty():
            total = sum(clip.expected_frames or 0 for clip in clips) or None
            results = _counted(results, total, stack.enter_context(progress_bars(transient=True)))
        _PRINTERS[output_format](results)


def _counted(results: Iterable[FrameResult], total: int | None, progress: Progress) -> Iterator[FrameResult]:
    for done, result in enumerate(results, 1):
        progress("Scoring", done, total)
        yield result
