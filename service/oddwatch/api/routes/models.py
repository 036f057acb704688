"""The bundles in the store."""

from typing import Any

from fastapi import APIRouter
from pydantic import BaseModel, Field

from oddwatch.api.parts import TheService
from oddwatch.live.service import Service
from oddwatch.live.shelf import Entry

router = APIRouter(prefix="/models", tags=["models"])


class ModelReply(BaseModel):
    name: str
    version: str | None = Field(description="Of the last good file of this name, which is the one in use")
    refused: str | None = Field(description="Why the file that is there now can't be used")
    cameras: list[str]
    summary: dict[str, Any] | None


def _reply(entry: Entry, service: Service) -> ModelReply:
    users = [camera.name for camera in service.fleet.cameras() if camera.status.model == entry.name]
    return ModelReply(
        name=entry.name, version=entry.version, refused=entry.refused, cameras=users, summary=entry.summary
    )


@router.get("")
async def list_models(service: TheService) -> list[ModelReply]:
    return [_reply(entry, service) for entry in service.shelf.entries()]


@router.get("/{name}")
async def get_model(name: str, service: TheService) -> ModelReply:
    return _reply(service.shelf.entry(name), service)
