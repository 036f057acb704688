"""The HTTP application over a running service."""

import asyncio
from importlib.metadata import version

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError, WebSocketRequestValidationError
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import JSONResponse
from starlette.requests import HTTPConnection

from oddwatch.api import pages
from oddwatch.api.access import Access, Role
from oddwatch.api.gate import Gate
from oddwatch.api.routes import (
    alerts,
    cameras,
    events,
    insights,
    jobs,
    models,
    operations,
    probe,
    score,
    session,
    sockets,
    versions,
)
from oddwatch.api.uploads import UploadQueue
from oddwatch.errors import LimitError, OddwatchError
from oddwatch.live.fleet import CameraConflictError, UnknownCameraError
from oddwatch.live.learning.learner import LearningConflictError
from oddwatch.live.service import Service
from oddwatch.live.shelf import UnknownModelError
from oddwatch.settings import explain
from oddwatch.store.database import StorageError

RESOURCES = (
    cameras,
    insights,
    versions,
    probe,
    events,
    alerts,
    models,
    jobs,
    score,
    sockets,
    session,
    operations,
    pages,
)
STATUSES: dict[type[Exception], int] = {
    UnknownCameraError: 404,
    UnknownModelError: 404,
    CameraConflictError: 409,
    LearningConflictError: 409,
    LimitError: 413,
    StorageError: 503,
}


def create_app(service: Service) -> FastAPI:
    settings = service.settings
    # FastAPI's own reference pages load their scripts from another host.
    app = FastAPI(title="oddwatch", version=version("oddwatch"), docs_url=None, redoc_url=None)
    app.state.service = service
    app.state.access = Access(_tokens(service))
    app.state.uploads = UploadQueue(settings.uploads.queue, service.folder.scratch)
    app.state.scoring_turn = asyncio.Lock()
    for resource in RESOURCES:
        app.include_router(resource.router)
    for refusal in OddwatchError, RequestValidationError, WebSocketRequestValidationError:
        app.add_exception_handler(refusal, _refuse)
    app.add_middleware(Gate, access=app.state.access, settings=settings)
    app.add_middleware(
        CORSMiddleware, allow_origins=settings.allowed_origins, allow_methods=["*"], allow_headers=["*"]
    )
    return app


def _tokens(service: Service) -> dict[Role, str]:
    admin, read = service.settings.token, service.settings.read_token
    tokens: dict[Role, str] = {"admin": admin.get_secret_value() if admin else service.folder.token()}
    if read:
        tokens["read"] = read.get_secret_value()
    return tokens


async def _refuse(connection: HTTPConnection, error: Exception) -> JSONResponse:
    if isinstance(error, RequestValidationError | WebSocketRequestValidationError):
        # FastAPI's own reply repeats the input, and with it any password.
        return JSONResponse({"detail": explain(error.errors())}, 422)
    detail = str(error).encode(errors="replace").decode()  # JSON input may hold half a surrogate pair.
    return JSONResponse({"detail": detail}, STATUSES.get(type(error), 422))
