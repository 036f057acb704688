"""Runs the networks for every camera: at once while a core is free, else in batches of whatever waits."""

import threading
from collections import defaultdict
from concurrent.futures import Future

from oddwatch.live.turns import Turns
from oddwatch.scoring.networks import Networks
from oddwatch.scoring.objects import Request
from oddwatch.scoring.scorer import Output

_Batch = dict[Future[Output], Request]


class Batcher:
    """The callers' own threads do the work, so a request that need not wait is handed to nobody.

    Nobody waits for a batch to fill: requests pile up by themselves while every lane is taken. They are dealt
    into a batch for each lane, since a batch runs on one core. Each caller blocks on its one request, which
    bounds the pile.
    """

    def __init__(self, lanes: int | None = None) -> None:
        """`lanes` is how many batches may run at once: by default, one for each core. A GPU is one lane."""
        self._cores, self._gpu = Turns(lanes), Turns(1)
        self._waiting: dict[Networks, list[_Batch]] = defaultdict(list)
        self._lock = threading.Lock()

    def run(self, networks: Networks, request: Request) -> Output:
        output: Future[Output] = Future()
        lanes = self._gpu if networks.on_gpu else self._cores
        with self._lock:
            batches = self._waiting[networks]
            if len(batches) < lanes.at_once:
                batches.append({})
            batch = min(batches, key=len)
            batch[output] = request
            first = len(batch) == 1
        if first:  # It runs the batch, for those who join it meanwhile too.
            with lanes:
                with self._lock:
                    batches.remove(batch)
                    if not batches:
                        del self._waiting[networks]
                _run(networks, batch)
        return output.result()


def _run(networks: Networks, batch: _Batch) -> None:
    try:
        outputs = dict(zip(batch, networks.run(list(batch.values())), strict=True))
    except Exception as error:
        for future in batch:
            future.set_exception(error)
    else:
        for future, output in outputs.items():
            future.set_result(output)
