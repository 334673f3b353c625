"""Every error as an RFC 9457 problem document."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from http import HTTPStatus

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import RedirectResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from app.api.links import link_to, sent_path
from app.labfiles import Problem
from app.service.database import DiskFull, Unavailable
from app.service.errors import Refusal, refuse_invalid

MEDIA_TYPE = "application/problem+json"
STATUSES = {
    "bad-request": 400,
    "unauthorized": 401,
    "forbidden": 403,
    "not-found": 404,
    "method-not-allowed": 405,
    "conflict": 409,
    "too-large": 413,
    "compressed": 415,
    "invalid": 422,
    "head-too-large": 431,
    "internal": 500,
    "database-unavailable": 503,
    "disk-full": 507,
}
HEADERS = {
    "unauthorized": {"WWW-Authenticate": "Bearer"},
    "compressed": {"Accept-Encoding": "identity"},
    "database-unavailable": {"Retry-After": "5"},
    "disk-full": {"Retry-After": "60"},
}


@dataclass
class ProblemDocument:
    type: str
    title: str
    status: int
    detail: str
    errors: Sequence[Problem]


def problem(
    kind: str, detail: str, errors: Sequence[Problem] = (), headers: Mapping[str, str] | None = None
) -> Response:
    status = STATUSES[kind]
    document = ProblemDocument(f"urn:assaycast:problem:{kind}", HTTPStatus(status).phrase, status, detail, errors)
    # An error may quote text that is not valid Unicode, which orjson would refuse.
    return Response(json.dumps(asdict(document)), status, headers or HEADERS.get(kind), MEDIA_TYPE)


async def _answer(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        error = refuse_invalid(each | {"loc": each["loc"][1:]} for each in error.errors())
    match error:
        case Refusal():
            return problem(error.kind, error.detail, error.problems)
        case Unavailable():
            return problem("disk-full" if isinstance(error, DiskFull) else "database-unavailable", str(error))
        case HTTPException(status_code=404) if (path := sent_path(request)) != "/" and path.endswith("/"):
            # The router's own redirect names a host and a scheme, which behind a proxy are the wrong ones.
            return RedirectResponse(link_to(request, path.rstrip("/"), request.url.query))
        case HTTPException(status_code=405):
            allowed = ", ".join(_allowed_methods(request))
            return problem("method-not-allowed", f"This path takes {allowed}.", headers={"Allow": allowed})
        case HTTPException():
            kind = next((kind for kind, status in STATUSES.items() if status == error.status_code), "bad-request")
            return problem(kind, error.detail, headers=error.headers)
        case ClientDisconnect():
            return problem("bad-request", "The request was cut off.")
    return problem("internal", "Something went wrong. The log has more under this reply's X-Request-ID.")


def _allowed_methods(request: Request) -> list[str]:
    """The router names those of one route, though several may share the path. What is not in the API is a file."""
    path = getattr(request.scope.get("route"), "path", None)
    methods = {method.upper() for method in request.app.openapi()["paths"].get(path, ["get"])}
    return sorted(methods | {"HEAD"} if "GET" in methods else methods)


def install(app: FastAPI) -> None:
    for kind in (Refusal, RequestValidationError, Unavailable, HTTPException, ClientDisconnect, Exception):
        app.add_exception_handler(kind, _answer)
