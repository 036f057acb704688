"""The service's log, on standard error."""

import json
import logging

from oddwatch.settings import Settings
from oddwatch.store.events import utc_text

CONTEXT = ("camera", "event", "model")


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "at": utc_text(record.created),
            "level": record.levelname.lower(),
            "message": record.getMessage(),
        }
        entry |= {key: getattr(record, key) for key in CONTEXT if hasattr(record, key)}
        if record.exc_info:
            entry["traceback"] = self.formatException(record.exc_info)
        return json.dumps(entry)


def start_logging(settings: Settings) -> None:
    """Libraries are held to warnings: their chatter can hold headers and URLs."""
    handler = logging.StreamHandler()
    text = logging.Formatter("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%d %H:%M:%S")
    handler.setFormatter(_JsonLines() if settings.log_format == "json" else text)
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    logging.getLogger("oddwatch").setLevel(settings.log_level.upper())
