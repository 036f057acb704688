"""Requests generated from the OpenAPI schema, valid and not."""

import socket

import pytest
import requests
import schemathesis
from hypothesis import HealthCheck, settings

from oddwatch.live import ingest
from oddwatch.video import streams
from support.reports import anomaly
from support.service import ADMIN, bearer, serving


@pytest.fixture(scope="module")
def dead_url():
    """A port that this test holds, and that refuses connections."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"rtsp://127.0.0.1:{held.getsockname()[1]}/camera"


@pytest.fixture(scope="module")
def client(tmp_path_factory, dead_url):
    connect = streams._connect

    def connect_only_here(url, timeout_s):
        streams.check_url(url)
        return connect(dead_url, timeout_s)

    with pytest.MonkeyPatch.context() as patch:
        # The second of two guards that keep a generated URL from being dialled; `own_urls` is the first.
        patch.setattr(streams, "_connect", connect_only_here)
        patch.setattr(ingest, "FIRST_RETRY_S", 600)
        with serving(tmp_path_factory.mktemp("service")) as client:
            yield client


@pytest.fixture(scope="module")
def api(client):
    return schemathesis.openapi.from_dict(client.read("/openapi.json"))


def own_urls(body, url):
    """The body with every text that could be dialled replaced."""
    if isinstance(body, dict):
        return {key: own_urls(value, url) for key, value in body.items()}
    if isinstance(body, bytes) and b":" in body and b"//" in body:
        return b"{"
    return url if isinstance(body, str) and "://" in body else body


schema = schemathesis.pytest.from_fixture("api")


@schema.parametrize()
@settings(max_examples=15, suppress_health_check=list(HealthCheck))
def test_no_request_causes_a_server_error(case, client, dead_url):
    case.body = own_urls(case.body, dead_url)
    # Generated names and URLs are hardly ever good ones, so half of the requests are given real ones.
    real = len(repr((case.body, case.query))) % 2 == 0
    if real and isinstance(case.body, dict) and isinstance(case.body.get("url"), str):
        case.body["url"] = dead_url
    if real and "name" in case.path_parameters:
        client.post("/cameras", json={"name": "gate", "url": dead_url, "paused": True})
        case.path_parameters["name"] = "gate"
    if real and "event_id" in case.path_parameters:
        case.path_parameters["event_id"] = client.service.events.record(anomaly(), b"jpeg").id
    # Wrong tokens are rate-limited by address, which must not shield the other routes.
    headers = bearer(ADMIN) | ({"X-Forwarded-For": "192.0.2.1"} if case.path == "/session" else {})
    with requests.Session() as session:
        session.trust_env = False
        reply = case.call(base_url=client.address, headers=headers, session=session)
    assert reply.status_code < 500, reply.text
    assert reply.status_code not in (401, 429) or case.path == "/session"
