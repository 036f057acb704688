"""Spreads one file's work over threads: the caller reads and finishes, one prepares, others run the networks."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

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
    with ThreadPoolExecutor(1, "prepare") as first, ThreadPoolExecutor(BATCHES_AHEAD, "networks") as second:
        for batch in _batches(frames, networks.batch_frames):
            pending.append(second.submit(answer, first.submit(list, map(prepare, batch))))
            while pending and (len(pending) > BATCHES_AHEAD or pending[0].done()):
                yield from pending.popleft().result()
        while pending:
            yield from pending.popleft().result()


def _batches(frames: Iterable[Frame], size: int) -> Iterator[list[Frame]]:
    batch: list[Frame] = []
    for frame in frames:
        batch.append(frame)
        width, height = frame.picture.size
        if len(batch) * max(1, width * height / FRAME_PIXELS) >= size:
            yield batch
            batch = []
    yield batch
