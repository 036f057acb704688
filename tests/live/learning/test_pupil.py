import os
import signal
import time
from types import SimpleNamespace

import psutil
import pytest

from oddwatch.jobs.lessons.papers import Lesson
from oddwatch.live.learning.pupil import INSISTENT_NICENESS, LOWEST_PRIORITY, WEIGH_EVERY_S, Pupil


@pytest.fixture
def clock():
    return SimpleNamespace(now_s=0)


@pytest.fixture
def pupil(tmp_path, clock):
    pupil = Pupil(
        Lesson(footage=[], preset="lite", weights=None, device="cpu"), tmp_path, lambda: clock.now_s
    )
    yield pupil
    pupil.stop()
    pupil.process.wait(60)


def test_a_starved_process_starts_again_at_a_higher_priority_and_then_says_what_it_lacks(pupil, clock):
    def starve():
        pupil.process.send_signal(signal.SIGSTOP)
        clock.now_s += WEIGH_EVERY_S
        pupil.give_way(False)
        return pupil.process

    first = pupil.process
    assert psutil.Process(first.pid).nice() == LOWEST_PRIORITY
    second = starve()
    assert first.wait(60) < 0
    assert psutil.Process(second.pid).nice() == min(os.nice(0) + INSISTENT_NICENESS, LOWEST_PRIORITY)
    assert (pupil.is_over(), pupil.headway().waiting_for) == (False, None)

    assert starve() is second
    assert pupil.headway().waiting_for.startswith("processor time")
    assert pupil.headway().starved_s == WEIGH_EVERY_S


def test_a_process_that_gives_way_pauses_even_while_it_only_imports(pupil):
    pupil.give_way(True)
    process = psutil.Process(pupil.process.pid)

    def sleeps_for_a_second():
        before = process.cpu_times()
        time.sleep(1)
        return process.cpu_times()[:2] == before[:2] and process.status() == psutil.STATUS_SLEEPING

    while not sleeps_for_a_second():
        assert not pupil.is_over(), "it ran to its end with no pause"
