"""Signing a browser in, and tickets for another site's WebSockets."""

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, SecretStr

from oddwatch.api.access import COOKIE, SESSION_S, TICKET_S, Role
from oddwatch.api.gate import address_of
from oddwatch.settings import Section

router = APIRouter(tags=["access"])


class SignIn(Section):
    token: SecretStr


class Session(BaseModel):
    role: Role


class Ticket(BaseModel):
    ticket: str
    expires_in_s: int


@router.post("/session")
async def sign_in(form: SignIn, request: Request, response: Response) -> Session:
    """Trade a token for a cookie."""
    access = request.app.state.access
    role = access.role_of_token(form.token.get_secret_value(), address_of(request))
    secure = request.scope["scheme"] == "https"
    response.set_cookie(
        COOKIE, access.cookie(role), SESSION_S, secure=secure, httponly=True, samesite="strict"
    )
    return Session(role=role)


@router.get("/session")
async def who_am_i(request: Request) -> Session:
    return Session(role=request.state.role)


@router.delete("/session", status_code=204)
async def sign_out(response: Response) -> None:
    response.delete_cookie(COOKIE, httponly=True, samesite="strict")


@router.post("/tickets")
async def new_ticket(request: Request) -> Ticket:
    """Opens one WebSocket, as `?ticket=`."""
    return Ticket(ticket=request.app.state.access.ticket(), expires_in_s=TICKET_S)
