"""Frame results as text on standard output, written as they come."""

import csv
import json
import sys
from collections.abc import Iterable

from oddwatch.jobs.cells import as_text
from oddwatch.types import Event, FrameResult


def print_jsonl(results: Iterable[FrameResult]) -> None:
    for result in results:
        print(json.dumps(result.to_json()))


def print_csv(results: Iterable[FrameResult]) -> None:
    """One row a frame, with its highest region."""
    writer = csv.writer(sys.stdout, lineterminator="\n")
    for number, result in enumerate(results):
        row: dict[str, object] = {} if result.clip is None else {"clip": as_text(result.clip)}
        row |= {key: value for key, value in result.to_json().items() if key not in ("regions", "clip")}
        top = result.regions[0] if result.regions else None
        row |= {"alert": int(result.alert), "reason": top and top.reason, "detail": top and top.detail}
        row |= zip(("left", "top", "right", "bottom"), top.box if top else [None] * 4, strict=True)
        writer.writerows([row, row.values()] if number == 0 else [row.values()])


def print_table(results: Iterable[FrameResult]) -> None:
    """One row an event, as it ends, and then the totals."""
    frames, events, highest = 0, 0, 0.0
    try:
        for result in results:
            frames, highest = frames + 1, max(highest, result.score)
            for event in result.events:
                if event.state == "ended":
                    if not events:
                        print(f"{'start_s':>8} {'end_s':>8} {'peak':>5}  {'reason':<10}  {'box':<19}  detail")
                    print(_row(event))
                    events += 1
    finally:
        if frames:
            print(f"frames {frames}, events {events}, highest score {highest:.2f} (0.5 alerts)")


def _row(event: Event) -> str:
    box = ",".join(map(str, event.box))
    row = f"{event.start_s:8.2f} {event.end_s:8.2f} {event.peak_score:5.2f}  {event.reason:<10}  {box:<19}  "
    return row + event.detail + ("" if event.clip is None else f" (clip {event.clip})")
