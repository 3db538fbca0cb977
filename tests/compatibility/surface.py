"""Describes what users can rely on: names, signatures, flags, routes and metrics.

To take a release's snapshot, run this file with the Python of a checkout of that release:

    cd RELEASE && .venv/bin/python HERE/surface.py > HERE/released_surface.json
"""

import argparse
import ast
import inspect
import json
import sys
import textwrap
import typing
from importlib import import_module

import httpx
from prometheus_client import CollectorRegistry

from jobcore import Resource
from jobcore.cli import build_parser
from jobcore.metrics import PrometheusMetrics
from jobcore_fake import SyncFakeCluster

MODULES = [
    "jobcore",
    "jobcore.metrics",
    "jobcore.runtime",
    "jobcore.waiting",
    "jobcore_fake",
    "jobcore_fake.contract",
    "jobcore_fake.faults",
    "jobcore_fake.server",
    "jobcore_k8s",
]
PROTOCOLS = {
    *("__aenter__", "__aexit__", "__enter__", "__exit__", "__aiter__", "__anext__", "__iter__"),
    *("__len__", "__contains__", "__getitem__", "__or__", "__call__", "__str__"),
}


def is_ours(thing):
    return (getattr(thing, "__module__", None) or "").startswith("jobcore")


def plain(value):
    """A value as text. One of our own objects is known by its class, since its fields may grow."""
    return f"<{type(value).__name__}>" if is_ours(type(value)) or callable(value) else repr(value)


def parameters(function):
    """Each as `KIND name` or `KIND name=default`, with typed `**keywords` spelt out."""
    found = []
    for each in inspect.signature(function).parameters.values():
        if each.kind is each.VAR_KEYWORD and (keys := _typed_keywords(function, each.annotation)):
            found += [f"KEYWORD_ONLY {key}=..." for key in keys]
        elif each.name not in ("self", "cls"):
            default = "" if each.default is each.empty else f"={plain(each.default)}"
            found.append(f"{each.kind.name} {each.name}{default}")
    return found


def _typed_keywords(function, annotation):
    if isinstance(annotation, str):
        try:
            annotation = eval(annotation, vars(sys.modules[function.__module__]))
        except NameError:  # It is imported only for the type checker.
            return ()
    unpacked = typing.get_origin(annotation) is typing.Unpack
    return typing.get_args(annotation)[0].__annotations__ if unpacked else ()


def _members(cls):
    """Public methods, properties and fields, and whatever a method assigns to `self`."""
    names = set()
    for base in filter(is_ours, cls.__mro__):
        names |= {*vars(base), *vars(base).get("__annotations__", ())}
        for node in ast.walk(ast.parse(textwrap.dedent(inspect.getsource(base)))):
            match node:
                case ast.Attribute(ast.Name("self"), name, ast.Store()):
                    names.add(name)
    return sorted(name for name in names if name in PROTOCOLS or not name.startswith("_"))


def describe(name, thing):
    """Entries for one public name, and for the members of a class."""
    if inspect.isclass(thing) and is_ours(thing):
        own_init = is_ours(thing.__init__) or issubclass(thing, tuple)
        bases = [base.__name__ for base in thing.__mro__[1:] if issubclass(base, Exception | dict)]
        found = {name: {"parameters": parameters(thing) if own_init else [], "bases": bases}}
        for member in _members(thing):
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
    for module in map(import_module, MODULES):
        for name in module.__all__:
            found |= describe(f"{module.__name__}.{name}", getattr(module, name))
    return found


def flags():
    actions = build_parser()._actions
    (commands,) = [each for each in actions if isinstance(each, argparse._SubParsersAction)]
    parsers = {f"jobcore {name}": parser._actions for name, parser in commands.choices.items()}
    found = {}
    for command, own in (parsers | {"jobcore": [a for a in actions if a is not commands]}).items():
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
