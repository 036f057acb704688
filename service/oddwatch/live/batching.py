"""Runs the networks for every camera, as one batch of whatever is waiting."""

import queue
import threading
from collections import defaultdict
from concurrent.futures import Future

from oddwatch.scoring.networks import Networks
from oddwatch.scoring.objects import Request
from oddwatch.scoring.scorer import Output

MAX_BATCH = 32


class Batcher:
    """Nobody waits for a batch to fill: requests pile up by themselves while the one before runs.

    Each caller blocks on its one request, which bounds the queue.
    """

    def __init__(self) -> None:
        self._waiting: queue.SimpleQueue[tuple[Networks, Request, Future[Output]] | None] = (
            queue.SimpleQueue()
        )
        threading.Thread(target=self._run, name="networks", daemon=True).start()

    def run(self, networks: Networks, request: Request) -> Output:
        output: Future[Output] = Future()
        self._waiting.put((networks, request, output))
        return output.result()

    def close(self) -> None:
        self._waiting.put(None)

    def _run(self) -> None:
        while self._run_waiting():
            pass

    def _run_waiting(self) -> bool:
        taken = [self._waiting.get()]
        while len(taken) < MAX_BATCH and not self._waiting.empty():
            taken.append(self._waiting.get())
        batches = defaultdict(list)
        for networks, request, future in filter(None, taken):
            batches[networks].append((request, future))
        for networks, batch in batches.items():
            try:
                outputs = networks.run([request for request, _ in batch])
            except Exception as error:
                for _, future in batch:
                    future.set_exception(error)
            else:
                for (_, future), output in zip(batch, outputs, strict=True):
                    future.set_result(output)
        return None not in taken
