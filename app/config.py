"""The installation's settings, from ASSAYCAST_… environment variables."""

from typing import Annotated, Any, Literal
from urllib.parse import quote

from platformdirs import user_data_path
from pydantic import AfterValidator, BeforeValidator, Field, SecretStr
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

SHORTEST_ADMIN_KEY = 20


def _split(text: Any) -> Any:
    return [part.strip() for part in text.split(",") if part.strip()] if isinstance(text, str) else text


def _hard_to_guess(key: SecretStr) -> SecretStr:
    if len(key.get_secret_value().strip()) < SHORTEST_ADMIN_KEY:
        raise ValueError(f"It needs at least {SHORTEST_ADMIN_KEY} characters. Make one with `openssl rand -hex 32`")
    return key


def _embedded_database() -> SecretStr:
    file = user_data_path("assaycast", appauthor=False) / "assaycast.db"
    return SecretStr(f"sqlite:///{quote(str(file))}")


class Config(BaseSettings):
    """docs/operations.md describes each."""

    model_config = SettingsConfigDict(env_prefix="ASSAYCAST_", env_ignore_empty=True, hide_input_in_errors=True)

    database_url: SecretStr = Field(default_factory=_embedded_database)
    admin_key: Annotated[SecretStr, AfterValidator(_hard_to_guess)] | None = None
    cors_origins: Annotated[list[str], NoDecode, BeforeValidator(_split)] = []
    keep_forecasts_days: int | None = Field(None, ge=1, le=100_000)
    keep_tags_days: int | None = Field(None, ge=1, le=100_000)
    training_timeout_seconds: float = Field(900, gt=0, le=86_400)
    client_timeout_seconds: float = Field(30, ge=1, le=3600)
    log_level: Literal["debug", "info", "warning", "error"] = "info"
