"""One JSON object a line, on standard error."""

import logging
from contextvars import ContextVar

from pythonjsonlogger.orjson import OrjsonFormatter

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)


def _add_request_id(record: logging.LogRecord) -> bool:
    if request_id.get() is not None:
        record.request_id = request_id.get()
    return True


def configure(level: str) -> None:
    handler = logging.StreamHandler()
    handler.addFilter(_add_request_id)
    handler.setFormatter(
        OrjsonFormatter(
            ["levelname", "name", "process", "message"],
            rename_fields={"levelname": "level", "name": "logger"},
            reserved_attrs=[*vars(logging.makeLogRecord({})), "message", "color_message"],
            timestamp="time",
        )
    )
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    for name in ("app", "uvicorn.error"):
        logging.getLogger(name).setLevel(level.upper())
