"""Labels files: a table with a row for each event, as a spreadsheet saves it."""

import csv
import difflib
import io
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Literal

from oddwatch.errors import LabelsError

Unit = Literal["frames", "seconds"]

_CLIP = ("clip", "video", "file")
_ENDS: dict[Unit, tuple[tuple[str, ...], tuple[str, ...]]] = {
    "frames": (("first_frame", "start_frame"), ("last_frame", "end_frame")),
    "seconds": (("start_s", "start_seconds", "start_time"), ("end_s", "end_seconds", "end_time")),
}


@dataclass(frozen=True, slots=True)
class Span:
    """One labelled event. Both ends are included, and frames count from zero."""

    first: float
    last: float
    unit: Unit = "frames"


@dataclass(frozen=True, slots=True)
class _Table:
    delimiter: str
    unit: Unit
    header: list[str]
    columns: list[int]
    """Those of the clip, the start and the end."""
    rows: list[tuple[int, list[str]]]
    """Each with its line's number."""


def read_labels(path: Path, clips: Sequence[str]) -> dict[str, list[Span]]:
    """The events of each of the named clips. One that the file doesn't mention is all normal."""
    table = _table(path)
    by_key = {_key(clip): clip for clip in clips}
    spans: dict[str, list[Span]] = {clip: [] for clip in clips}
    for line, row in table.rows:
        try:
            if any(row[len(table.header) :]):
                raise ValueError("it has more cells than the header; write decimals with a point")
            name, first, last = (row[column] if column < len(row) else "" for column in table.columns)
            clip = (
                name
                if name in spans
                else by_key.get(_key(name), by_key.get(_key(PureWindowsPath(name).stem)))
            )
            if clip is None:
                nearest = difflib.get_close_matches(name, clips, n=1, cutoff=0)[0]
                raise ValueError(f"no test clip is called {name!r}; the nearest is {nearest!r}")
            if first or last:
                span = _span(first, last, table)
                if span not in spans[clip]:
                    spans[clip].append(span)
        except ValueError as error:
            raise LabelsError(f"{path}, line {line}: {error}") from None
    return spans


def _key(name: str) -> str:
    """Spreadsheets turn 01 into 1, and people don't mind case."""
    return re.sub(r"^0*(\d+)(\.0+)?$", r"\1", name.casefold())


def _table(path: Path) -> _Table:
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    for delimiter in ",;\t":
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        try:
            rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
        except csv.Error as error:
            raise LabelsError(f"{path}, line {reader.line_num}: {error}; save it as CSV UTF-8") from None
        for number, (_, row) in enumerate(rows):
            header = ["_".join(re.findall(r"[a-z]+", cell.casefold())) for cell in row]
            for unit, ends in _ENDS.items():
                columns = [
                    [at for at, cell in enumerate(header) if cell in names] for names in (_CLIP, *ends)
                ]
                if all(columns):
                    body = [(line, cells) for line, cells in rows[number + 1 :] if any(cells)]
                    return _Table(delimiter, unit, row, [found[0] for found in columns], body)
    raise LabelsError(
        f"{path}: no row names the columns; save it as CSV UTF-8 with the header "
        "clip,first_frame,last_frame or clip,start_s,end_s"
    )


def _span(first: str, last: str, table: _Table) -> Span:
    _, first_column, last_column = table.columns
    span = Span(_value(first, first_column, table), _value(last, last_column, table), table.unit)
    if span.last < span.first:
        raise ValueError(f"the event ends at {last}, before it starts at {first}")
    return span


def _value(cell: str, column: int, table: _Table) -> float:
    # Where semicolons part the cells, the comma is the decimal mark. In a count of frames, neither is.
    grouping = ".," if table.unit == "frames" else "." if table.delimiter == ";" else ","
    if re.fullmatch(rf"[1-9]\d{{0,2}}[{grouping}]\d{{3}}", cell):
        raise ValueError(f"{cell!r} may hold thousands or decimals; write it with no thousands separator")
    try:
        parts = [float(part) for part in cell.replace(",", ".").split(":")]
    except ValueError:
        parts = [math.nan]
    if all(0 <= part < math.inf for part in parts):
        if table.unit == "seconds" and len(parts) <= 3:
            return sum(part * 60**place for place, part in enumerate(reversed(parts)))
        if len(parts) == 1 and parts[0].is_integer():
            return int(parts[0])
    wanted = "a whole number from 0" if table.unit == "frames" else "seconds, or a time such as 1:02.5"
    raise ValueError(f"{table.header[column]!r} is {repr(cell) if cell else 'empty'}; give {wanted}")
