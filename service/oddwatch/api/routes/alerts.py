"""The receivers of alerts."""

import asyncio

from fastapi import APIRouter
from pydantic import BaseModel, Field
from starlette.concurrency import run_in_threadpool

from oddwatch.api.parts import TheService
from oddwatch.store.events import utc_text
from oddwatch.video.plaza import Plaza
from oddwatch.video.writing import encode_jpeg

router = APIRouter(prefix="/alerts", tags=["alerts"])


class ReceiverReply(BaseModel):
    name: str = Field(description="Its key under `alerts` in the settings")
    cooldown_s: float
    waiting: int = Field(description="How many messages are in its outbox")
    sent_at: str | None
    fault: str | None


class Outcome(BaseModel):
    name: str
    fault: str | None = Field(description="Null if it took the alert")


@router.get("/receivers")
def list_receivers(service: TheService) -> list[ReceiverReply]:
    """Where alerts go, and how that is going."""
    return [
        ReceiverReply(
            name=courier.name,
            cooldown_s=courier.receiver.cooldown_s,
            waiting=courier.waiting(),
            sent_at=utc_text(courier.sent_at) if courier.sent_at else None,
            fault=service.post.fault_of(courier),
        )
        for courier in service.post.couriers
    ]


@router.post("/test")
async def send_test_alert(service: TheService) -> list[Outcome]:
    """Send an alert of kind "test", with a drawn picture, to every receiver now. It is not stored or retried."""
    faults = await asyncio.wrap_future(service.post.send_test(await run_in_threadpool(_drawn_picture)))
    return [
        Outcome(name=courier.name, fault=fault)
        for courier, fault in zip(service.post.couriers, faults, strict=True)
    ]


def _drawn_picture() -> bytes:
    return encode_jpeg(Plaza().draw(0))
