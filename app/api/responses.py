"""A reply's bytes, from the same type that describes it in the OpenAPI document."""

import orjson
from fastapi import Response
from pydantic import BaseModel


def to_json(reply: object) -> bytes:
    return orjson.dumps(reply, default=_pydantic_json)


def json_response(reply: object, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    return Response(to_json(reply), status, headers, "application/json")


def _pydantic_json(model: BaseModel) -> orjson.Fragment:
    return orjson.Fragment(model.model_dump_json(by_alias=True))
