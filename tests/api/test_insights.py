import time

import pytest

from support.reports import anomaly
from support.servers import wait_until
from support.service import serving


def test_past_scores_are_compared_at_the_sensitivity_that_they_were_made_with(tmp_path):
    cameras = {"gate": {"url": "demo:plaza", "paused": True, "sensitivity": 1}}
    with serving(tmp_path, cameras=cameras) as client:
        log, now = client.service.sensitivities, int(time.time())
        wait_until(lambda: len(log.changes("gate")) == 2, "the sensitivity to be noted")
        after = int(log.changes("gate")[-1][0]) + 1
        client.service.history.add({("gate", now - 600): 0.4, ("gate", after): 0.4})
        for at in now - 90_000, now - 300, after:
            client.service.events.record(anomaly(at=at, peak_score=0.6))
        wait_until(lambda: time.time() > after, "that second to come")
        reply = client.read("/cameras/gate/what-if")
        alerts = {each["sensitivity"]: each["alerts"] for each in reply["estimates"]}
        assert (reply["watched_s"], alerts[-1], alerts[0], alerts[1]) == (2, 0, 1, 3)


@pytest.mark.parametrize(("route", "key", "nothing"), [("map", "patches", []), ("what-if", "watched_s", 0)])
def test_a_new_camera_has_nothing_to_show_yet(tmp_path, route, key, nothing):
    with serving(tmp_path, cameras={"gate": {"url": "demo:plaza", "paused": True}}) as client:
        assert client.read(f"/cameras/gate/{route}")[key] == nothing
        assert client.get(f"/cameras/yard/{route}").status_code == 404
