import pytest

from oddwatch.jobs.lessons.papers import Headway
from oddwatch.live.learning.setbacks import STARVED_S, setback_of
from oddwatch.store.jobs import Job


def job(state, cause="first", attempts=0):
    return Job.model_construct(id=1, state=state, cause=cause, attempts=attempts, detail="why")


@pytest.mark.parametrize(
    ("jobs", "noticed"),
    [
        ([job("failed")] * 2, False),
        ([job("running"), job("failed"), job("cancelled"), job("failed"), job("failed")], True),
        ([job("failed", attempts=3)], True),
        ([job("done"), job("failed", attempts=3)], False),
        ([job("rejected", "scene")] * 3, True),
        ([job("rejected", "routine")] * 3, False),
    ],
)
def test_three_tries_in_vain_since_the_last_success_are_a_setback(jobs, noticed):
    assert bool(setback_of(jobs, None)) == noticed


def test_half_an_hour_without_processor_time_is_a_setback():
    assert setback_of([job("running")], Headway(starved_s=STARVED_S / 2)) is None
    assert setback_of([job("running")], Headway(starved_s=STARVED_S)).reason == "starved"
