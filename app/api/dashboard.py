"""The dashboard's static files. They hold no data, so they need no key."""

import gzip
import hashlib
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

from fastapi import APIRouter, HTTPException, Request, Response

router = APIRouter(include_in_schema=False)

MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
FILES = {path.name: path for path in (Path(__file__).parents[1] / "dashboard").iterdir() if path.suffix in MEDIA_TYPES}
FILES["plotly.min.js"] = Path(str(distribution("plotly").locate_file("plotly/package_data/plotly.min.js")))

# Plotly writes its own style sheet into the page.
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)


@cache
def _packed(name: str) -> tuple[bytes, bytes, str]:
    plain = FILES[name].read_bytes()
    return plain, gzip.compress(plain, 6), f'W/"{hashlib.sha256(plain).hexdigest()[:32]}"'


@router.get("/")
def dashboard_page(request: Request) -> Response:
    return dashboard_file("index.html", request)


@router.get("/dashboard/{name}")
def dashboard_file(name: str, request: Request) -> Response:
    if name not in FILES:
        raise HTTPException(404)
    body, compressed, etag = _packed(name)
    # Browsers keep each file but ask whether it still holds, so an upgrade never mixes old modules with new.
    headers = {"ETag": etag, "Cache-Control": "no-cache", "Vary": "Accept-Encoding", "Content-Security-Policy": POLICY}
    if etag in request.headers.get("if-none-match", ""):
        return Response(status_code=304, headers=headers)
    if "gzip" in request.headers.get("accept-encoding", ""):
        body, headers["Content-Encoding"] = compressed, "gzip"
    return Response(body, headers=headers, media_type=MEDIA_TYPES[FILES[name].suffix])
