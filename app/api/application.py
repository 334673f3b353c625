"""Wire the API together."""

import asyncio
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI
from fastapi.middleware.cors import CORSMiddleware
from fastapi_offline import FastAPIOffline
from pydantic.json_schema import models_json_schema
from starlette.types import ASGIApp

from app.api import assays, dashboard, predict, problems, reports, shapes, status, streams
from app.api.cache import Board
from app.api.request_log import Front
from app.config import Config
from app.storage.database import Database

# More threads would only take turns at the interpreter, and take them from the polls.
THREADS = 8


def build_api(config: Config) -> FastAPI:
    board = Board(Database(config.database_url.get_secret_value()), config)
    answers = predict.Answers(board)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[dict[str, object]]:
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(THREADS, "request"))
        await board.refresh()
        duties = [asyncio.create_task(board.watch()), asyncio.create_task(board.issue_on_time())]
        yield {"answers": answers}
        for duty in duties:
            duty.cancel()
        await asyncio.wait(duties)
        board.close()
        board.database.close()

    api: FastAPI = FastAPIOffline(
        title="assaycast",
        summary="Forecasts of a process plant's lab assays.",
        version=version("assaycast"),
        redoc_url=None,
        lifespan=lifespan,
        responses={"default": {"description": "A problem document"}},
        generate_unique_id_function=lambda route: route.name,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    api.state.board, api.state.large_upload = board, asyncio.Lock()
    problems.install(api)
    for module in (predict, streams, assays, reports, status, dashboard):
        api.include_router(module.router)
    _document_bodies_and_errors(api)
    return api


def create_app(config: Config) -> ASGIApp:
    api = build_api(config)
    front = Front(api)
    if not config.cors_origins:
        return front
    return CORSMiddleware(
        front,
        allow_origins=config.cors_origins,
        allow_methods=["*"],
        allow_headers=["Authorization", "Content-Type", "If-None-Match", "X-Request-ID"],
        expose_headers=["ETag", "Link", "Retry-After", "X-Request-ID"],
    )


def _document_bodies_and_errors(api: FastAPI) -> None:
    document = api.openapi()
    wanted = [(model, "validation") for model in (*shapes.BODIES, shapes.Problem)]
    _, schemas = models_json_schema(wanted, ref_template="#/components/schemas/{model}")  # type: ignore[arg-type]
    document["components"]["schemas"] |= schemas["$defs"]
    for path in document["paths"].values():
        for operation in path.values():
            problem = {problems.MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
            operation["responses"]["default"]["content"] = problem
