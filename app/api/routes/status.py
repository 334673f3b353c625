"""Routes about the service itself."""

import asyncio

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from app.api import metrics
from app.api.access import Reader
from app.api.responses import json_response
from app.service.admin import keys
from app.service.database import Unavailable

router = APIRouter(tags=["service"])


@router.get("/healthz")
async def liveness() -> dict[str, str]:
    return {"status": "ok"}


@router.get("/readyz")
async def readiness(request: Request) -> dict[str, str]:
    """Fails while the database is away."""
    if request.app.state.streams.database_away:
        raise Unavailable("The database is not available.")
    return {"status": "ok"}


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
async def get_metrics(caller: Reader) -> Response:
    """For Prometheus, of the streams that the key reaches."""
    body = await asyncio.to_thread(metrics.render, caller.streams.reachable(caller.key), caller.streams.database_away)
    return Response(body, media_type=CONTENT_TYPE_PLAIN_0_0_4)


@router.get("/key", response_model=keys.KeyInfo)
async def get_key(caller: Reader) -> Response:
    """What the key in use may do."""
    return json_response(keys.describe(caller.key))
