"""Health and metrics."""

from fastapi import APIRouter, HTTPException, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from oddwatch.api.parts import TheService

router = APIRouter(tags=["operations"])


def _ok_unless(causes: list[str]) -> dict[str, str]:
    if causes:
        raise HTTPException(503, "; ".join(causes))
    return {"status": "ok"}


@router.get("/healthz")
async def health(service: TheService) -> dict[str, str]:
    """503 when only a restart can help."""
    return _ok_unless(service.faults())


@router.get("/readyz")
async def readiness(service: TheService) -> dict[str, str]:
    """503 also while the models load, and while events can't be stored."""
    return _ok_unless(service.hindrances())


@router.get("/metrics", response_class=Response)
def metrics(service: TheService) -> Response:
    return Response(generate_latest(service.metrics.registry), media_type=CONTENT_TYPE_LATEST)
