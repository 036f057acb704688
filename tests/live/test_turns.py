from concurrent.futures import ThreadPoolExecutor

import pytest

from oddwatch.live.turns import Turns
from support.servers import wait_until


def test_turns_come_in_the_order_asked_and_whoever_steps_aside_goes_last():
    turns, served = Turns(at_once=1), []

    def work(name):
        with turns:
            served.append(name)

    with ThreadPoolExecutor(3) as threads, turns:
        for number in range(3):
            threads.submit(work, number)
            wait_until(lambda number=number: len(turns._waiting) > number, "the thread to queue")
        assert not served
        with turns.aside():
            pass
        assert served == [0, 1, 2]


def test_a_failure_while_aside_neither_loses_a_turn_nor_makes_one():
    turns = Turns(at_once=2)
    with pytest.raises(ZeroDivisionError), turns, turns.aside():
        raise ZeroDivisionError
    assert turns._free == 2


def test_a_thread_that_is_stuck_in_its_turn_does_not_stop_the_others():
    turns = Turns(at_once=1, stuck_s=0.01)
    with turns:
        with turns:
            assert not turns._waiting
        assert turns._free == 1
