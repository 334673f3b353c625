"""API keys. A key is 256 random bits, so one round of SHA-256 is all that storing it safely takes."""

import hashlib
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, cast

from app.service.errors import Refusal
from app.service.streams.settings import MAX_NAME_LENGTH, check_stream_name
from app.storage import keys
from app.storage.database import Database
from app.storage.keys import KeyRow
from app.times import now

Scope = Literal["read", "write", "admin"]
SCOPES: tuple[Scope, ...] = ("read", "write", "admin")  # each includes those before it


@dataclass(frozen=True)
class Key:
    name: str
    scope: Scope
    streams: frozenset[str] | None = None  # None is all of them

    def reaches(self, stream: str) -> bool:
        return self.streams is None or stream in self.streams

    def require(self, scope: Scope, stream: str | None) -> None:
        if SCOPES.index(self.scope) < SCOPES.index(scope):
            raise Refusal("forbidden", f"This needs a key with the {scope} scope, and yours has {self.scope}.")
        if stream is not None and not self.reaches(stream):
            raise Refusal("forbidden", "Your key is limited to other streams.")


@dataclass
class KeyInfo:
    name: str
    scope: Scope
    streams: list[str] | None


def describe(key: Key) -> KeyInfo:
    return KeyInfo(key.name, key.scope, None if key.streams is None else sorted(key.streams))


def digest(secret: bytes) -> str:
    return hashlib.sha256(secret).hexdigest()


def new_secret() -> str:
    return "ak_" + secrets.token_urlsafe(32)


def create(database: Database, name: str | None, scope: Scope, streams: Sequence[str] = ()) -> tuple[str, str]:
    """The new key's name and its secret, which is not stored and cannot be shown again."""
    name = f"{scope}-{secrets.token_hex(3)}" if name is None else name
    if not 0 < len(name) <= MAX_NAME_LENGTH or not name.isprintable():
        raise Refusal("invalid", f"A key's name is 1 to {MAX_NAME_LENGTH} printable characters.")
    secret, limited_to = new_secret(), [check_stream_name(stream) for stream in streams]
    with database.writing() as connection:
        if not keys.add(connection, name, digest(secret.encode()), scope, limited_to or None, now()):
            raise Refusal("conflict", f"A key named “{name}” exists, or did once. Choose another name.")
    return name, secret


def create_first(database: Database) -> str | None:
    """An admin key, if this database has never had one. Of several processes that start at once, one gets it."""
    if any(row.scope == "admin" for row in every(database)):
        return None
    try:
        return create(database, "first-admin", "admin")[1]
    except Refusal:
        return None


def revoke(database: Database, name: str) -> None:
    with database.writing() as connection:
        if not keys.revoke(connection, name, now()):
            raise Refusal("not-found", f"No key named “{name}” is in force.")


def every(database: Database) -> list[KeyRow]:
    with database.reading() as connection:
        return keys.every(connection)


def in_force(database: Database) -> dict[str, Key]:
    """By digest."""
    return {row.digest: _key(row) for row in every(database) if row.revoked_at is None}


def find(database: Database, key_digest: str) -> Key | None:
    with database.reading() as connection:
        row = keys.by_digest(connection, key_digest)
    return _key(row) if row else None


def _key(row: KeyRow) -> Key:
    return Key(row.name, cast(Scope, row.scope), None if row.streams is None else frozenset(row.streams))
