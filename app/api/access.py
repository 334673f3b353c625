"""What every guarded route does first: check the key, its scope and its streams, and the query's names."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, TypeVar

from fastapi import Depends, Request, Security
from fastapi.security import HTTPBearer, SecurityScopes

from app.api.cache.keys import KeyCache
from app.api.cache.streams import StreamCache
from app.service.admin.keys import Key
from app.service.database import Database, Unavailable
from app.service.errors import Refusal, refuse_field
from app.service.streams.settings import StreamSettings
from app.service.streams.state import StreamState
from app.service.streams.transaction import StreamTransaction, changing, viewing

T = TypeVar("T")

# This only tells the OpenAPI document of the header, which `KeyCache` reads.
_bearer = HTTPBearer(auto_error=False, scheme_name="key", description="An API key, from `assaycast keys create`.")


@dataclass(frozen=True)
class Caller:
    """An admitted request's key, and its way to the streams."""

    key: Key
    streams: StreamCache

    @property
    def database(self) -> Database:
        # Fail at once, rather than have every request wait for a connection that will not come.
        if self.streams.database_away:
            raise Unavailable("The database is not available.")
        return self.streams.database

    async def view(self, stream: str, action: Callable[[StreamTransaction], T]) -> T:
        """Run `action` in a transaction that only reads."""

        def run() -> T:
            with viewing(self.database, stream) as transaction:
                return action(transaction)

        return await asyncio.to_thread(run)

    async def change(
        self, stream: str, action: Callable[[StreamTransaction], T], declare: StreamSettings | None = None
    ) -> tuple[T, StreamState]:
        """Run `action` in the stream's turn, and show its outcome on this process at once."""

        def run() -> tuple[T, StreamState]:
            with changing(self.database, stream, declare) as transaction:
                result = action(transaction)
            return result, transaction.stored_state()

        result, state = await asyncio.to_thread(run)
        return result, self.streams.put(state)


async def _admit(request: Request, needed: SecurityScopes, _: Annotated[object, Depends(_bearer)]) -> Caller:
    keys: KeyCache = request.app.state.keys
    streams: StreamCache = request.app.state.streams
    key = await keys.find(dict(request.headers.raw), streams.database_away)
    if key is None:
        raise Refusal("unauthorized", "Send an API key that is in force, as “Authorization: Bearer KEY”.")
    request.state.key = key
    key.require(needed.scopes[0], request.path_params.get("stream"))  # type: ignore[arg-type]
    _check_query(request)
    return Caller(key, streams)


def _check_query(request: Request) -> None:
    """A misspelt `dry_run` or filter must not be taken as leaving it out. `_` is for defeating caches."""
    method = "get" if request.method == "HEAD" else request.method.lower()
    operation = request.app.openapi()["paths"][request.scope["route"].path][method]
    known = {each["name"]: each["schema"] for each in operation.get("parameters", []) if each["in"] == "query"}
    for name in request.query_params:
        if name not in known and name != "_":
            fix = f"Use one of: {', '.join(known)}." if known else "Leave it out."
            raise refuse_field("invalid", name, f"There is no parameter “{name}”.", fix)
        if len(request.query_params.getlist(name)) > 1 and known.get(name, {}).get("type") != "array":
            raise refuse_field("invalid", name, f"“{name}” is given more than once.", "Give it once.")


Reader = Annotated[Caller, Security(_admit, scopes=["read"])]
Writer = Annotated[Caller, Security(_admit, scopes=["write"])]
Admin = Annotated[Caller, Security(_admit, scopes=["admin"])]
