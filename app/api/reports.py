"""Routes that look back: the record, its accuracy, and the models."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from app.api import shapes
from app.api.access import Reader
from app.api.lists import AS_CSV, HorizonFilter, Limit, Paging, Period, VariableFilter, json_response, page_response
from app.api.streams import look
from app.service.forecasts import accuracy as reports
from app.service.forecasts import record
from app.service.streams.transaction import Ledger

router = APIRouter(prefix="/streams/{stream}", tags=["record"])

MODELS_A_PAGE = 200


@router.get("/forecasts", response_model=list[shapes.RecordedForecast], responses=AS_CSV)
async def list_forecasts(
    stream: str,
    caller: Reader,
    period: Period,
    paging: Paging,
    variable: VariableFilter = None,
    horizon: HorizonFilter = None,
) -> Response:
    """The first forecast issued from each origin, with its assay once known. `from` and `to` select by `time`."""

    def respond(ledger: Ledger) -> Response:
        rows = record.listing(ledger, variable, *period.on(ledger), horizon, paging.start)
        return paging.respond(lambda _: rows, "origin", list(shapes.RecordedForecast.model_fields))

    return await look(caller, stream, respond)


@router.get("/accuracy", response_model=list[shapes.Accuracy])
async def get_accuracy(
    stream: str, caller: Reader, period: Period, variable: VariableFilter = None, horizon: HorizonFilter = None
) -> Response:
    """Live errors and coverage, beside those of repeating the last value. A new stream shows `held_out` figures."""
    rows = await look(caller, stream, lambda ledger: reports.accuracy(ledger, variable, *period.on(ledger)))
    return json_response([row for row in rows if horizon in (None, row["horizon"])])


@router.get("/models", response_model=list[shapes.Model])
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
    rows = await look(caller, stream, lambda ledger: reports.model_history(ledger, variable, cursor, active, size + 1))
    return page_response(request, rows[:size], rows[size - 1]["id"] if len(rows) > size else None)
