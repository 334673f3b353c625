"""Links to the service's own routes. They are relative, so they hold behind a proxy that adds TLS or a path prefix."""

from fastapi import Request


def link_to(request: Request, path: str, query: str) -> str:
    """`path` is from the service's root. The link climbs to that root, so it can also be added to a base URL."""
    to_root = "../" * (sent_path(request).count("/") - 1) or "./"
    return to_root + path.lstrip("/") + (f"?{query}" if query else "")


def sent_path(request: Request) -> str:
    """Still percent-encoded."""
    return str(request.scope["raw_path"].decode("latin-1"))
