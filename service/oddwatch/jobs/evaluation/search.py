"""Grid search for the weights that rank labelled frames best."""

import itertools
from collections.abc import Callable

import numpy as np

from oddwatch.types import Floats

GRID = (1.0, 0.5, 2.0, 0.25, 4.0, 0.0)  # Mildest first, since the first of equals wins.
_WHOLE_GRID_UP_TO = 4  # 1,296 points. With more weights, the search moves along one axis at a time.


def search_weights(merit: Callable[[Floats], float | None], count: int) -> Floats:
    """The `count` weights of highest merit. They stay at 1 unless something is strictly better."""

    def value(weights: tuple[float, ...]) -> float:
        return (merit(np.array(weights)) or 0.0) if any(weights) else -1.0

    if count <= _WHOLE_GRID_UP_TO:
        return np.array(max(itertools.product(GRID, repeat=count), key=value))
    best = (1.0,) * count
    while True:
        moves = [(*best[:axis], weight, *best[axis + 1 :]) for weight in GRID for axis in range(count)]
        moved = max([best, *moves], key=value)
        if moved == best:
            return np.array(best)
        best = moved
