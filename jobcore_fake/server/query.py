"""A request's query parameters, read and checked as the API server does."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Literal, cast
from urllib.parse import parse_qs

from attrs import frozen

from jobcore.model.resources import Resource
from jobcore.model.wire import Json, format_time, parse_time
from jobcore.validation import FieldError
from jobcore_fake.api import LogOptions
from jobcore_fake.api.errors import bad_request, invalid

FieldValidation = Literal["Ignore", "Warn", "Strict"]

_INTEGER = re.compile(r"[+-]?[0-9]{1,19}")
_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)", re.ASCII)
_VALIDATIONS = ("", "Ignore", "Strict", "Warn")
_MATCHES = ("Exact", "NotOlderThan", "")


class Query:
    def __init__(self, text: str) -> None:
        self._values = parse_qs(text, keep_blank_values=True)

    def __contains__(self, name: str) -> bool:
        return name in self._values

    def all(self, name: str) -> list[str]:
        return self._values.get(name, [])

    def text(self, name: str) -> str:
        return self._values.get(name, [""])[0]

    def flag(self, name: str) -> bool:
        return name in self and self.text(name).lower() not in ("0", "false")

    def integer(self, name: str) -> int | None:
        if name not in self:
            return None
        if not _INTEGER.fullmatch(text := self.text(name)) or abs(int(text)) >= 2**63:
            raise bad_request(f'{name} must be an integer, not "{text}"')
        return int(text)


@frozen
class WriteParameters:
    dry_run: bool
    field_validation: FieldValidation
    manager: str


def write_options(query: Query, kind: str, *, apply: bool = False) -> WriteParameters:
    """`kind` is CreateOptions, UpdateOptions or PatchOptions."""
    dry_run, validation = query.all("dryRun"), query.text("fieldValidation")
    manager = query.text("fieldManager")
    errors = []
    if apply and not manager:
        errors.append(FieldError.required("fieldManager", "is required for apply patch"))
    if kind == "PatchOptions" and not apply and "force" in query:
        errors.append(FieldError.forbidden("force", "may not be specified for non-apply patch"))
    if len(manager) > 128:
        errors.append(FieldError.too_long("fieldManager", 128))
    if set(dry_run) - {"All"}:
        errors.append(FieldError.unsupported("dryRun", dry_run, ["All"]))
    if validation not in _VALIDATIONS:
        errors.append(FieldError.unsupported("fieldValidation", validation, _VALIDATIONS))
    _refuse(kind, errors)
    return WriteParameters(bool(dry_run), cast(FieldValidation, validation or "Warn"), manager)


def delete_options(query: Query) -> Json:
    """The DeleteOptions of a request with no body."""
    options: Json = {
        "dryRun": query.all("dryRun") or None,
        "gracePeriodSeconds": query.integer("gracePeriodSeconds"),
        "orphanDependents": query.flag("orphanDependents") if "orphanDependents" in query else None,
        "propagationPolicy": query.text("propagationPolicy") or None,
    }
    return {name: value for name, value in options.items() if value is not None}


def check_list_options(query: Query, *, watch: bool) -> None:
    _refuse("ListOptions", list(_list_errors(query, watch)))
    version = query.text("resourceVersion")
    if version and not (version.isdecimal() and _INTEGER.fullmatch(version)):
        raise bad_request(f'invalid resource version: "{version}" is not a number')
    if version not in ("", "0") and query.text("continue"):
        raise bad_request("specifying resource version is not allowed when using continue")


def _list_errors(query: Query, watch: bool) -> Iterator[FieldError]:
    def forbidden(detail: str) -> FieldError:
        return FieldError.forbidden("resourceVersionMatch", detail)

    match, version = query.text("resourceVersionMatch"), query.text("resourceVersion")
    streaming = "sendInitialEvents" in query
    if watch:
        if streaming and match != "NotOlderThan":
            yield forbidden(
                "sendInitialEvents requires setting resourceVersionMatch to NotOlderThan"
            )
        if match and not streaming:
            yield forbidden(
                "resourceVersionMatch is forbidden for watch unless sendInitialEvents is provided"
            )
        return
    if match and not version:
        yield forbidden("resourceVersionMatch is forbidden unless resourceVersion is provided")
    if match and query.text("continue"):
        yield forbidden("resourceVersionMatch is forbidden when continue is provided")
    if match not in _MATCHES:
        yield FieldError.unsupported("resourceVersionMatch", match, _MATCHES)
    if match == "Exact" and version == "0":
        yield forbidden('resourceVersionMatch "exact" is forbidden for resourceVersion "0"')
    if streaming:
        yield FieldError.forbidden("sendInitialEvents", "sendInitialEvents is forbidden for list")


def log_options(query: Query, pod: str, now: float) -> LogOptions:
    tail, limit, seconds = map(query.integer, ("tailLines", "limitBytes", "sinceSeconds"))
    since = query.text("sinceTime") or None
    if since and not _is_timestamp(since):
        raise bad_request(f'sinceTime must be an RFC 3339 time, not "{since}"')
    errors = []
    if tail is not None and tail < 0:
        errors.append(FieldError.invalid("tailLines", tail, "must be greater than or equal to 0"))
    if limit is not None and limit < 1:
        errors.append(FieldError.invalid("limitBytes", limit, "must be greater than 0"))
    if seconds is not None and since:
        detail = "at most one of `sinceTime` or `sinceSeconds` may be specified"
        errors.append(FieldError.forbidden("[]", detail))
    elif seconds is not None and seconds < 1:
        errors.append(FieldError.invalid("sinceSeconds", seconds, "must be greater than 0"))
    _refuse("PodLogOptions", errors, group="", name=pod)
    return LogOptions(
        follow=query.flag("follow"),
        previous=query.flag("previous"),
        timestamps=query.flag("timestamps"),
        since_time=format_time(max(now - seconds, 0)) if seconds else since,
        tail_lines=tail,
        limit_bytes=limit,
    )


def _is_timestamp(text: str) -> bool:
    try:
        parse_time(text)
    except ValueError:
        return False
    return bool(_TIMESTAMP.fullmatch(text))


def _refuse(
    kind: str, errors: list[FieldError], group: str = "meta.k8s.io", name: str = ""
) -> None:
    if errors:
        raise invalid(Resource(group, "v1", "", kind), name, errors)
