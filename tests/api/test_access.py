import pytest
from fastapi import HTTPException
from websockets.exceptions import InvalidStatus

from oddwatch.api.access import COOKIE, GUESS_WINDOW_S, MAX_GUESSES, SESSION_S, TICKET_S, Access
from oddwatch.api.gate import OPEN, READ_ONLY_MAY
from support.service import ADMIN, READER, Client, bearer, serving

PARTNER = "https://partner.example"
STRANGER = "https://stranger.example"


@pytest.fixture(scope="module")
def admin(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("service"), allowed_origins=[PARTNER]) as client:
        yield client


@pytest.fixture
def visitor(admin):
    with Client(admin.address, {}) as client:
        yield client


@pytest.fixture(scope="module")
def routes(admin):
    paths = admin.read("/openapi.json")["paths"]
    routes = [(method.upper(), path) for path in paths for method in paths[path]]
    assert len(routes) > 20
    return routes


def handshake(address, path, headers=None, origin=None):
    try:
        with Client(address, headers or {}) as client, client.socket(path, origin=origin):
            return 101
    except InvalidStatus as refusal:
        return refusal.response.status_code


def test_only_health_and_signing_in_are_open(visitor, routes):
    open_routes = {route for route in routes if visitor.request(*route).status_code != 401}
    assert open_routes == OPEN
    assert [handshake(visitor.address, path) for path in ("/ws/scores", "/ws/events")] == [401, 401]


def test_the_read_only_token_reads_everything_and_changes_nothing(visitor, routes):
    refused = {
        route for route in routes if visitor.request(*route, headers=bearer(READER)).status_code == 403
    }
    assert refused == {route for route in routes if route[0] != "GET"} - OPEN - READ_ONLY_MAY
    assert handshake(visitor.address, "/ws/events", bearer(READER)) == 101


@pytest.mark.parametrize(("token", "role"), [(ADMIN, "admin"), (f" {READER}\n", "read")])
def test_signing_in_gives_a_cookie_that_scripts_and_other_sites_cannot_use(visitor, token, role):
    cookie = visitor.post("/session", json={"token": token}).headers["set-cookie"]
    assert "HttpOnly" in cookie
    assert "SameSite=strict" in cookie
    assert token.strip() not in cookie
    assert visitor.get("/session", headers={"Origin": visitor.address}).json() == {"role": role}
    assert visitor.post("/tickets", headers={"Origin": STRANGER}).status_code == 403
    assert visitor.post("/tickets", headers={"Origin": PARTNER}).status_code == 401
    assert visitor.get("/cameras", headers={"Sec-Fetch-Site": "same-site"}).status_code == 401
    jar = {"Cookie": f"{COOKIE}={visitor.cookies[COOKIE]}"}
    origins = visitor.address, STRANGER, "null", PARTNER
    assert [handshake(visitor.address, "/ws/events", jar, origin) for origin in origins] == [
        101,
        403,
        403,
        401,
    ]
    visitor.delete("/session")
    assert visitor.get("/session").status_code == 401


def test_a_ticket_opens_one_socket_from_an_allowed_origin_and_nothing_else(admin, visitor):
    ticket = admin.post("/tickets").json()["ticket"]
    assert visitor.get("/events", params={"ticket": ticket}).status_code == 401
    tries = [
        handshake(admin.address, f"/ws/events?ticket={ticket}", origin=each)
        for each in (STRANGER, PARTNER, PARTNER)
    ]
    assert tries == [403, 101, 401]


def test_an_allowed_origin_may_call_with_a_token(admin):
    reply = admin.get("/cameras", headers={"Origin": PARTNER})
    assert (reply.status_code, reply.headers["access-control-allow-origin"]) == (200, PARTNER)


def test_failed_sign_ins_are_rate_limited(tmp_path):
    with serving(tmp_path) as client:
        tries = [client.post("/session", json={"token": f"guess {n}"}) for n in range(MAX_GUESSES + 1)]
        assert [reply.status_code for reply in tries] == [401] * MAX_GUESSES + [429]
        assert int(tries[-1].headers["Retry-After"]) <= GUESS_WINDOW_S
        assert client.get("/cameras").status_code == 429


class TestOnAHandedClock:
    now = 1000.0

    @pytest.fixture
    def access(self):
        return Access({"admin": ADMIN, "read": READER}, clock=lambda: self.now)

    def test_guessing_locks_out_one_address_for_a_minute_but_a_stale_token_never(self, access):
        for number in range(2 * MAX_GUESSES):
            for guess, address in (str(number), "guesser"), ("stale", "forgetful"):
                with pytest.raises(HTTPException):
                    access.role_of_token(guess, address)
        assert access.role_of_token(ADMIN, "forgetful") == "admin"
        with pytest.raises(HTTPException, match="429"):
            access.role_of_token(ADMIN, "guesser")
        self.now += GUESS_WINDOW_S
        assert access.role_of_token(ADMIN, "guesser") == "admin"

    def test_a_ticket_expires(self, access):
        ticket = access.ticket()
        self.now += TICKET_S
        with pytest.raises(HTTPException, match="401"):
            access.role_of_ticket(ticket)

    def test_a_cookie_dies_with_time_with_an_edit_and_with_its_token(self, access):
        cookie = access.cookie("read")
        assert access.role_of_cookie(cookie) == "read"
        with pytest.raises(HTTPException, match="401"):
            access.role_of_cookie(f"9{cookie}")
        with pytest.raises(HTTPException, match="401"):
            Access({"admin": ADMIN, "read": "new"}, clock=lambda: self.now).role_of_cookie(cookie)
        self.now += SESSION_S
        with pytest.raises(HTTPException, match="401"):
            access.role_of_cookie(cookie)
