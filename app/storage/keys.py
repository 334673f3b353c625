"""API keys, stored as digests."""

from typing import NamedTuple

from sqlalchemy import Connection, select, update

from app.storage.database import insert_new
from app.storage.tables import keys


class KeyRow(NamedTuple):
    name: str
    digest: str
    scope: str
    streams: list[str] | None  # None is all of them
    created_at: int
    revoked_at: int | None


_KEYS = select(*(keys.c[name] for name in KeyRow._fields))


def every(connection: Connection) -> list[KeyRow]:
    return list(map(KeyRow._make, connection.execute(_KEYS.order_by(keys.c.id))))


def by_digest(connection: Connection, digest: str) -> KeyRow | None:
    row = connection.execute(_KEYS.where(keys.c.digest == digest, keys.c.revoked_at.is_(None))).first()
    return KeyRow._make(row) if row else None


def add(connection: Connection, name: str, digest: str, scope: str, streams: list[str] | None, now: int) -> bool:
    """False if the name is taken."""
    row = {"name": name, "digest": digest, "scope": scope, "streams": streams, "created_at": now}
    return connection.scalar(insert_new(connection, keys).values(row).returning(keys.c.id)) is not None


def revoke(connection: Connection, name: str, now: int) -> bool:
    """False if no key of that name is in force."""
    in_force = (keys.c.name == name) & keys.c.revoked_at.is_(None)
    return connection.execute(update(keys).where(in_force).values(revoked_at=now)).rowcount > 0
