"""The models that a camera has learned."""

from typing import Any

from fastapi import APIRouter
from pydantic import BaseModel, Field

from oddwatch.api.parts import TheService
from oddwatch.settings import Section
from oddwatch.store.events import utc_text
from oddwatch.store.jobs import Cause

router = APIRouter(prefix="/cameras", tags=["training"])


class VersionReply(BaseModel):
    version: int
    created_at: str
    cause: Cause
    detail: str = Field(description="How it did beside the version before")
    in_use: bool
    pinned: bool
    summary: dict[str, Any]


class Pin(Section):
    version: int


@router.get("/{name}/versions")
def list_versions(name: str, service: TheService) -> list[VersionReply]:
    """Newest first."""
    camera, store = service.fleet.camera(name), service.learner.versions
    course = store.course(name)
    return [
        VersionReply(
            version=version.number,
            created_at=utc_text(version.created_at),
            cause=version.cause,
            detail=version.detail,
            in_use=version.number == course.in_use and not service.fleet.own_model(camera),
            pinned=version.number == course.in_use and course.pinned,
            summary=version.summary,
        )
        for version in store.of(name)
    ]


@router.post("/{name}/rollback")
def roll_back(name: str, service: TheService) -> list[VersionReply]:
    """Use the version before the one in use. Unless that was pinned, the camera goes on learning."""
    service.learner.roll_back(service.fleet.camera(name).name)
    return list_versions(name, service)


@router.put("/{name}/pin")
def pin(name: str, pin: Pin, service: TheService) -> list[VersionReply]:
    """Use this version, and let no new one replace it."""
    service.learner.pin(service.fleet.camera(name).name, pin.version)
    return list_versions(name, service)


@router.delete("/{name}/pin")
def unpin(name: str, service: TheService) -> list[VersionReply]:
    service.learner.pin(service.fleet.camera(name).name, None)
    return list_versions(name, service)
