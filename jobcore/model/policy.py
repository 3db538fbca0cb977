"""Every setting that jobcore adds to Kubernetes' own, and the reading of a Job's annotations."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Literal, get_args

from attrs import evolve, frozen

from jobcore.model import keys
from jobcore.model.settings import COUNT, DURATION, TIMEOUT, one_of, setting, settings_of

OnFailure = Literal["Delete", "Stop", "Finish"]
_MOST_FAULTS_SHOWN = 5


@frozen(kw_only=True)
class Policy:
    """How failures are handled. The defaults behave as the built-in controller does.

    Each field is also an annotation and a flag. Give durations in seconds, or any value as the
    text that its annotation takes.
    """

    on_failure: OnFailure = setting(
        one_of(*get_args(OnFailure)),
        "What becomes of a failed Job's live pods: deleted, ended but kept, or left to run",
        default="Delete",
    )
    backoff_base: float = setting(
        DURATION, "The delay after a pod fails, which doubles with each further one", default=10
    )
    backoff_max: float = setting(DURATION, "The longest delay after a pod fails", default=600)
    keep_failed_pods: int | None = setting(
        COUNT, "Keep only a Job's first failed pod and its latest N-1", unset="all"
    )
    pending_timeout: float | None = setting(
        TIMEOUT, "Fail a pod that has not started by then", unset="never"
    )

    def overridden_by(self, annotations: Mapping[str, str]) -> Policy:
        """Apply a Job's annotations. Raises ValueError, naming each fault and what is allowed."""
        values: dict[str, Any] = {}
        faults = []
        for key in sorted(annotations):
            if not key.startswith(keys.PREFIX) or key == keys.LEDGER:
                continue
            if key not in SETTINGS:
                known = ", ".join(each.name for each in SETTINGS.values())
                faults.append(f"{key} is unknown; {keys.PREFIX} has {known}")
                continue
            try:
                values[SETTINGS[key].field] = SETTINGS[key].read(annotations[key])
            except ValueError as error:
                faults.append(f"{key} is {annotations[key][:60]!r}, but it {error}")
        if faults:
            raise ValueError(". ".join(f"Annotation {f}" for f in faults[:_MOST_FAULTS_SHOWN]))
        return evolve(self, **values) if values else self


SETTINGS = settings_of(Policy)
DEFAULT_POLICY = Policy()
