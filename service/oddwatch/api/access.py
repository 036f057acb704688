"""Who is asking: tokens, the cookie that stands for one, and single-use tickets."""

import hashlib
import hmac
import math
import secrets
import time
from collections import OrderedDict
from collections.abc import Callable
from typing import Literal

from fastapi import HTTPException

Role = Literal["admin", "read"]

COOKIE = "oddwatch_session"
SESSION_S = 30 * 86_400
TICKET_S = 30
MAX_GUESSES = 10
GUESS_WINDOW_S = 60
MAX_REMEMBERED = 10_000
"""Of tickets, and of addresses that guessed. The oldest give way."""


class Access:
    """Used from the event loop only."""

    def __init__(self, tokens: dict[Role, str], clock: Callable[[], float] = time.time) -> None:
        self._tokens = {role: token.encode() for role, token in tokens.items()}
        self._clock = clock
        self._tickets: OrderedDict[str, float] = OrderedDict()
        self._guesses: OrderedDict[str, dict[int, float]] = OrderedDict()

    def role_of_token(self, token: str, address: str) -> Role:
        """Only different wrong tokens count as guesses, so a client with a stale one locks nobody out."""
        now = self._clock()
        guesses = {
            guess: at for guess, at in self._guesses.get(address, {}).items() if now - at < GUESS_WINDOW_S
        }
        if len(guesses) >= MAX_GUESSES:
            wait_s = math.ceil(min(guesses.values()) + GUESS_WINDOW_S - now)
            detail = f"too many wrong tokens from this address; try again in {wait_s} s"
            raise HTTPException(429, detail, {"Retry-After": str(wait_s)})
        offered = token.strip().encode(errors="replace")
        for role, known in self._tokens.items():
            if hmac.compare_digest(offered, known):
                return role
        self._guesses[address] = guesses | {hash(offered): now}
        if len(self._guesses) > MAX_REMEMBERED:
            self._guesses.popitem(last=False)
        raise unauthorized("the token is wrong")

    def cookie(self, role: Role) -> str:
        """Signed with the role's token, so it outlives a restart and dies when the token is changed."""
        return self._signed(role, str(int(self._clock()) + SESSION_S))

    def role_of_cookie(self, cookie: str) -> Role:
        expiry = cookie.partition(".")[0]
        for role in self._tokens:
            genuine = hmac.compare_digest(cookie.encode(), self._signed(role, expiry).encode())
            if genuine and self._clock() < int(expiry):
                return role
        raise unauthorized("the sign-in has expired; sign in again")

    def ticket(self) -> str:
        ticket = secrets.token_urlsafe(24)
        self._tickets[ticket] = self._clock() + TICKET_S
        if len(self._tickets) > MAX_REMEMBERED:
            self._tickets.popitem(last=False)
        return ticket

    def role_of_ticket(self, ticket: str) -> Role:
        if self._clock() >= self._tickets.pop(ticket, 0):
            raise unauthorized("the ticket is used or has expired; get another from POST /tickets")
        return "read"

    def _signed(self, role: Role, expiry: str) -> str:
        signature = hmac.new(self._tokens[role], f"{COOKIE} {expiry}".encode(), hashlib.sha256)
        return f"{expiry}.{signature.hexdigest()}"


def unauthorized(detail: str) -> HTTPException:
    return HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})
