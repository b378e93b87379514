"""Probes and metrics."""

from typing import Literal

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from tagbridge.api.dependencies import AppContext
from tagbridge.schemas.base import Reply
from tagbridge.services.background import readiness as ready

router = APIRouter(tags=["Operations"])


class Health(Reply):
    status: Literal["ok", "ready"]


@router.get("/healthz")
async def health() -> Health:
    """Answers while the process is alive."""
    return Health(status="ok")


@router.get("/readyz")
def readiness(context: AppContext, request: Request) -> Health:
    """503, with the cause, unless a search would work at this moment."""
    ready.check(context, request.app.state.background)
    return Health(status="ready")


@router.get("/metrics", response_class=PlainTextResponse)
def metrics(request: Request) -> Response:
    """Prometheus metrics, by route template."""
    registry = request.app.state.metrics.collect()
    return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)
