"""Which seat a camera goes to. A cost is in cores, and a load is the share of a seat's cores that is taken."""

import math
from collections.abc import Callable, Iterable, Mapping

from oddwatch.live.cluster.seats import Seat

FIRST_COST = 0.1
"""Of a camera that has not been measured: a small and busy one."""
LEAST_COST = 0.02
"""A camera that is offline will be back."""
COST_MEMORY_S = 30.0
BUSY = 0.7
WORTHWHILE = 0.8
"""A move must leave its goal with less than this share of the load that it relieves, so none is undone."""

Tenants = Mapping[Seat, Mapping[str, float]]
"""Each seat's cameras, with their costs."""


class Cost:
    """What a camera takes of a core, from the time that its worker reports."""

    def __init__(self) -> None:
        self.cores = FIRST_COST
        self._last: tuple[float, float] | None = None

    def note(self, spent_s: float, now_s: float) -> None:
        """`spent_s` runs from a worker's start, and so falls when there is a new one."""
        if self._last and spent_s >= self._last[0] and (elapsed_s := now_s - self._last[1]) > 0:
            lately = (spent_s - self._last[0]) / elapsed_s
            weight = 1 - math.exp(-elapsed_s / COST_MEMORY_S)
            self.cores = max(LEAST_COST, self.cores + weight * (lately - self.cores))
        self._last = spent_s, now_s


def loads_of(tenants: Tenants) -> dict[Seat, float]:
    return {seat: sum(costs.values()) / seat.cores for seat, costs in tenants.items()}


def best_seat(loads: Mapping[Seat, float], cost: float) -> Seat:
    """Among equals, one with a GPU, and then another node before another process on the same."""
    return min(
        loads, key=lambda seat: (round(loads[seat] + cost / seat.cores, 3), seat.gpu is None, seat.index)
    )


def relief(tenants: Tenants, may_move: Callable[[str, Seat, bool], bool]) -> tuple[str, Seat] | None:
    """The camera to move next, and where to. `may_move` is given those, and whether its own seat is busy."""
    loads = loads_of(tenants)
    for source in sorted(loads, key=loads.__getitem__, reverse=True):
        for camera, cost in sorted(tenants[source].items(), key=lambda tenant: -tenant[1]):
            goal = best_seat(loads, cost)
            helps = loads[goal] + cost / goal.cores < WORTHWHILE * loads[source]
            if helps and may_move(camera, goal, loads[source] > BUSY):
                return camera, goal
    return None


def training_seat(loads: Mapping[Seat, float], jobs: Iterable[Seat]) -> Seat:
    """On a node with no job yet: one with a GPU, and then the one with most cores to spare."""
    taken = {seat.node_id for seat in jobs}
    spare = dict.fromkeys((seat.node_id for seat in loads), 0.0)
    for seat, load in loads.items():
        spare[seat.node_id] += seat.cores * (1 - load)
    return min(
        loads, key=lambda seat: (seat.node_id in taken, seat.gpu is None, -spare[seat.node_id], loads[seat])
    )
