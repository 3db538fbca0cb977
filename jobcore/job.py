"""A stored Job, or a custom resource that is run as one."""

from __future__ import annotations

from collections.abc import Mapping, Set

from attrs import evolve, field, frozen

from jobcore.model import keys
from jobcore.model.kind import JOB, JobKind
from jobcore.model.ledger import EMPTY_LEDGER, MAX_BYTES, Ledger, NewerLedger
from jobcore.model.pod import Cause, Pod, controller_of
from jobcore.model.policy import (
    DEFAULT_POLICY,
    Policy,
    describe_faults,
    layered,
    read_annotations,
    settings_in_doubt,
)
from jobcore.model.spec import JobSpec
from jobcore.model.status import JobStatus
from jobcore.model.wire import Json
from jobcore.validation.custom import admit_job_spec

INVALID_ANNOTATION = "InvalidAnnotation"
INVALID_SPEC = "InvalidSpec"
INVALID_STATUS = "InvalidStatus"
UNSUPPORTED_LEDGER = "UnsupportedLedger"
_NO_SPEC = JobSpec.from_json({})


@frozen(slots=False)
class Job:
    """A stored Job. Read one with `Job.from_json`.

    It has the object's `namespace`, `name` and `uid`, its `spec` and `status`, the `policy` that
    its annotations give, and its JSON as `source`, which is not to be changed.
    """

    kind: JobKind = field(repr=False)
    namespace: str
    name: str
    uid: str
    resource_version: str
    deleting: bool
    spec: JobSpec = field(repr=False)
    status: JobStatus = field(repr=False)
    policy: Policy = field(repr=False)
    ledger: Ledger = field(repr=False)
    bad_annotations: Cause | None = field(repr=False)  # No pod is created until they are corrected.
    unreadable: Cause | None = field(repr=False)  # No pod is created or counted.
    source: Json = field(repr=False)
    # The ledger as the object has it, if it has one. In a sync, `ledger` may know more.
    stored_ledger: Ledger | None = field(default=None, repr=False)
    ledger_room: int = field(default=MAX_BYTES, repr=False)  # In bytes.
    # The jobcore.dev/ annotations of its pod template, with its own over them, and the bad keys.
    settings: Mapping[str, str] = field(factory=dict, repr=False)
    bad_settings: Set[str] = field(default=frozenset(), repr=False)

    @property
    def skipped_by_builtin(self) -> bool:
        """Whether the built-in controller leaves it alone. Only then do we add to its status."""
        return self.kind.is_custom or self.spec.managed_by not in (None, keys.BUILTIN_MANAGER)

    @property
    def annotations(self) -> Mapping[str, str]:
        """Those of the object's metadata."""
        return self.source["metadata"].get("annotations") or {}

    def owns(self, pod: Pod) -> bool:
        """Whether it controls the pod. Kinds that share an object each have their own pods."""
        if pod.owner is None or pod.owner.uid != self.uid:
            return False
        return pod.status_field is None or pod.status_field == (self.kind.status_field or "")

    @property
    def owner_reference(self) -> Json:
        """The entry for the ownerReferences of its pods."""
        return {
            "apiVersion": self.kind.resource.api_version,
            "kind": self.kind.resource.kind,
            "name": self.name,
            "uid": self.uid,
            "controller": True,
            "blockOwnerDeletion": True,
        }

    @classmethod
    def from_json(cls, obj: Json, *, kind: JobKind = JOB, policy: Policy = DEFAULT_POLICY) -> Job:
        """Read an object as the API server returns it. Its annotations override `policy`.

        So do those of its pod template, below its own. The TTLs of `policy` spare a Job that
        another controller owns.
        """
        return cls._read(obj, kind, policy, None)

    def _reread(self, obj: Json, policy: Policy) -> Job:
        """A later version of it. That mostly has the same spec, which is then not read again."""
        same = not (self.kind.is_custom or self.unreadable) and obj["spec"] == self.source["spec"]
        return self._read(obj, self.kind, policy, self.spec if same else None)

    @classmethod
    def _read(cls, obj: Json, kind: JobKind, policy: Policy, known_spec: JobSpec | None) -> Job:
        meta = obj.get("metadata") or {}
        if not (meta.get("name") and meta.get("uid")):
            raise ValueError("a Job needs metadata.name and metadata.uid, as a stored one has")
        spec, ledger, unreadable = _NO_SPEC, EMPTY_LEDGER, None
        if controller_of(meta):  # An owner such as JobSet runs a Job again if it finds it missing.
            policy = evolve(policy, ttl_after_success=None, ttl_after_failure=None)
        try:
            fields, ledger_text = kind.read_status(obj)
            status = JobStatus.from_json(fields)
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            status, ledger_text = JobStatus(), None
            unreadable = Cause(INVALID_STATUS, f"The status is not that of a Job: {error!r}")
        try:
            spec = known_spec or _read_spec(kind, obj)
            policy = (kind.policy and kind.policy(obj)) or policy
            ledger = Ledger.parse(ledger_text, meta["uid"])
        except NewerLedger as error:
            unreadable = Cause(UNSUPPORTED_LEDGER, str(error))
        except ValueError as error:
            unreadable = unreadable or Cause(INVALID_SPEC, str(error))
        except Exception as error:  # The mappings are the user's code.
            unreadable = unreadable or Cause(INVALID_SPEC, f"Mapping it to a Job raised {error!r}")
        if spec is _NO_SPEC:
            spec = _fields_that_end_pods(kind, obj)
        own_settings = _settings_in(meta)
        template_settings = _settings_in(spec.template.get("metadata") or {}, keys.POD_MARKS)
        settings = layered(template_settings, own_settings)
        policy, faults = read_annotations(policy, settings) if settings else (policy, {})
        for key in faults:
            if key in settings and key not in own_settings:
                faults[key] += " (it is on the pod template: override it on the Job)"
        if "managedFields" in meta:  # Half of a Job's size. The server keeps its own if none come.
            meta = {key: value for key, value in meta.items() if key != "managedFields"}
        return cls(
            kind=kind,
            namespace=meta.get("namespace") or "default",
            name=meta["name"],
            uid=meta["uid"],
            resource_version=meta.get("resourceVersion") or "",
            deleting=bool(meta.get("deletionTimestamp")),
            spec=spec,
            status=status,
            policy=policy,
            ledger=ledger,
            bad_annotations=Cause(INVALID_ANNOTATION, describe_faults(faults)) if faults else None,
            unreadable=unreadable,
            source={**obj, "metadata": dict(meta)},
            stored_ledger=None if ledger is EMPTY_LEDGER else ledger,
            ledger_room=kind.ledger_room(obj),
            settings=settings,
            bad_settings=settings_in_doubt(faults.keys()) if faults else frozenset(),
        )


def _settings_in(meta: Json, ignored: Set[str] = frozenset()) -> dict[str, str]:
    settings = {}
    for key, text in (meta.get("annotations") or {}).items():
        if key != keys.LEDGER and key.startswith(keys.PREFIX) and key not in ignored:
            settings[key] = text
    return settings


def _fields_that_end_pods(kind: JobKind, obj: Json) -> JobSpec:
    """All that is believed of a spec that is invalid as a whole."""
    try:
        spec = kind.spec(obj)
        suspend, deadline = spec.get("suspend"), spec.get("activeDeadlineSeconds")
    except Exception:  # The mapping is the user's code.
        return _NO_SPEC
    is_valid = type(deadline) is int and 0 <= deadline < 2**63
    return evolve(_NO_SPEC, suspend=suspend is True, active_deadline=deadline if is_valid else None)


def _read_spec(kind: JobKind, obj: Json) -> JobSpec:
    spec, name, uid = kind.spec(obj), obj["metadata"]["name"], obj["metadata"]["uid"]
    if not kind.is_custom and spec.get("selector"):
        return JobSpec.from_json(spec)  # The API server has defaulted and checked it.
    return JobSpec.from_json(admit_job_spec(spec, name, uid))
