"""Keeps the networks busy on one batch of a file's frames while the next is being read."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

from oddwatch.scoring.networks import Networks
from oddwatch.scoring.objects import Objects, Request

Item = TypeVar("Item")
BATCHES_AHEAD = 2


def pipelined(
    items: Iterable[tuple[Item, Request | None]], networks: Networks
) -> Iterator[tuple[Item, Objects | None]]:
    """Each item, in order, with the answer to its request."""
    items = iter(items)
    pending: deque[tuple[list[tuple[Item, Request | None]], Future[list[Objects]]]] = deque()
    with ThreadPoolExecutor(BATCHES_AHEAD, "networks") as pool:
        while (batch := list(islice(items, networks.batch_frames))) or pending:
            if batch:
                pending.append(
                    (batch, pool.submit(networks.run, [request for _, request in batch if request]))
                )
            while pending and (not batch or len(pending) > BATCHES_AHEAD or pending[0][1].done()):
                done, future = pending.popleft()
                outputs = iter(future.result())
                yield from ((item, next(outputs) if request else None) for item, request in done)
