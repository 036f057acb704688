"""A bundle's tallies as a map for people: where things move, which way and how fast."""

from dataclasses import dataclass

import numpy as np

from oddwatch.scoring.bundle import Bundle
from oddwatch.scoring.cues import direction, speed
from oddwatch.scoring.grid import Grid
from oddwatch.types import Floats

PATCH_CELLS = 2
"""A patch's side. At one cell, arrows would be too small to read."""
LEAST_TRAFFIC = 0.03
"""Of the busiest patch's. Below it are stray points, not a path."""
OTHER_WAY = 0.3
"""A place is two-way if the opposite of its main way has this share of the main way's traffic."""


@dataclass(frozen=True, slots=True)
class Patch:
    """`box` is in fractions of the picture, `traffic` is 1 at the busiest patch, and 0° is right, 90° down."""

    box: tuple[float, float, float, float]
    traffic: float
    heading_deg: float
    two_way: bool
    speed_widths_s: float


def flow_map(bundle: Bundle) -> list[Patch]:
    if bundle.size is None or not {"direction", "speed"} <= bundle.tallies.keys():
        return []
    ways = _pooled(bundle.tallies["direction"]["seconds"])
    speeds = _pooled(bundle.tallies["speed"]["across"] + bundle.tallies["speed"]["along"])
    traffic = ways.sum(axis=-1)
    side = np.tile(PATCH_CELLS * Grid(bundle.size).cell_px / np.array(bundle.size), 2)
    patches = []
    for row, column in np.argwhere(traffic > LEAST_TRAFFIC * traffic.max()):
        box = (side * [column, row, column + 1, row + 1]).clip(0, 1).round(4)
        share = float(traffic[row, column] / traffic.max())
        speed_widths_s = _median_px_s(speeds[row, column]) / bundle.size.width
        patches.append(
            Patch(
                tuple(box.tolist()), round(share, 3), *_main_way(ways[row, column]), round(speed_widths_s, 4)
            )
        )
    return patches


def _pooled(counts: Floats) -> Floats:
    for axis in 0, 1:
        counts = np.add.reduceat(counts, np.arange(0, counts.shape[axis], PATCH_CELLS), axis)
    return counts


def _main_way(seconds: Floats) -> tuple[float, bool]:
    around = seconds + (np.roll(seconds, 1) + np.roll(seconds, -1)) / 2
    main = int(around.argmax())
    opposite = around[(main + direction.BINS // 2) % direction.BINS]
    return main * 360 / direction.BINS, bool(opposite >= OTHER_WAY * around[main])


def _median_px_s(seconds: Floats) -> float:
    below = np.concatenate([[0], seconds.cumsum()])
    return float(np.exp(np.interp(below[-1] / 2, below, speed.LOG_SPEEDS)))
