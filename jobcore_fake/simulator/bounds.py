"""How far a simulation goes, so that a Job that ends is run to its end and no other hangs."""

from __future__ import annotations

import math

import orjson
from attrs import frozen

from jobcore import Json, Policy
from jobcore.validation import FieldError

LONGEST_RUN = 366 * 24 * 3600
_BYTES_PER_POD = 16 * 1024
_LONGEST_RESTART_DELAY = 300
_RETRIES_BEFORE_LONGEST_DELAY = 30


@frozen
class Bounds:
    """For a spec with its defaults filled in."""

    spec: Json
    policy: Policy
    max_pods: int

    @property
    def runs(self) -> int:
        """The most pods and restarts. A large template counts as several pods, to bound memory."""
        return self.max_pods // math.ceil(len(orjson.dumps(self.spec)) / _BYTES_PER_POD)

    @property
    def width(self) -> int:
        return int(min(self.spec["parallelism"], self.spec.get("completions", math.inf)))

    def excess(self) -> list[FieldError]:
        field = "completions" if "completions" in self.spec else "parallelism"
        if self.spec[field] <= self.runs:
            return []
        size = "" if self.runs == self.max_pods else " of this size"
        detail = f"past the limit of {self.runs:,} pods{size} in a simulation; see --max-pods"
        return [FieldError.invalid(f"spec.{field}", self.spec[field], detail)]

    def retries_to_end(self) -> int:
        """How many retries in a row it may take to reach a limit or deadline that is in reach."""
        spec, policy = self.spec, self.policy
        ignored = policy.max_ignored_failures or 0
        counts = [spec["backoffLimit"] + self.width + ignored]
        if "backoffLimitPerIndex" in spec:
            counts.append(spec["completions"] * spec["backoffLimitPerIndex"] + ignored)
        if "activeDeadlineSeconds" in spec:
            delay = min(policy.backoff_max, _LONGEST_RESTART_DELAY) if policy.backoff_base else 0
            rounds = spec["activeDeadlineSeconds"] / (delay + 1)
            if delay:
                rounds += _RETRIES_BEFORE_LONGEST_DELAY
            counts.append(self.width * math.ceil(rounds))
        return int(max((count for count in counts if count <= self.runs), default=0))
