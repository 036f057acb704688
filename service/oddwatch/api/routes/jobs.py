"""Training jobs."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, HTTPException, Path, Query, Request
from pydantic import BaseModel, Field
from starlette.concurrency import run_in_threadpool

from oddwatch.api.parts import MAX_ID, TheService
from oddwatch.api.uploads import CLIP_BODY, Fps, receive
from oddwatch.live.service import Service
from oddwatch.settings import ModelName
from oddwatch.store.events import utc_text
from oddwatch.store.jobs import Cause, Job, JobState, UploadOrder
from oddwatch.video.sources import Limits, open_source

router = APIRouter(prefix="/jobs", tags=["training"])

MAX_NAME_BYTES = 240
"""With its suffix, the longest name that a file may have."""


class JobReply(BaseModel):
    id: int
    camera: str | None
    model: str | None = Field(description="The name that an upload's bundle gets in the store")
    cause: Cause
    state: JobState
    stage: str | None
    progress: float | None = Field(description="Of the stage, from 0 to 1")
    waiting_for: str | None = Field(description="Set while it runs but gets next to no processor time")
    attempts: int = Field(description="How often it has crashed")
    detail: str | None
    notes: list[str]
    created_at: str
    ended_at: str | None


def _reply(job: Job, service: Service) -> JobReply:
    headway = service.learner.trainer.headway(job)
    shown: dict[str, Any] = {
        "model": job.upload and job.upload.model,
        "stage": headway and headway.stage,
        "progress": headway and headway.progress,
        "waiting_for": headway and headway.waiting_for,
        "created_at": utc_text(job.created_at),
        "ended_at": job.ended_at and utc_text(job.ended_at),
    }
    return JobReply(**job.model_dump() | shown)


def _job(job_id: Annotated[int, Path(ge=0, le=MAX_ID)], service: TheService) -> Job:
    job = service.learner.jobs.get(job_id)
    if job is None:
        raise HTTPException(404, "there is no such job")
    return job


TheJob = Annotated[Job, Depends(_job)]


@router.get("")
def list_jobs(service: TheService, camera: str | None = None) -> list[JobReply]:
    """Newest first."""
    return [_reply(job, service) for job in service.learner.jobs.latest(camera)]


@router.post("", status_code=202, openapi_extra={"requestBody": {"content": CLIP_BODY}})
async def start_job(
    request: Request,
    service: TheService,
    camera: Annotated[str | None, Query(description="Train this camera on its sample")] = None,
    model: Annotated[ModelName | None, Query(description="Train a model of this name on the clip")] = None,
    preset: Literal["default", "lite", "paper"] | None = None,
    fps: Fps = None,
    replace: bool = False,
) -> JobReply:
    """From a camera's sample, or from a clip of normal footage, sent as the form field `file` or as the body."""
    if camera is not None and (model, preset, fps, replace) == (None, None, None, False):
        return _reply(await run_in_threadpool(service.learner.train_camera, camera), service)
    if camera is not None or model is None:
        raise HTTPException(422, "give camera=NAME alone, or model=NAME with a clip")
    if len(model.encode()) > MAX_NAME_BYTES:
        raise HTTPException(422, "model: the name is too long for a file")
    order = UploadOrder(name="", model=model, preset=preset, fps=fps, replace=replace)
    await run_in_threadpool(_admit, order, service)
    async with request.app.state.uploads.place() as upload:
        await receive(request, upload)
        limits = Limits(*service.settings.uploads.limits)
        await run_in_threadpool(open_source, upload.path, fps=fps, limits=limits, display_name=upload.name)
        order = order.model_copy(update={"name": upload.name})
        return _reply(await run_in_threadpool(service.learner.train_upload, order, upload.path), service)


def _admit(order: UploadOrder, service: Service) -> None:
    service.learner.check_upload(order)
    places = service.settings.uploads.queue
    if sum(job.upload is not None for job in service.learner.jobs.unended()) >= places:
        detail = f"the queue of uploads to train on is full ({places}); try again later, or cancel one"
        raise HTTPException(429, detail, {"Retry-After": "60"})


@router.get("/{job_id}")
def get_job(job: TheJob, service: TheService) -> JobReply:
    return _reply(job, service)


@router.delete("/{job_id}")
def cancel_job(job: TheJob, service: TheService) -> JobReply:
    service.learner.cancel(job)
    return _reply(_job(job.id, service), service)
