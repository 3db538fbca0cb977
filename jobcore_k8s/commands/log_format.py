"""How a long-running command writes its log: a line a record, as text or JSON."""

import json
import logging
from datetime import UTC, datetime

from jobcore.cli import printable


def log_to_stderr(style: str, level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter() if style == "json" else TextFormatter())
    # Other packages stay at warnings: their debugging output may quote requests.
    root_level = max(logging.WARNING, logging.getLevelNamesMapping()[level.upper()])
    logging.basicConfig(level=root_level, handlers=[handler])
    logging.captureWarnings(True)
    for package in ("jobcore", "jobcore_k8s", "__main__"):
        logging.getLogger(package).setLevel(level.upper())


class TextFormatter(logging.Formatter):
    """A message may quote a Job, which must not be able to forge a line or drive a terminal."""

    def format(self, record: logging.LogRecord) -> str:
        lines = [f"{_time(record)} {record.levelname} {record.name}: {record.getMessage()}"]
        if record.exc_info:
            lines += (f"  {line}" for line in self.formatException(record.exc_info).split("\n"))
        return "\n".join(map(printable, lines))


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": _time(record),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
        }
        if about := getattr(record, "object", None):
            entry["object"] = str(about)
        if record.exc_info:
            entry["exception"] = self.formatException(record.exc_info)
        return json.dumps(entry)  # Unlike orjson, the json module escapes everything outside ASCII.


def _time(record: logging.LogRecord) -> str:
    moment = datetime.fromtimestamp(record.created, UTC)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
