"""The failure handling that jobcore adds to Kubernetes', and the annotations that ask for it."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import Literal, get_args

from attrs import evolve, frozen

from jobcore.model import keys
from jobcore.model.wire import parse_duration

OnFailure = Literal["Delete", "Stop", "Finish"]


@frozen(kw_only=True)
class Policy:
    """The defaults behave as the built-in controller does. Durations are in seconds."""

    on_failure: OnFailure = "Delete"
    backoff_base: float = 10
    backoff_max: float = 600
    keep_failed_pods: int | None = None
    pending_timeout: float | None = None

    def __attrs_post_init__(self) -> None:
        if self.on_failure not in get_args(OnFailure):
            raise ValueError("on-failure must be Delete, Stop or Finish")
        if not (0 <= self.backoff_base < math.inf and 0 <= self.backoff_max < math.inf):
            raise ValueError("backoff-base and backoff-max must be 0 seconds or more")
        if self.keep_failed_pods is not None and self.keep_failed_pods < 0:
            raise ValueError("keep-failed-pods must be a whole number, 0 or more")
        if self.pending_timeout is not None and not self.pending_timeout > 0:
            raise ValueError("pending-timeout must be longer than 0s")

    def overridden_by(self, annotations: Mapping[str, str]) -> Policy:
        """Apply a Job's annotations. Raises ValueError, naming each fault and what is allowed."""
        policy, faults = self, []
        for key in sorted(annotations):
            if not key.startswith(keys.PREFIX) or key == keys.LEDGER:
                continue
            name, text = key.removeprefix(keys.PREFIX), annotations[key]
            if name not in _READERS:
                faults.append(f"{key} is unknown; {keys.PREFIX} has {', '.join(_READERS)}")
                continue
            try:
                changes = {name.replace("-", "_"): _READERS[name](text.strip())}
                policy = evolve(policy, **changes)  # type: ignore[arg-type]
            except ValueError as error:
                faults.append(f"{key} is {text[:60]!r}, but {str(error).replace(name, 'it', 1)}")
        if faults:
            raise ValueError(". ".join(f"Annotation {fault}" for fault in faults[:5]))
        return policy


def _read_count(text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 10):
        raise ValueError("it must be a whole number from 0 to 999999999")
    return int(text)


def _read_duration(text: str) -> float:
    try:
        return parse_duration(text)
    except ValueError as error:
        raise ValueError(f"it {error}") from None


_READERS: dict[str, Callable[[str], object]] = {
    "on-failure": str,
    "backoff-base": _read_duration,
    "backoff-max": _read_duration,
    "keep-failed-pods": _read_count,
    "pending-timeout": _read_duration,
}
DEFAULT_POLICY = Policy()
