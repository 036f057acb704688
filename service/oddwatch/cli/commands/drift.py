import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from oddwatch.cli.progress import console, progress_bars

if TYPE_CHECKING:
    from oddwatch.jobs.drift import Report

NOT_THE_SAME = 3
"""An exit status of its own: 1 is an error, and 2 a wrong flag."""
_VERDICTS = {
    "same": "No drift: this looks like the footage that the model learned from.",
    "drifted": "Drifted: this no longer looks like the footage that the model learned from. Train it again.",
    "unsure": "Unsure: much looks different, but there is too little footage to rule out chance. Give more.",
}


def drift(
    source: Annotated[
        str, typer.Argument(help="A video file, a folder of videos or frames, or a camera URL.")
    ],
    model: Annotated[Path, typer.Option(help="A bundle from `oddwatch train`.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    check: Annotated[
        bool, typer.Option("--check", help=f"Exit with {NOT_THE_SAME} unless the footage looks the same.")
    ] = False,
    fps: Annotated[float | None, typer.Option(help="The frame rate of a source that states none.")] = None,
    seconds: Annotated[float, typer.Option(help="How long to watch a camera URL.")] = 60,
) -> None:
    """Say whether footage still looks like what a model learned, by how much it differs, and where."""
    from oddwatch.jobs.drift import check_drift

    with progress_bars(transient=True) as progress:
        report = check_drift(source, model, fps=fps, camera_s=seconds, progress=progress, note=console.print)
    if as_json:
        print(json.dumps(report.to_json()))
    else:
        _print(report)
    if check and report.drift.verdict != "same":
        raise typer.Exit(NOT_THE_SAME)


def _print(report: "Report") -> None:
    from oddwatch.scoring.drift import MATTERS

    found, test = report.drift, report.drift.test
    print(_VERDICTS[found.verdict])
    print(f"Changed  {found.share:.0%} of the view; {MATTERS:.0%} or more matters")
    print(f"Light    {found.light:.2f} times what the model saw")
    print(
        f"Test     {test.accuracy:.0%} told apart, on {test.n:.1f} independent samples; p = {test.p_value:.2g}"
    )
    if report.boxes:
        rows = ("".join("##" if cell else " ." for cell in row) for row in found.changed)
        print("Where    " + "\n         ".join(rows))
