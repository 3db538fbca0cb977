"""Describes what users can rely on: names, signatures, flags, routes and metrics.

To take a release's snapshot, run this in a checkout of it, with `tools/public_api.py` in place:

    python -m tests.compatibility.surface > tests/compatibility/released_surface.json
"""

import inspect
import json
import typing

import httpx
from prometheus_client import CollectorRegistry

from jobcore import Resource
from jobcore.metrics import PrometheusMetrics
from jobcore_fake import SyncFakeCluster
from tools.public_api import (
    PUBLIC_MODULES,
    arguments,
    commands,
    exports,
    is_ours,
    members,
    typed_keywords,
)

PROTOCOLS = {
    *("__aenter__", "__aexit__", "__enter__", "__exit__", "__aiter__", "__anext__", "__iter__"),
    *("__len__", "__contains__", "__getitem__", "__or__", "__call__", "__str__"),
}


def plain(value):
    """A value as text. One of our own objects is known by its class, since its fields may grow."""
    return f"<{type(value).__name__}>" if is_ours(type(value)) or callable(value) else repr(value)


def parameters(function):
    """Each as `KIND name` or `KIND name=default`, with typed `**keywords` spelt out."""
    found = []
    for each in inspect.signature(function).parameters.values():
        if keys := typed_keywords(function, each):
            found += [f"KEYWORD_ONLY {key}=..." for key in keys]
        elif each.name not in ("self", "cls"):
            default = "" if each.default is each.empty else f"={plain(each.default)}"
            found.append(f"{each.kind.name} {each.name}{default}")
    return found


def describe(name, thing):
    """Entries for one public name, and for the members of a class."""
    if inspect.isclass(thing) and is_ours(thing):
        own_init = is_ours(thing.__init__) or issubclass(thing, tuple)
        bases = [base.__name__ for base in thing.__mro__[1:] if issubclass(base, Exception | dict)]
        found = {name: {"parameters": parameters(thing) if own_init else [], "bases": bases}}
        for member in sorted(members(thing)):
            if member.startswith("_") and member not in PROTOCOLS:
                continue
            value = getattr(thing, member, None)
            is_method = inspect.isroutine(value) and is_ours(value) and member not in PROTOCOLS
            found |= describe(f"{name}.{member}", value if is_method else None)
        return found
    if inspect.isroutine(thing):
        awaited = inspect.iscoroutinefunction(thing)
        return {name: {"parameters": parameters(thing), "awaited": awaited}}
    if isinstance(thing, Resource):
        return {name: {"value": [thing.api_version, thing.plural, thing.kind, thing.namespaced]}}
    if typing.get_origin(thing) is typing.Literal:
        return {name: {"choices": list(typing.get_args(thing))}}
    return {name: {"value": repr(thing)} if isinstance(thing, float) else {}}


def names():
    found = {}
    for module in PUBLIC_MODULES:
        for name, thing in exports(module).items():
            found |= describe(f"{module}.{name}", thing)
    return found


def flags():
    found = {}
    for command, parser in commands().items():
        own = arguments(parser)
        positional = [action for action in own if not action.option_strings]
        for action in own:
            for flag in action.option_strings or [f"argument {positional.index(action) + 1}"]:
                found[f"{command} {flag}"] = {
                    "takes_value": action.nargs != 0,
                    "required": action.required,
                    "default": plain(action.default),
                    "choices": action.choices and list(action.choices),
                }
    return found


def routes():
    """What the fake API server answers about itself, and the verbs of each resource."""
    found = {}
    with (
        SyncFakeCluster() as cluster,
        cluster.mount_respx() as mount,
        httpx.Client(base_url=mount.url, trust_env=False) as client,
    ):
        fixed = "/ /api /apis /healthz /livez /readyz /openapi/v2 /openapi/v3"
        for path in [*fixed.split(), *client.get("/").json()["paths"]]:
            reply = client.get(path)
            found[path] = {"value": reply.status_code}
            for each in reply.json().get("resources", ()) if path.startswith("/api") else ():
                found[f"{path}/{each['name']}"] = {"choices": each["verbs"]}
    return found


def metrics():
    PrometheusMetrics(registry := CollectorRegistry())
    return {
        f"{each._type} {each._name}": {"value": list(each._labelnames)}
        for each in registry._collector_to_names
    }


PARTS = {"names": names, "flags": flags, "routes": routes, "metrics": metrics}

if __name__ == "__main__":
    # One entry to a line, so that the snapshot can be searched.
    lines = (
        f"{json.dumps(part)}: {{\n"
        + ",\n".join(f" {json.dumps(key)}: {json.dumps(entry)}" for key, entry in read().items())
        + "\n}"
        for part, read in PARTS.items()
    )
    print("{\n" + ",\n".join(lines) + "\n}")
