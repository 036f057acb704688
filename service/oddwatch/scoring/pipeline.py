"""Spreads one file's work over threads: the caller reads and finishes, one prepares, others run the networks."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from oddwatch.errors import SourceError
from oddwatch.scoring.networks import Networks
from oddwatch.scoring.objects import Objects, Request
from oddwatch.types import Frame

Item = TypeVar("Item")
BATCHES_AHEAD = 3
FRAME_PIXELS = 1280 * 720
"""A larger frame counts as several, so that batches of 4K take no more memory."""


def pipelined(
    frames: Iterable[Frame], prepare: Callable[[Frame], tuple[Item, Request | None]], networks: Networks
) -> Iterator[tuple[Item, Objects | None]]:
    """What `prepare` makes of each frame, in order, with the answer to its request."""

    def answer(prepared: Future[list[tuple[Item, Request | None]]]) -> list[tuple[Item, Objects | None]]:
        batch = prepared.result()
        outputs = iter(networks.run([request for _, request in batch if request]))
        return [(item, next(outputs) if request else None) for item, request in batch]

    pending: deque[Future[list[tuple[Item, Objects | None]]]] = deque()
    batch: list[Frame] = []
    failure: SourceError | None = None
    with ThreadPoolExecutor(1, "prepare") as first, ThreadPoolExecutor(BATCHES_AHEAD, "networks") as second:

        def submit(batch: list[Frame]) -> None:
            pending.append(second.submit(answer, first.submit(lambda: [prepare(each) for each in batch])))

        try:
            for frame in frames:
                batch.append(frame)
                if len(batch) * max(1, math.prod(frame.picture.size) / FRAME_PIXELS) >= networks.batch_frames:
                    submit(batch)
                    batch = []
                while pending and (len(pending) > BATCHES_AHEAD or pending[0].done()):
                    yield from pending.popleft().result()
        except SourceError as error:  # What was read before it still gets its results.
            failure = error
        submit(batch)
        while pending:
            yield from pending.popleft().result()
    if failure:
        raise failure


def one_by_one(
    frames: Iterable[Frame], prepare: Callable[[Frame], tuple[Item, Request | None]], networks: Networks
) -> Iterator[tuple[Item, Objects | None]]:
    """What `pipelined` gives, with no frame read before the last is answered."""
    for item, request in map(prepare, frames):
        yield item, networks.run([request])[0] if request else None
