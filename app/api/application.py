"""Wire the API together."""

import asyncio
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI
from fastapi.middleware.cors import CORSMiddleware
from fastapi_offline import FastAPIOffline
from starlette.types import ASGIApp

from app.api import dashboard, openapi, problems
from app.api.cache.answers import Answers
from app.api.cache.keys import KeyCache
from app.api.cache.streams import StreamCache
from app.api.connections import ConnectionLimits, make_room_for_connections
from app.api.request_log import RequestLog
from app.api.routes import assays, predict, reports, status, streams
from app.config import Config
from app.service.database import connect

# More threads would only take turns at the interpreter, and take them from the polls.
THREADS = 8


def build_api(config: Config) -> FastAPI:
    database = connect(config)
    keys = KeyCache(database, config)
    cache = StreamCache(database, keys)
    answers = Answers(keys, cache)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[dict[str, object]]:
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(THREADS, "request"))
        await cache.refresh()
        duties = [asyncio.create_task(cache.watch()), asyncio.create_task(cache.issue_on_time())]
        limits = ConnectionLimits(make_room_for_connections(), config.client_timeout_seconds)
        yield {"answers": answers, "connection_limits": limits}  # for the routes, and for the protocol
        for duty in duties:
            duty.cancel()
        await asyncio.wait(duties)
        cache.close()
        database.close()

    api: FastAPI = FastAPIOffline(
        title="assaycast",
        summary="Forecasts of a process plant's lab assays.",
        version=version("assaycast"),
        docs_url=None,  # see `openapi.reference_page`
        redoc_url=None,
        servers=[{"url": "."}],  # wherever a proxy has put the document
        redirect_slashes=False,  # `problems` does it
        lifespan=lifespan,
        responses={"default": {"description": "A problem document"}},
        generate_unique_id_function=lambda route: route.name,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    api.state.keys, api.state.streams = keys, cache
    api.state.large_upload = asyncio.Lock()
    problems.install(api)
    for module in (predict, streams, assays, reports, status, dashboard, openapi):
        api.include_router(module.router)
    openapi.complete(api)
    return api


def create_app(config: Config) -> ASGIApp:
    api = build_api(config)
    app = RequestLog(api)
    if not config.cors_origins:
        return app
    return CORSMiddleware(
        app,
        allow_origins=config.cors_origins,
        allow_methods=["*"],
        allow_headers=["Authorization", "Content-Type", "If-None-Match", "X-Request-ID"],
        expose_headers=["ETag", "Link", "Retry-After", "X-Request-ID"],
    )
