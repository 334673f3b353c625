"""The schema. Times are epoch milliseconds, which mean the same on both databases and in NumPy."""

from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    SmallInteger,
    Table,
    Text,
    UniqueConstraint,
    false,
    text,
)

metadata = MetaData()


def _required(name: str, *kind: Any) -> Column[Any]:
    return Column(name, *kind, nullable=False)


# app/storage/streams.py says what each column means.
streams = Table(
    "streams",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    _required("version", BigInteger),
    _required("revision", BigInteger),
    Column("issue_at", BigInteger),
    _required("reach", BigInteger),
    _required("trainings_asked", BigInteger),
    _required("trained_revision", BigInteger),
    Column("asked_at", BigInteger),
    _required("attempts", Integer),
    _required("retry_at", BigInteger),
    _required("failures", BigInteger),
    Column("training_seconds", Double),
    _required("fresh_slots", JSON),
    _required("exclusions", JSON),
    _required("settings", Text),
    _required("outlooks", Text),
    # A migration that changes what a slot's summary means sets this false, and the service then builds them again.
    Column("summarised", Boolean, nullable=False, server_default=false()),
    Column("waiting", JSON, nullable=False, server_default="{}"),
)

variables = Table(
    "variables",
    metadata,
    Column("id", Integer, primary_key=True),
    _required("stream_id", ForeignKey("streams.id")),
    _required("name", Text),
    UniqueConstraint("stream_id", "name"),
)

revisions = Table(
    "revisions",
    metadata,
    Column("stream_id", ForeignKey("streams.id"), primary_key=True),
    Column("revision", BigInteger, primary_key=True),
    _required("at", BigInteger),
    _required("sender", Text),
    _required("change", Text),
    sqlite_with_rowid=False,
)

# Rows are only ever added, unless old tags are thinned: the current value is the one with the highest revision.
# There is no foreign key, because PostgreSQL would check it row by row in a bulk load.
assays = Table(
    "assays",
    metadata,
    Column("variable_id", Integer, primary_key=True),
    Column("time", BigInteger, primary_key=True),
    Column("revision", BigInteger, primary_key=True),
    _required("value", Double),
    _required("qualifier", SmallInteger),
    _required("quality", SmallInteger),
    _required("withdrawn", Boolean),
    sqlite_with_rowid=False,
)

# All of it can be worked out again from the assays. app/storage/blocks.py says what each column holds.
slot_blocks = Table(
    "slot_blocks",
    metadata,
    Column("variable_id", Integer, primary_key=True),
    Column("number", BigInteger, primary_key=True),
    _required("thinned", Boolean),
    _required("summaries", LargeBinary),
    _required("cut", LargeBinary),
    Column("tally", LargeBinary),
)

# Only the model that serves a variable has `arrays`.
models = Table(
    "models",
    metadata,
    Column("id", Integer, primary_key=True),
    _required("variable_id", ForeignKey("variables.id")),
    _required("revision", BigInteger),
    _required("trained_at", BigInteger),
    _required("summary", JSON),
    Column("arrays", LargeBinary),
    Index("models_by_variable", "variable_id", "id"),
    Index(
        "one_active_model",
        "variable_id",
        unique=True,
        sqlite_where=text("arrays IS NOT NULL"),
        postgresql_where=text("arrays IS NOT NULL"),
    ),
)

forecasts = Table(
    "forecasts",
    metadata,
    Column("variable_id", ForeignKey("variables.id"), primary_key=True),
    Column("origin", BigInteger, primary_key=True),
    _required("model_id", Integer),
    _required("issued_at", BigInteger),
    _required("last_value", Double),
    _required("horizons", LargeBinary),
    sqlite_with_rowid=False,
)

estimates = Table(
    "estimates",
    metadata,
    Column("variable_id", ForeignKey("variables.id"), primary_key=True),
    Column("time", BigInteger, primary_key=True),
    _required("start", BigInteger),
    _required("end", BigInteger),
    _required("origin", BigInteger),
    _required("model_id", Integer),
    _required("issued_at", BigInteger),
    _required("last_value", Double),
    _required("horizon", Integer),
    _required("value", Double),
    Column("lower", Double),
    Column("upper", Double),
    Column("p_off_spec", Double),
    sqlite_with_rowid=False,
)

keys = Table(
    "keys",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    Column("digest", Text, nullable=False, unique=True),
    _required("scope", Text),
    Column("streams", JSON(none_as_null=True)),
    _required("created_at", BigInteger),
    Column("revoked_at", BigInteger),
)
