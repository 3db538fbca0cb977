"""Events. Those of events.k8s.io/v1 are the core ones, with other names for their fields."""

from collections.abc import Mapping

from attrs import evolve

from jobcore import EVENTS, Json
from jobcore.validation import FieldError
from jobcore.validation.errors import Errors
from jobcore.validation.names import Problems, invalid, qualified_name
from jobcore_fake.api.kinds.kind import Kind, check_unchanged, path_segment, selectable
from jobcore_fake.api.kinds.stored import StoredKind
from jobcore_fake.api.pod_defaults import omit_empty
from jobcore_fake.api.schema import as_go_stores
from jobcore_fake.api.served import BUILT_IN

_CORE_NAMES = {
    "deprecatedCount": "count",
    "deprecatedFirstTimestamp": "firstTimestamp",
    "deprecatedLastTimestamp": "lastTimestamp",
    "deprecatedSource": "source",
    "note": "message",
    "regarding": "involvedObject",
    "reportingController": "reportingComponent",
}
_NEW_NAMES = {core: new for new, core in _CORE_NAMES.items()}
_OF_REFERENCE = ("apiVersion", "fieldPath", "kind", "name", "namespace", "resourceVersion", "uid")
_OMITTED = ("reason", "message", "count", "type", "action")
_LONGEST = {"reportingInstance": 128, "action": 128, "reason": 128, "message": 1024}
_DEPRECATED = ("firstTimestamp", "lastTimestamp", "count", "source")


class EventKind(Kind):
    """It does without the schema's round trip, since every pod of a Job has several events."""

    served = BUILT_IN["v1 events"]
    creates_on_update = True
    owns_dependents = False
    standard_finalizers_only = False
    field_labels = {  # noqa: RUF012
        **selectable("reason", "reportingComponent", "type"),
        **selectable(*(f"involvedObject.{field}" for field in _OF_REFERENCE)),
        "source": ("source.component", ""),
    }

    def is_known_good(self, body: Json, old: Json | None) -> bool:
        return isinstance(body.get("metadata"), dict)

    def prepare(self, obj: Json, old: Json | None) -> None:
        for field in _OMITTED:
            if not obj.get(field):
                obj.pop(field, None)
        for field in ("involvedObject", "source"):
            obj[field] = omit_empty(obj.get(field, {}))
        for field in ("firstTimestamp", "lastTimestamp", "eventTime"):
            obj.setdefault(field, None)
        for field in ("reportingComponent", "reportingInstance"):
            obj.setdefault(field, "")
        if "series" in obj or "related" in obj:
            obj.update(as_go_stores(EVENTS, obj))

    def check_name(self, name: str) -> Problems:
        return path_segment(name)

    def check(self, obj: Json, old: Json | None) -> Errors:
        return _check_event(obj)


class NewEventKind(StoredKind):
    served = evolve(BUILT_IN["events.k8s.io/v1 events"], view_of=EVENTS)
    owns_dependents = False
    field_labels = {  # noqa: RUF012
        **selectable("reason", "type"),
        **{f"regarding.{field}": (f"involvedObject.{field}", "") for field in _OF_REFERENCE},
        "reportingController": ("reportingComponent", ""),
    }

    def present(self, obj: Json) -> Json:
        return as_go_stores(self.resource, _renamed(obj, _NEW_NAMES) | self.type_meta)

    def stored_form(self, obj: Json) -> Json:
        return as_core_event(obj)

    def check(self, obj: Json, old: Json | None) -> Errors:
        event = as_core_event(obj)
        yield from _check_event(event)
        if "series" in obj and not (old and old.get("series") == obj["series"]):
            if obj["series"]["count"] < 2:
                yield FieldError.invalid("series.count", "", "should be at least 2")
            if not obj["series"]["lastObservedTime"]:
                yield FieldError.required("series.lastObservedTime")
        if old:
            before = as_core_event(old)
            fixed = sorted((event.keys() | before.keys()) - {"metadata", "series"})
            for error in check_unchanged(event, before, "", fixed):
                yield evolve(error, field=error.field.replace("Component", "Controller"))
            return
        if not obj["eventTime"]:
            yield FieldError.required("eventTime")
        if (kind := obj.get("type", "")) not in ("Normal", "Warning"):
            yield FieldError.invalid("type", "", f"has invalid value: {kind}")
        for field in filter(event.get, _DEPRECATED):
            yield FieldError.invalid(field, "", "needs to be unset")


def as_core_event(event: Json) -> Json:
    return as_go_stores(EVENTS, _renamed(event, _CORE_NAMES) | {"apiVersion": "v1"})


def _renamed(event: Json, names: Mapping[str, str]) -> Json:
    return {names.get(field, field): value for field, value in event.items()}


def _check_event(event: Json) -> Errors:
    about, home = event["involvedObject"].get("namespace", ""), event["metadata"]["namespace"]
    if event["eventTime"]:
        misplaced = not about and home not in ("default", "kube-system")
        for field in ("reportingComponent", "reportingInstance", "action", "reason"):
            if not event.get(field):
                yield FieldError.required(field)
        reporter = event["reportingComponent"]
        yield from invalid("reportingComponent", reporter, qualified_name(reporter))
        for field, most in _LONGEST.items():
            if len(event.get(field, "").encode(errors="replace")) > most:
                yield FieldError.invalid(field, "", f"can have at most {most} characters")
    else:
        misplaced = (about or "default") != home
    if misplaced:
        yield FieldError.invalid(
            "involvedObject.namespace", about, "does not match event.namespace"
        )
