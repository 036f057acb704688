"""What the routes have in common."""

from typing import Annotated

from fastapi import Depends
from starlette.requests import HTTPConnection

from oddwatch.live.service import Service

MAX_ID = 2**53
"""The largest whole number that both SQLite and JavaScript hold exactly."""


async def _service(connection: HTTPConnection) -> Service:
    return connection.app.state.service


TheService = Annotated[Service, Depends(_service)]
