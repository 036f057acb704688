"""Checks each request's origin, credentials and size before any of its body is read.

A new route is closed by default: reading needs either token, and any other method the admin one.
"""

from collections.abc import Collection

from fastapi import HTTPException
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from oddwatch.api.access import COOKIE, Access, Role, unauthorized
from oddwatch.api.pages import PAGES
from oddwatch.settings import Settings

OPEN = {("GET", "/healthz"), ("GET", "/readyz"), ("POST", "/session"), ("DELETE", "/session")}
READ_ONLY_MAY = {("POST", "/tickets")}
UPLOADS = {"/score", "/jobs"}
MAX_JSON_BYTES = 1_000_000


def address_of(connection: HTTPConnection) -> str:
    return connection.client.host if connection.client else ""


class Gate:
    def __init__(self, app: ASGIApp, access: Access, settings: Settings) -> None:
        self._app = app
        self._access = access
        self._settings = settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        connection = HTTPConnection(scope)
        limit_bytes = self._settings.uploads.max_bytes if scope["path"] in UPLOADS else MAX_JSON_BYTES
        try:
            _admit(connection, self._access, self._settings.allowed_origins)
            _check_size(int(connection.headers.get("content-length", 0)), limit_bytes)
        except HTTPException as refusal:
            reply = JSONResponse({"detail": refusal.detail}, refusal.status_code, refusal.headers)
            return await reply(scope, receive, send)
        received_bytes = 0

        async def counted() -> Message:  # A chunked body declares no length.
            nonlocal received_bytes
            message = await receive()
            received_bytes += len(message.get("body", b""))
            _check_size(received_bytes, limit_bytes)
            return message

        return await self._app(scope, counted, send)


def _check_size(size_bytes: int, limit_bytes: int) -> None:
    if size_bytes > limit_bytes:
        raise HTTPException(413, f"the request is larger than the limit of {limit_bytes:,} bytes")


def _admit(connection: HTTPConnection, access: Access, allowed_origins: Collection[str]) -> None:
    method = connection.scope.get("method", "GET").replace("HEAD", "GET")
    route = method, connection.scope["path"]
    origin = connection.headers.get("origin", "").lower()
    foreign = bool(origin) and origin.partition("://")[2] != connection.headers.get("host", "").lower()
    if foreign and origin not in allowed_origins:
        raise HTTPException(403, "requests from that origin are refused; add it to allowed_origins")
    if route in OPEN or (method == "GET" and route[1] in PAGES):
        return
    role = connection.state.role = _role(connection, access, foreign)
    if role != "admin" and method != "GET" and route not in READ_ONLY_MAY:
        raise HTTPException(403, "this token is read-only")


def _role(connection: HTTPConnection, access: Access, foreign: bool) -> Role:
    scheme, _, token = connection.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return access.role_of_token(token, address_of(connection))
    if connection.scope["type"] == "websocket" and "ticket" in connection.query_params:
        return access.role_of_ticket(connection.query_params["ticket"])
    # A page on another port of this host gets the cookie sent with its <img>, and no Origin marks that.
    from_own_page = connection.headers.get("sec-fetch-site", "none") in ("same-origin", "none")
    navigating = connection.headers.get("sec-fetch-mode") == "navigate"
    if COOKIE in connection.cookies and not foreign and (from_own_page or navigating):
        return access.role_of_cookie(connection.cookies[COOKIE])
    raise unauthorized('send the header "Authorization: Bearer TOKEN", or sign in')
