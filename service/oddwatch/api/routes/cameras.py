"""Cameras: their settings, state, picture and scores."""

import math
import time
from dataclasses import asdict
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Request, Response
from pydantic import BaseModel, Field

from oddwatch.api.access import Role
from oddwatch.api.parts import TheService
from oddwatch.live.feed import RECENT_RESULTS
from oddwatch.live.fleet import Camera
from oddwatch.live.learning.learner import Standing
from oddwatch.live.messages import CameraState
from oddwatch.live.service import Service
from oddwatch.live.stills import MAX_WIDTH
from oddwatch.settings import CameraName, CameraSettings, CameraUrl
from oddwatch.store.events import Moment, utc_text
from oddwatch.video.urls import check_url, redact, without_password

router = APIRouter(prefix="/cameras", tags=["cameras"])

HISTORY_S = 3600


class NewCamera(CameraSettings):
    name: CameraName


class CameraChange(CameraSettings):
    """Only the keys that are sent change."""

    url: CameraUrl = Field(default="", repr=False)


class CameraReply(CameraSettings):
    name: str
    url: str = Field(description="Without its password and query; for the read role, without its path too")
    configured: bool = Field(description="From the config file or a flag, and so not the API's to change")
    state: CameraState
    cause: str | None
    model_in_use: str | None
    model_version: str | None
    size: tuple[int, int] | None
    alert: bool
    fps: float
    lag_s: float
    frames_scored: int
    frames_dropped: int
    reconnects: int
    detector_slowdown: int
    node: str | None = Field(description="The machine of a cluster that scores it")
    learning: Standing


class Peak(BaseModel):
    at: str
    score: float


class History(BaseModel):
    step_s: int
    peaks: list[Peak]


def _reply(camera: Camera, service: Service, role: Role) -> CameraReply:
    status: dict[str, Any] = asdict(camera.status)
    status["model_in_use"] = status.pop("model")
    status["learning"] = service.learner.standing(camera.name)
    shown = without_password if role == "admin" else redact
    own = {"name": camera.name, "url": shown(camera.settings.url), "configured": camera.configured}
    values = camera.settings.model_dump() | status | own
    return CameraReply.model_validate({key: values[key] for key in CameraReply.model_fields})


@router.get("")
async def list_cameras(service: TheService, request: Request) -> list[CameraReply]:
    return [_reply(camera, service, request.state.role) for camera in service.fleet.cameras()]


@router.post("", status_code=201)
def add_camera(camera: NewCamera, service: TheService) -> CameraReply:
    """The URL must be a network stream's."""
    check_url(camera.url)
    settings = CameraSettings(**camera.model_dump(exclude={"name"}))
    return _reply(service.fleet.add(camera.name, settings), service, "admin")


@router.get("/{name}")
async def get_camera(name: str, service: TheService, request: Request) -> CameraReply:
    return _reply(service.fleet.camera(name), service, request.state.role)


@router.patch("/{name}")
def change_camera(name: str, change: CameraChange, service: TheService) -> CameraReply:
    """A URL sent back as it was shown leaves the stored one, and its password, as they are."""
    changes = {key: getattr(change, key) for key in change.model_fields_set}
    if change.url == without_password(service.fleet.camera(name).settings.url):
        del changes["url"]
    if "url" in changes:
        check_url(change.url)
    return _reply(service.fleet.change(name, changes), service, "admin")


@router.delete("/{name}", status_code=204)
def remove_camera(name: str, service: TheService) -> None:
    """With its sample and what it learned. Its events stay until retention removes them."""
    service.learner.remove(name)
    service.feed.forget(name)


@router.post("/{name}/accept-view", status_code=204)
def accept_view(name: str, service: TheService) -> None:
    """Take what the camera shows now as its usual view, which ends a tamper notice, and learn it anew."""
    service.learner.accept_view(name)


@router.get("/{name}/picture.jpg", response_class=Response)
def latest_picture(
    name: str, service: TheService, width: Annotated[int, Query(ge=16, le=8192)] = MAX_WIDTH
) -> Response:
    """The latest frame, at most `width` wide. It is encoded only now."""
    state = service.fleet.camera(name).status.state
    picture = service.crew.picture(name, width)
    if picture is None:
        raise HTTPException(404, f'camera "{name}" has no picture; its state is "{state}"')
    return Response(picture, media_type="image/jpeg", headers={"Cache-Control": "no-store"})


@router.get("/{name}/scores")
async def recent_scores(
    name: str, service: TheService, limit: Annotated[int, Query(ge=1, le=RECENT_RESULTS)] = 100
) -> Response:
    """The latest frames' results, oldest first."""
    texts = service.feed.recent(service.fleet.camera(name).name)[-limit:]
    return Response(f"[{','.join(texts)}]", media_type="application/json")


@router.get("/{name}/history")
def score_history(
    name: str,
    service: TheService,
    since: Moment | None = None,
    until: Moment | None = None,
    points: Annotated[int, Query(ge=1, le=100_000)] = 1000,
) -> History:
    """The highest score in each of about `points` equal steps, by default over the last hour."""
    end = until.timestamp() if until else time.time()
    start = since.timestamp() if since else end - HISTORY_S
    step_s = max(1, math.ceil((end - start) / points))
    peaks = service.history.peaks(service.fleet.camera(name).name, start, end, step_s)
    return History(step_s=step_s, peaks=[Peak(at=utc_text(at), score=score) for at, score in peaks])
