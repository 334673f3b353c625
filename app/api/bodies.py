"""Request bodies. They are read only after the key is checked, and whatever their content type claims."""

from collections.abc import AsyncGenerator
from typing import Any, TypeVar

from fastapi import HTTPException, Request
from pydantic import BaseModel, ValidationError
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser

from app.service.assays.reading import json_object
from app.service.errors import Refusal, refuse_field, refuse_invalid

MAX_DOCUMENT_BYTES = 2 * 2**20
MAX_UPLOAD_BYTES = 64 * 2**20
COMPRESSIONS = {"br", "compress", "deflate", "gzip", "x-gzip", "zstd"}

M = TypeVar("M", bound=BaseModel)


async def _chunks(request: Request, limit: int) -> AsyncGenerator[bytes]:
    # Any other value is passed over, since some senders put a character set there.
    if COMPRESSIONS & set(request.headers.get("content-encoding", "").lower().replace(",", " ").split()):
        raise HTTPException(415, "A compressed body is not read. Send it as it is, with no Content-Encoding.")
    fix = "Send it in parts, or load the file with `assaycast import`."
    too_large = refuse_field("too-large", "body", f"The body is over the limit of {limit // 2**20} MiB.", fix)
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    size = 0
    async for chunk in request.stream():
        size += len(chunk)
        if size > limit:
            raise too_large
        yield chunk


async def _whole(request: Request, limit: int) -> bytes:
    return b"".join([chunk async for chunk in _chunks(request, limit)])


async def document(request: Request, model: type[M]) -> M:
    try:
        return model.model_validate(json_object(await _whole(request, MAX_DOCUMENT_BYTES), "body"))
    except ValidationError as error:
        raise refuse_invalid(error.errors()) from None


async def upload(request: Request) -> bytes:
    """The body, or the one file in a form."""
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        return await _whole(request, MAX_UPLOAD_BYTES)
    try:
        form = await MultiPartParser(request.headers, _chunks(request, MAX_UPLOAD_BYTES), max_files=1).parse()
    except (MultiPartException, ValueError) as error:
        raise Refusal("invalid", f"The form cannot be read: {error}") from None
    try:
        parts = [part for _, part in form.multi_items()]
        if len(parts) != 1 or not isinstance(parts[0], UploadFile):
            fix = "Send the file alone, and any options in the query."
            raise refuse_field("invalid", "body", "The form must hold one file and no other field.", fix)
        return await parts[0].read()
    finally:
        await form.close()


def documented(model: type[BaseModel], example: Any, **other_types: Any) -> dict[str, Any]:
    """A route's `openapi_extra`, for a body that FastAPI does not read itself."""
    as_json = {"schema": {"$ref": f"#/components/schemas/{model.__name__}"}, "example": example}
    return {"requestBody": {"required": True, "content": {"application/json": as_json, **other_types}}}
