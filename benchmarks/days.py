"""Three drawn days and nights on the whole service, from a cold start, by a fast clock.

    python benchmarks/days.py

Nobody gives a verdict. Needs the `dev` extra. Exits with 1 if a target is missed.
"""

import argparse
import itertools
import os
import sys
import tempfile
from functools import partial
from pathlib import Path

from oddwatch.video.plaza import Oddity, Plaza, day_and_night

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.days import CAMERA, Stage, pictures_of

DAYS = 3
KINDS = ("runner", "lawn", "wrong_way", "lingerer")
EARLY_ODDITIES = 2
"""On each day but the last, so that the sample has something to leave out."""
LAST_DAY_EVERY_S = 20
STAYS_S = 15
INFRARED_BELOW = 0.2
SLACK_S, SLACK_PX = 1.0, 12
MOST_FALSE, LEAST_CAUGHT = 2, 0.9


def planted(day_s):
    """Each day begins at noon."""
    kinds, last_s = itertools.cycle(KINDS), (DAYS - 1) * day_s
    early = [(index + 0.75) * day_s / EARLY_ODDITIES for index in range((DAYS - 1) * EARLY_ODDITIES)]
    last = range(last_s + 2, DAYS * day_s - STAYS_S, LAST_DAY_EVERY_S)
    return tuple(Oddity(next(kinds), start_s, STAYS_S) for start_s in [*early, *last])


def shows(event, oddity):
    """Whether the event's box lies on the oddity at some moment of both."""
    left, top, right, bottom = event["box"]
    first_s, last_s = (
        max(event["start_s"] - SLACK_S, oddity.start_s),
        min(event["end_s"], oddity.end_s + SLACK_S),
    )
    boxes = (oddity.box(tenth / 10) for tenth in range(round(10 * first_s), round(10 * last_s) + 1))
    return any(
        box[0] - SLACK_PX < right
        and box[1] - SLACK_PX < bottom
        and left < box[2] + SLACK_PX
        and top < box[3] + SLACK_PX
        for box in filter(None, boxes)
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--day-s", type=int, default=300, help="seconds of footage that stand for a day")
    parser.add_argument("--seed", type=int, default=11)
    options = parser.parse_args()
    day_s, light = options.day_s, partial(day_and_night, day_s=options.day_s)
    plaza = Plaza(seed=options.seed, oddities=planted(day_s), light=light)
    stage = Stage(speed=86_400 / day_s)

    # The sample shrinks with the day: a fifth of one to start from, and three fifths at most.
    limits = {"first_s": day_s / 5 - 1, "sample_s": 3 * day_s / 5}
    with tempfile.TemporaryDirectory() as folder, stage.serving(Path(folder), **limits) as client:
        for day in range(1, DAYS + 1):
            stage.play(pictures_of(plaza), day_s)
            print(f"day {day}: using {client.read(f'/cameras/{CAMERA}')['model_in_use']}", file=sys.stderr)
        client.patch(f"/cameras/{CAMERA}", json={"paused": True})
        client.event_when(lambda _: all(event["state"] == "ended" for event in client.events()))
        anomalies, jobs = client.events(kind="anomaly"), client.read("/jobs")[::-1]
        notices = [event["kind"] for event in client.events() if event["kind"] != "anomaly"]

    for job in jobs:
        print(f"job {job['id']} at {job['created_at']} ({job['cause']}): {job['state']}: {job['detail']}")
    print(f"notices: {', '.join(notices) or 'none'}")
    false = [event for event in anomalies if not any(shows(event, oddity) for oddity in plaza.oddities)]
    for event in false:
        print(f"false alert at {event['start_s']:.0f} s, by {event['model']}: {event['detail']}")
    by_day = [sum(event["start_s"] // day_s == day for event in false) for day in range(DAYS)]
    print(f"false alerts on each day: {by_day} (target for the last: at most {MOST_FALSE})")
    passed = by_day[-1] <= MOST_FALSE
    last_day = [oddity for oddity in plaza.oddities if oddity.start_s >= (DAYS - 1) * day_s]
    for name, infrared in ("day", False), ("night", True):
        wanted = [each for each in last_day if (light(each.start_s) < INFRARED_BELOW) == infrared]
        missed = [each for each in wanted if not any(shows(event, each) for event in anomalies)]
        caught = len(wanted) - len(missed)
        print(
            f"caught by {name}: {caught} of {len(wanted)} (target: {LEAST_CAUGHT:.0%})",
            *missed,
            sep="\n  missed ",
        )
        passed &= caught >= LEAST_CAUGHT * len(wanted)
    print(f"CPU time, with training: {sum(os.times()[:4]):.0f} s")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
