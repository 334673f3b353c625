"""What FastAPI cannot work out for the OpenAPI document by itself, and the page that shows it."""

from typing import Any

from fastapi import APIRouter, FastAPI, Response
from fastapi.openapi.docs import get_swagger_ui_html
from pydantic import TypeAdapter

from app.api import problems, requests

router = APIRouter(include_in_schema=False)

SCHEMAS = "#/components/schemas/"
# A schema is named after its class. These have a shorter name in the API than the code can spare for them.
PUBLIC_NAMES = {
    "KeptLag": "Attribute",
    "ModelReport": "Model",
    "Problem": "Error",
    "ProblemDocument": "Problem",
    "StepScores": "Scores",
}


@router.get("/docs")
async def reference_page() -> Response:
    """FastAPI's own page links from the host's root, which misses a proxy's path prefix."""
    return get_swagger_ui_html(
        title="assaycast",
        openapi_url="openapi.json",
        swagger_js_url="static-offline-docs/swagger-ui-bundle.js",
        swagger_css_url="static-offline-docs/swagger-ui.css",
        swagger_favicon_url="dashboard/icon.svg",
    )


def complete(api: FastAPI) -> None:
    """FastAPI keeps the document that it made, so it is changed in place."""
    document = api.openapi()
    schemas = document["components"]["schemas"]
    unseen = [(kind, "validation", TypeAdapter(kind)) for kind in (*requests.BODIES, problems.ProblemDocument)]
    _, described = TypeAdapter.json_schemas(unseen, ref_template=SCHEMAS + "{model}")  # type: ignore[arg-type]
    schemas |= described["$defs"]
    for path in document["paths"].values():
        for operation in path.values():
            problem = {"schema": {"$ref": SCHEMAS + problems.ProblemDocument.__name__}}
            operation["responses"]["default"]["content"] = {problems.MEDIA_TYPE: problem}

    document["components"]["schemas"] = {
        _public(name): schema | {"title": _public(name)} for name, schema in schemas.items()
    }
    document.update(_with_public_references(document))


def _public(name: str) -> str:
    return PUBLIC_NAMES.get(name, name)


def _with_public_references(part: Any) -> Any:
    match part:
        case dict():
            return {key: _with_public_references(value) for key, value in part.items()}
        case list():
            return [_with_public_references(each) for each in part]
        case str() if part.startswith(SCHEMAS):
            return SCHEMAS + _public(part.removeprefix(SCHEMAS))
    return part
