"""Routes that look back: the record, its accuracy, and the models."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response

from app.api.access import Reader
from app.api.responses import json_response
from app.api.routes.lists import AS_CSV, HorizonFilter, Limit, Paging, Period, VariableFilter, page_response
from app.service.forecasts import accuracy
from app.service.forecasts.listing import RecordedForecast, last_estimates, recorded_forecasts
from app.service.streams.transaction import StreamTransaction
from app.service.training.summaries import ModelReport, model_reports

router = APIRouter(prefix="/streams/{stream}", tags=["record"])

MODELS_A_PAGE = 200

IssuedFilter = Annotated[
    Literal["last"] | None, Query(description="`last`: the estimate that stood just before each assay arrived.")
]


@router.get("/forecasts", response_model=list[RecordedForecast], responses=AS_CSV)
async def list_forecasts(
    stream: str,
    caller: Reader,
    period: Period,
    paging: Paging,
    variable: VariableFilter = None,
    horizon: HorizonFilter = None,
    issued: IssuedFilter = None,
) -> Response:
    """The first forecast issued from each origin, with its assay once known. `from` and `to` select by `time`."""

    def respond(transaction: StreamTransaction) -> Response:
        start, end = period.on(transaction)
        if issued == "last":
            estimates = last_estimates(transaction, variable, max(start, paging.start), end, horizon)
            return paging.respond(lambda _: estimates, RecordedForecast, "time")
        rows = recorded_forecasts(transaction, variable, start, end, horizon, paging.start)
        return paging.respond(lambda _: rows, RecordedForecast, "origin")

    return await caller.view(stream, respond)


@router.get("/accuracy", response_model=list[accuracy.Accuracy])
async def get_accuracy(
    stream: str,
    caller: Reader,
    period: Period,
    variable: VariableFilter = None,
    horizon: HorizonFilter = None,
    issued: IssuedFilter = None,
    source: Annotated[Literal["live"] | None, Query(description="`live`: live figures, however few.")] = None,
) -> Response:
    """Live errors and coverage, beside those of repeating the last value. A new stream shows `held_out` figures."""

    def read(transaction: StreamTransaction) -> list[accuracy.Accuracy]:
        start, end = period.on(transaction)
        if issued == "last":
            return accuracy.of_last_estimates(transaction, variable, start, end, horizon)
        rows = accuracy.by_horizon(transaction, variable, start, end, only_live=source == "live")
        return [row for row in rows if horizon in (None, row.horizon)]

    return json_response(await caller.view(stream, read))


@router.get("/models", response_model=list[ModelReport])
async def list_models(
    stream: str,
    request: Request,
    caller: Reader,
    variable: VariableFilter = None,
    active: Annotated[bool, Query(description="Only the models that serve now.")] = False,
    limit: Limit = None,
    cursor: Annotated[int | None, Query(ge=0, lt=2**31, description="From `Link`.")] = None,
) -> Response:
    """Newest first, with the attributes that each kept. Lag 0 is the origin."""
    size = limit or MODELS_A_PAGE
    rows = await caller.view(stream, lambda transaction: model_reports(transaction, variable, cursor, active, size + 1))
    return page_response(request, rows[:size], rows[size - 1].id if len(rows) > size else None)
