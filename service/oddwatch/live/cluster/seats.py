"""The places in a cluster where a process can be started."""

import math
from dataclasses import dataclass
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

CORES_PER_PROCESS = 2
"""Decoding and the networks run beside Python, but one interpreter can't keep more than this busy."""


@dataclass(frozen=True, slots=True)
class Seat:
    """One process's share of a node."""

    node_id: str
    node: str
    index: int
    cores: float
    gpu: int | None


def seats_of(node: dict[str, Any], *, use_gpus: bool) -> list[Seat]:
    """Given one of `ray.nodes()`. A node that offers no CPU has none."""
    cores = node["Resources"].get("CPU", 0) if node["Alive"] else 0
    gpus = int(node["Resources"].get("GPU", 0)) if use_gpus and cores else 0
    count = max(math.ceil(cores / CORES_PER_PROCESS), gpus)
    return [
        Seat(node["NodeID"], node["NodeName"], index, cores / count, index % gpus if gpus else None)
        for index in range(count)
    ]


def start_actor(kind: type, seat: Seat, *arguments: object, **options: Any) -> Any:
    """It claims none of Ray's resources, since places are given out by measured load."""
    there = NodeAffinitySchedulingStrategy(seat.node_id, soft=False)
    options |= {"num_cpus": 0, "scheduling_strategy": there, "enable_task_events": False}
    actor: Any = ray.remote(**options)(kind)
    return actor.remote(seat, *arguments)


def cause_of(error: Exception) -> str:
    """Ray's errors run to many lines, of which the last says most."""
    return str(error).strip().rpartition("\n")[2].strip()[:300] or type(error).__name__
