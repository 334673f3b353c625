"""The keys in force, as this process knows them. Every request's key is recognised here."""

import asyncio
import time
from collections.abc import Mapping

from app.config import Config
from app.service.admin import keys
from app.service.admin.keys import Key
from app.service.database import Database, Unavailable

Headers = Mapping[bytes, bytes]

REFRESH_EVERY = 1.0


class KeyCache:
    def __init__(self, database: Database, config: Config) -> None:
        self._database = database
        admin_key = config.admin_key and config.admin_key.get_secret_value().strip()
        self._configured = {keys.digest(admin_key.encode()): Key("ASSAYCAST_ADMIN_KEY", "admin")} if admin_key else {}
        self._by_digest: dict[str, Key] = {}
        self._refresh_at = 0.0

    @property
    def is_stale(self) -> bool:
        return time.monotonic() >= self._refresh_at

    def refresh(self) -> None:
        self._by_digest = keys.in_force(self._database) | self._configured
        self._refresh_at = time.monotonic() + REFRESH_EVERY

    def known(self, headers: Headers) -> Key | None:
        """The request's key, if it was in force at the last refresh."""
        secret = _secret(headers)
        return self._by_digest.get(keys.digest(secret)) if secret else None

    async def find(self, headers: Headers, database_away: bool) -> Key | None:
        """A key may have been made a moment ago, so one that is not known is looked for in the database."""
        key, secret = self.known(headers), _secret(headers)
        if key or not secret:
            return key
        if database_away:
            raise Unavailable("The database is not available, and this key is not among those already known.")
        return await asyncio.to_thread(keys.find, self._database, keys.digest(secret))


def _secret(headers: Headers) -> bytes | None:
    scheme, _, secret = headers.get(b"authorization", b"").partition(b" ")
    return secret.strip() if scheme.lower() == b"bearer" else None
