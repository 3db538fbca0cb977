"""Which resource is run as a Job, and where its spec, status and ledger are kept."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

from attrs import field, frozen

from jobcore.model import keys, kstatus
from jobcore.model.ledger import MAX_BYTES
from jobcore.model.policy import Policy
from jobcore.model.resources import BATCH_JOBS, JOBS, Resource
from jobcore.model.status import STATUS_FIELDS, JobStatus
from jobcore.model.wire import Json

_LEDGER_FIELD = "ledger"
# The server allows 256 KiB. The rest is left for the Job's owner, who may yet want to cancel it.
_ANNOTATION_BYTES = 255 * 1024


def _own_spec(obj: Json) -> Json:
    return obj.get("spec") or {}


@frozen
class JobKind:
    """Gives Job semantics to a namespaced custom resource that has a status subresource.

    `spec` maps an object to a batch/v1 Job spec, and `policy` to the policy that its annotations
    then override. If either raises, the object gets an InvalidSpec condition and no pods.

    The Job's status and ledger are stored in the object's status, or in its field `status_field`,
    which the CRD must not prune. `status` maps the Job's status to fields of your own.
    """

    resource: Resource
    spec: Callable[[Json], Json] = field(default=_own_spec, kw_only=True)
    policy: Callable[[Json], Policy | None] | None = field(default=None, kw_only=True)
    status: Callable[[JobStatus], Json] | None = field(default=None, kw_only=True)
    status_field: str | None = field(default=None, kw_only=True)

    def __attrs_post_init__(self) -> None:
        if not self.resource.namespaced:
            raise ValueError(f"{self.resource} must be namespaced: its pods go in its namespace")

    @cached_property
    def is_custom(self) -> bool:
        return self.resource != JOBS

    def read_status(self, obj: Json) -> tuple[Json, object]:
        """The Job's status and its ledger's text."""
        status = obj.get("status") or {}
        if not self.is_custom:
            return status, (obj["metadata"].get("annotations") or {}).get(keys.LEDGER)
        if self.status_field:
            status = status.get(self.status_field) or {}
        if self.resource == BATCH_JOBS:
            status = kstatus.without_conditions(status)
        return status, status.get(_LEDGER_FIELD)

    def ledger_room(self, obj: Json) -> int:
        """How many bytes the object has left for its ledger."""
        annotations = {} if self.is_custom else obj["metadata"].get("annotations") or {}
        taken = len(keys.LEDGER)
        for key, value in annotations.items():
            if key != keys.LEDGER:
                taken += len(f"{key}{value}".encode(errors="replace"))
        return min(MAX_BYTES, _ANNOTATION_BYTES - taken)

    def write_status(self, obj: Json, status: JobStatus, ledger: object) -> Json:
        """A copy of the object to send to its status subresource. None stores no ledger."""
        meta, fields = dict(obj["metadata"]), status.to_json()
        if self.resource == BATCH_JOBS:
            fields = kstatus.with_conditions(fields, status)
        if self.is_custom:
            fields = self._among_own_fields(obj, status, fields, ledger)
        elif ledger is not None:
            # A Job's status subresource stores annotations too, in the same transaction.
            meta["annotations"] = {**(meta.get("annotations") or {}), keys.LEDGER: ledger}
        elif keys.LEDGER in (annotations := meta.get("annotations") or {}):
            meta["annotations"] = {k: v for k, v in annotations.items() if k != keys.LEDGER}
        types = {"apiVersion": self.resource.api_version, "kind": self.resource.kind}
        return {**obj, **types, "metadata": meta, "status": fields}

    def _among_own_fields(self, obj: Json, status: JobStatus, fields: Json, ledger: object) -> Json:
        if ledger is not None:
            fields[_LEDGER_FIELD] = ledger
        ours = {self.status_field} if self.status_field else STATUS_FIELDS | {_LEDGER_FIELD}
        theirs = self.status(status) if self.status else {}
        if clashes := sorted(theirs.keys() & ours):
            raise ValueError(f"jobcore keeps status.{clashes[0]}: rename it, or set a status_field")
        others = {key: value for key, value in (obj.get("status") or {}).items() if key not in ours}
        return others | theirs | ({self.status_field: fields} if self.status_field else fields)


JOB = JobKind(JOBS)
"""The kind of batch/v1 Jobs."""
