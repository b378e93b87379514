"""Log lines: JSON for machines, text for a terminal."""

import json
import logging
import sys
from contextvars import ContextVar
from datetime import UTC, datetime

from tagbridge.settings import Settings

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)

_FIELDS = ("method", "path", "route", "status", "ms", "job_id")


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            "request_id": request_id.get(),
            **{name: getattr(record, name, None) for name in _FIELDS},
            "exception": self.formatException(record.exc_info) if record.exc_info else None,
        }
        return json.dumps({name: value for name, value in line.items() if value is not None})


def configure(settings: Settings) -> None:
    """For `serve` and `worker`. A program that mounts the app keeps its own logging."""
    as_text = settings.log_format == "text" or (
        settings.log_format == "auto" and sys.stderr.isatty()
    )
    handler = logging.StreamHandler()
    text = logging.Formatter("%(asctime)s %(levelname)s %(message)s", "%H:%M:%S")
    handler.setFormatter(text if as_text else JsonFormatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    for name in ("tagbridge", "uvicorn.error"):
        logging.getLogger(name).setLevel(logging.INFO)
