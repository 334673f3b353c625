"""The dashboard's static files. They hold no data, so they need no key."""

import base64
import gzip
import hashlib
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

from fastapi import APIRouter, HTTPException, Request, Response

router = APIRouter(include_in_schema=False)

FOLDER = Path(__file__).parents[1] / "dashboard"
MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".mjs": "text/javascript",
    ".svg": "image/svg+xml",
}
FILES = {path.relative_to(FOLDER).as_posix(): path for path in FOLDER.rglob("*") if path.suffix in MEDIA_TYPES}
FILES["plotly.min.js"] = Path(str(distribution("plotly").locate_file("plotly/package_data/plotly.min.js")))


def _import_map_hash() -> str:
    """Browsers take an import map only inline, so the policy names this one by its hash, and allows no other."""
    page = FILES["index.html"].read_text(encoding="utf-8")
    import_map = page.partition('<script type="importmap">')[2].partition("</script>")[0]
    return base64.b64encode(hashlib.sha256(import_map.encode()).digest()).decode()


POLICY = (
    f"default-src 'none'; script-src 'self' 'sha256-{_import_map_hash()}'; "
    "style-src 'self' 'unsafe-inline'; "  # Plotly writes its own style sheet into the page
    "img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)


@cache
def _packed(name: str) -> tuple[bytes, bytes, str]:
    plain = FILES[name].read_bytes()
    return plain, gzip.compress(plain, 6), f'W/"{hashlib.sha256(plain).hexdigest()[:32]}"'


@router.get("/")
def dashboard_page(request: Request) -> Response:
    return dashboard_file("index.html", request)


@router.get("/dashboard/{name:path}")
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
