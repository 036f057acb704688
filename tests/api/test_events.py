import csv
import io
import json
import threading

import pytest
from websockets.exceptions import InvalidStatus

from oddwatch.store.events import EventReport
from support.reports import anomaly
from support.service import serving

NOON = 4_102_488_000  # 2100-01-01 12:00 UTC, which retention leaves alone.


@pytest.fixture
def client(tmp_path):
    with serving(tmp_path) as client:
        yield client


def test_pages_hold_each_event_once_though_more_arrive(client):
    ids = [client.service.events.record(anomaly()).id for _ in range(6)]
    pages = [client.read("/events", limit=3)]
    client.service.events.record(anomaly())
    pages.append(client.read("/events", limit=3, before=pages[0]["next"]))
    assert [event["id"] for page in pages for event in page["events"]] == ids[::-1]
    assert (pages[0]["seq"], pages[1]["next"]) == (6, None)


def test_filters_narrow_the_list(client):
    record = client.service.events.record
    record(anomaly(at=NOON))
    record(anomaly(at=NOON + 3600, camera="yard", reason="dwell", peak_score=0.6))
    record(
        EventReport(
            camera="gate", kind="offline", started_at=NOON - 1, seen_at=NOON, reason="offline", detail=""
        )
    )
    client.put("/events/1/verdict", json={"verdict": "real"})
    for filters, ids in [
        ({"camera": "gate"}, [1, 3]),
        ({"camera": "gate", "kind": "anomaly"}, [1]),
        ({"reason": "dwell"}, [2]),
        ({"verdict": "real"}, [1]),
        ({"verdict": "none"}, [2, 3]),
        ({"min_score": 0.7}, [1]),
        ({"since": "2100-01-01T12:00"}, [1, 2]),
        ({"since": "2100-01-01T13:00+01:00", "until": "2100-01-01T13:00Z"}, [1]),
        ({"state": "ended"}, []),
        ({"camera": "' OR 1=1 --"}, []),
    ]:
        assert [event["id"] for event in client.events(**filters)] == ids, filters
    assert client.put("/events/3/verdict", json={"verdict": "real"}).status_code == 409


def test_the_export_holds_text_that_a_spreadsheet_leaves_as_text(client):
    details = ["=1+1", " @SUM(A1)", "-2", 'a "b", c\nd; =1', "Café"]
    for detail in details:
        client.service.events.record(anomaly(detail=detail))
    client.service.events.record(anomaly(camera="yard"))
    export = client.get("/events.csv", params={"camera": "gate"}).content.decode("utf-8-sig")
    rows = list(csv.DictReader(io.StringIO(export)))[::-1]
    assert [row["detail"] for row in rows] == ["'=1+1", "' @SUM(A1)", "'-2", *details[3:]]
    assert (rows[0]["id"], rows[0]["peak_score"], rows[0]["verdict"]) == ("1", "0.8", "")


def test_deleting_an_event_deletes_its_media(client):
    event = client.service.events.record(anomaly(), b"jpeg")
    assert client.get(event.snapshot_url).content == b"jpeg"
    assert client.get(f"/events/{event.id}/clip.mp4").status_code == 404
    assert client.delete(f"/events/{event.id}").status_code == 204
    assert [client.get(url).status_code for url in (f"/events/{event.id}", event.snapshot_url)] == [404, 404]
    assert not any(client.service.folder.media.iterdir())


def test_a_subscriber_that_comes_and_goes_amid_changes_gets_each_once(client):
    total = 600
    writer = threading.Thread(target=lambda: [client.service.events.record(anomaly()) for _ in range(total)])
    writer.start()
    seqs = [0]
    for count in 1, 7, 40, 2, 300, 250:
        with client.socket(f"/ws/events?after={seqs[-1]}", max_queue=None) as socket:
            seqs += [json.loads(socket.recv(60))["seq"] for _ in range(count)]
    writer.join()
    assert seqs == list(range(total + 1))


def test_with_no_after_a_subscriber_gets_only_what_is_new(client):
    client.service.events.record(anomaly())
    with client.socket("/ws/events") as socket:
        client.put("/events/1/verdict", json={"verdict": "normal"})
        change = json.loads(socket.recv(60))
    assert change == client.read("/events/1") | {"change": "verdict", "verdict": "normal", "seq": 2}


@pytest.mark.parametrize(
    ("path", "status"),
    [("/ws/events?after=99", 409), ("/ws/events?after=x", 422), ("/ws/scores?camera=x", 404)],
)
def test_a_socket_that_could_never_deliver_is_refused(client, path, status):
    with pytest.raises(InvalidStatus) as refusal:
        client.socket(path).close()
    assert refusal.value.response.status_code == status
    assert json.loads(refusal.value.response.body)["detail"]
