import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from oddwatch.live.batching import Batcher
from support.servers import wait_until


class Doubler:
    def __init__(self, on_gpu=False):
        self.on_gpu = on_gpu
        self.batches, self.go = [], threading.Event()

    def run(self, requests):
        self.batches.append(len(requests))
        assert self.go.wait(60)
        return [2 * request for request in requests]


@pytest.mark.parametrize(("on_gpu", "lanes", "batches"), [(False, 2, [1, 1, 2, 2]), (True, 1, [1, 5])])
def test_requests_run_at_once_while_a_lane_is_free_and_the_rest_as_a_batch_for_each_lane(
    on_gpu, lanes, batches
):
    batcher, networks = Batcher(lanes=2), Doubler(on_gpu)
    with ThreadPoolExecutor(6) as cameras:
        outputs = []
        for number in range(lanes):
            outputs.append(cameras.submit(batcher.run, networks, number))
            wait_until(lambda: len(networks.batches) == len(outputs), "the request to run")
        outputs += [cameras.submit(batcher.run, networks, number) for number in range(lanes, 6)]
        wait_until(lambda: sum(map(len, batcher._waiting.get(networks, ()))) == 6 - lanes, "the rest to wait")
        networks.go.set()
    assert [output.result() for output in outputs] == [0, 2, 4, 6, 8, 10]
    assert networks.batches == batches
    assert not batcher._waiting


def test_a_batch_that_fails_tells_its_caller_and_frees_its_lane():
    batcher, networks = Batcher(lanes=1), Doubler()
    networks.go.set()
    with pytest.raises(TypeError):
        batcher.run(networks, None)
    assert batcher.run(networks, 21) == 42
