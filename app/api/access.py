"""What every guarded route does first: check the key, its scope and its streams, and the query's names."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request, Security
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer, SecurityScopes

from app.api.cache import Board
from app.service.admin.keys import Key
from app.service.errors import Refusal, refuse_field
from app.storage.database import Database, Unavailable

_bearer = HTTPBearer(auto_error=False, scheme_name="key", description="An API key, from `assaycast keys create`.")


@dataclass(frozen=True)
class Caller:
    key: Key
    board: Board

    @property
    def database(self) -> Database:
        # Fail at once, rather than have every request wait for a connection that will not come.
        if self.board.database_away:
            raise Unavailable("The database is not available.")
        return self.board.database


async def _admit(
    request: Request,
    needed: SecurityScopes,
    credentials: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)],
) -> Caller:
    board: Board = request.app.state.board
    key = credentials and await board.key(credentials.credentials.encode("latin-1"))
    if not key:
        raise Refusal("unauthorized", "Send an API key that is in force, as “Authorization: Bearer KEY”.")
    request.state.key = key
    key.require(needed.scopes[0], request.path_params.get("stream"))  # type: ignore[arg-type]
    _check_query(request)
    return Caller(key, board)


def _check_query(request: Request) -> None:
    """A misspelt `dry_run` or filter must not be taken as leaving it out. `_` is for defeating caches."""
    operation = request.app.openapi()["paths"][request.scope["route"].path][request.method.lower()]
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
