"""Requests generated from the OpenAPI schema, valid and not."""

import socket

import pytest
import requests
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode

from oddwatch.live import ingest
from oddwatch.video import streams
from support.reports import anomaly
from support.service import ADMIN, bearer, serving

EXAMPLES = 25


@pytest.fixture(scope="module")
def dead_url():
    """A port that this test holds, and that refuses connections."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"rtsp://127.0.0.1:{held.getsockname()[1]}/camera"


@pytest.fixture(scope="module")
def client(tmp_path_factory, dead_url):
    connect = streams.connect

    def connect_only_here(url, timeout_s):
        streams.check_url(url)
        return connect(dead_url, timeout_s)

    with pytest.MonkeyPatch.context() as patch:
        # The second of two guards that keep a generated URL from being dialled; `own_urls` is the first.
        patch.setattr(streams, "connect", connect_only_here)
        patch.setattr(ingest, "FIRST_RETRY_S", 600)
        with serving(tmp_path_factory.mktemp("service")) as client:
            yield client


def own_urls(body, url):
    """The body with every text that could be dialled replaced."""
    if isinstance(body, dict):
        return {key: own_urls(value, url) for key, value in body.items()}
    if isinstance(body, bytes) and b":" in body and b"//" in body:
        return b"{"
    return url if isinstance(body, str) and "://" in body else body


def send(case, client, dead_url, realistic):
    case.body = own_urls(case.body, dead_url)
    if realistic:  # Generated names, ids and URLs are hardly ever good ones, and would get no further.
        if isinstance(case.body, dict) and isinstance(case.body.get("url"), str):
            case.body["url"] = dead_url
        if case.path.startswith("/cameras/"):
            client.post("/cameras", json={"name": "gate", "url": dead_url, "paused": True})
            case.path_parameters = {"name": "gate"}
        if case.path.startswith("/events/"):
            case.path_parameters = {"event_id": client.service.events.record(anomaly(), b"jpeg").id}
    # Wrong tokens are rate-limited by address, which must not shield the other routes.
    headers = bearer(ADMIN) | ({"X-Forwarded-For": "sign-ins"} if case.path == "/session" else {})
    with requests.Session() as session:
        session.trust_env = False
        return case.call(base_url=client.address, headers=headers, session=session)


def test_no_request_causes_a_server_error(client, dead_url, subtests):
    statuses = set()

    def check(cases):
        @settings(max_examples=EXAMPLES, suppress_health_check=list(HealthCheck), phases=[Phase.generate])
        @given(cases, st.booleans())
        def each(case, realistic):
            reply = send(case, client, dead_url, realistic)
            statuses.add(reply.status_code)
            assert reply.status_code < 500, reply.text
            assert reply.status_code not in (401, 429) or case.path == "/session"

        each()

    for result in schemathesis.openapi.from_dict(client.read("/openapi.json")).get_all_operations():
        operation = result.ok()
        takes_input = operation.body or operation.query or operation.path_parameters
        modes = GenerationMode if takes_input else [GenerationMode.POSITIVE]
        with subtests.test(operation.label):
            check(st.one_of([operation.as_strategy(generation_mode=mode) for mode in modes]))
    assert statuses >= {200, 201, 204, 404, 422}
