"""What is public: the modules, the members of their classes, and the commands."""

import argparse
import ast
import inspect
import sys
import textwrap
import typing
from functools import cache
from importlib import import_module

from jobcore.cli import build_parser

# Each module, and the extra that it needs.
PUBLIC_MODULES = {
    "jobcore": "",
    "jobcore.runtime": "",
    "jobcore.typed": "`typed` or `k8s`",
    "jobcore.waiting": "",
    "jobcore.operations": "",
    "jobcore.metrics": "`k8s`",
    "jobcore_k8s": "`k8s`",
    "jobcore_fake": "",
    "jobcore_fake.server": "`server` or `respx`",
    "jobcore_fake.real": "`real`",
    "jobcore_fake.faults": "",
    "jobcore_fake.contract": "",
    "jobcore_bench": "",
}


def exports(module):
    """Each public name of a module, with what it stands for."""
    imported = import_module(module)
    return {name: getattr(imported, name) for name in imported.__all__}


def is_ours(thing):
    return (getattr(thing, "__module__", None) or "").startswith("jobcore")


def members(cls):
    """The names of a class's methods, properties and fields, and of what it assigns to `self`."""
    return list(dict.fromkeys(name for base in cls.__mro__ if is_ours(base) for name in _own(base)))


@cache
def _own(cls):
    names = [*vars(cls).get("__annotations__", ()), *vars(cls)]
    for node in ast.walk(ast.parse(textwrap.dedent(inspect.getsource(cls)))):
        match node:
            case ast.Attribute(ast.Name("self"), name, ast.Store()):
                names.append(name)
    return names


def typed_keywords(function, parameter):
    """The keywords that a `**options: Unpack[...]` takes. Empty for any other parameter."""
    annotation = parameter.annotation
    if parameter.kind is parameter.VAR_KEYWORD and isinstance(annotation, str):
        try:
            annotation = eval(annotation, vars(sys.modules[function.__module__]))
        except NameError:  # It is imported only for the type checker.
            return []
    unpacked = typing.get_origin(annotation) is typing.Unpack
    return list(typing.get_args(annotation)[0].__annotations__) if unpacked else []


def commands(parser=None, name="jobcore"):
    """The parser of `jobcore` and of each subcommand, by the words that start it."""
    parser = parser or build_parser()
    found = {name: parser}
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for word, child in action.choices.items():
                found |= commands(child, f"{name} {word}")
    return found


def arguments(parser):
    return [each for each in parser._actions if not isinstance(each, argparse._SubParsersAction)]
