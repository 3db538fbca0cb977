"""A container's probes and lifecycle hooks."""

import re

from jobcore.model.wire import Json
from jobcore.validation.errors import Errors, FieldError
from jobcore.validation.fields import check_not_negative, check_present
from jobcore.validation.names import invalid
from jobcore_fake.api.validation.fields import check_between, check_choice, given
from jobcore_fake.api.validation.names import port_name

PROBES = ("livenessProbe", "readinessProbe", "startupProbe")
_HANDLERS = ("exec", "httpGet", "tcpSocket", "grpc", "sleep")
_NUMBERS = (
    "initialDelaySeconds",
    "timeoutSeconds",
    "periodSeconds",
    "successThreshold",
    "failureThreshold",
)


def check_probes(container: Json, path: str) -> Errors:
    for field in given(container, PROBES):
        probe, at = container[field], f"{path}.{field}"
        yield from _check_handler(probe, at)
        for number in _NUMBERS:
            yield from check_not_negative(probe, number, at)
        grace, grace_path = "terminationGracePeriodSeconds", f"{at}.terminationGracePeriodSeconds"
        if probe.get(grace, 1) <= 0:
            yield FieldError.invalid(grace_path, probe[grace], "must be greater than 0")
        if field == "readinessProbe" and grace in probe:
            detail = "must not be set for readinessProbes"
            yield FieldError.invalid(grace_path, probe[grace], detail)
        if field != "readinessProbe" and (threshold := probe["successThreshold"]) != 1:
            yield FieldError.invalid(f"{at}.successThreshold", threshold, "must be 1")


def check_hooks(container: Json, grace_period: int, path: str) -> Errors:
    lifecycle = container.get("lifecycle", {})
    for hook in given(lifecycle, ("postStart", "preStop")):
        handler, at = lifecycle[hook], f"{path}.lifecycle.{hook}"
        yield from _check_handler(handler, at)
        if given(handler, _HANDLERS)[:1] == ["sleep"]:
            seconds = handler["sleep"].get("seconds", 0)
            if not 0 <= seconds <= grace_period:
                limit = f"terminationGracePeriodSeconds ({grace_period})"
                detail = f"must be non-negative and less than {limit}"
                yield FieldError.invalid(f"{at}.sleep", seconds, detail)


def _check_handler(handler: Json, path: str) -> Errors:
    kinds = given(handler, _HANDLERS)
    if not kinds:
        yield FieldError.required(path, "must specify a handler type")
        return
    action, at = handler[kinds[0]], f"{path}.{kinds[0]}"
    if kinds[0] == "exec":
        yield from check_present(action, "command", at)
    elif kinds[0] != "sleep":
        yield from _check_connection(action, at)
    for extra in kinds[1:]:
        yield FieldError.forbidden(f"{path}.{extra}", "may not specify more than 1 handler type")


def _check_connection(action: Json, path: str) -> Errors:
    if isinstance(port := action.get("port", 0), str):
        yield from invalid(f"{path}.port", port, port_name(port))
    else:
        yield from check_between({"port": port}, "port", path, 1, 65535)
    yield from check_choice(action, "scheme", path, ("HTTP", "HTTPS"))
    for header in action.get("httpHeaders", ()):
        if not re.fullmatch("[-A-Za-z0-9]+", name := header.get("name", "")):
            detail = "a valid HTTP header must consist of alphanumeric characters or '-'"
            yield FieldError.invalid(f"{path}.httpHeaders", name, detail)
