"""Writes docs/reference.md from the docstrings, the settings and the argument parsers."""

import argparse
import ast
import inspect
import re
import sys
import types
import typing
from functools import cache, cached_property
from importlib import import_module
from pathlib import Path

from jobcore import Policy, Resource
from jobcore.model import policy
from tools.public_api import (
    PUBLIC_MODULES,
    arguments,
    commands,
    exports,
    is_ours,
    members,
    typed_keywords,
)

PAGE = Path(__file__).parents[1] / "docs/reference.md"
OPENING = """\
<!-- `make docs` writes this page. Edit the docstrings, the settings or the parsers instead. -->

# Reference

These [annotations](#annotations), [commands](#commands) and [Python names](#python) are the whole
public interface, with the [pytest fixtures and marker](testing.md), the
[metrics](operating.md#monitoring) and the [fake's HTTP API](fake-api.md). Anything else is private.

Annotations and flags take Go's durations, such as `90s` or `1m30s`. In Python, durations are
seconds and times are seconds since the epoch."""
COMMANDS_OPENING = """\
Every command has `--help`, and `jobcore --version` prints the version. `serve` needs the `server`
extra. A command that reaches a cluster needs the `k8s` extra, and finds the cluster by
`--kubeconfig FILE`, else `$KUBECONFIG` or `~/.kube/config`, else the pod's service account.
`--context NAME` chooses another context than the current one."""


def render():
    parts = [OPENING, *annotations(), *command_line(), *python()]
    return "\n\n".join(filter(None, parts)) + "\n"


def table(heads, rows):
    lines = [heads, ["---"] * len(heads), *rows]
    cells = ([cell.replace("|", "\\|") for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def link(title):
    return f"[`{title}`](#{title.replace('.', '').replace(' ', '-')})"


def prose(text):
    """A docstring as Markdown, in which a bare <, * or _ would be taken for markup."""

    def escaped(paragraph):
        if paragraph.startswith("    "):
            return paragraph
        pieces = re.split(r"(`[^`]*`)", paragraph)
        pieces[::2] = (re.sub(r"[<*]|\b_|_\b", r"\\\g<0>", each) for each in pieces[::2])
        return "".join(pieces)

    return "\n\n".join(map(escaped, inspect.cleandoc(text).split("\n\n")))


def annotations():
    def rows(settings):
        for each in settings.values():
            yield f"`{each.name}`", f"`{each.type.placeholder}`", each.default, prose(each.meaning)

    heads = ["`jobcore.dev/`", "Value", "Default", "Meaning"]
    yield "## Annotations"
    yield (
        "Put them on a Job or on its pod template. Each is also a field of `Policy` and a flag, "
        "which set it for every Job. The word in the Default column is a value too."
    )
    yield table(heads, rows(policy.SETTINGS))
    yield "These apply only to the Job that has them."
    yield table(heads, rows(policy.JOB_SETTINGS))


def command_line():
    parsers = {name: parser for name, parser in commands().items() if name != "jobcore"}
    summaries = ((link(name), (p.description or "").split("\n")[0]) for name, p in parsers.items())
    yield "## Commands"
    yield COMMANDS_OPENING
    yield table(["Command", "Does"], summaries)
    for name, parser in parsers.items():
        yield f"### `{name}`"
        yield prose(parser.description or "")
        yield table(["Argument", "Meaning"], argument_rows(parser))


def argument_rows(parser):
    """Flags that several commands share take one row."""
    shared = [
        (["--kubeconfig", "--context"], "[the cluster](#commands)"),
        (
            [each.flag for each in policy.SETTINGS.values()],
            "a default for each [annotation](#annotations)",
        ),
    ]
    own = [
        each for each in arguments(parser) if each.dest != "help" and each.help != argparse.SUPPRESS
    ]
    last_rows = []
    for flags, meaning in shared:
        rest = [each for each in own if not set(flags) & set(each.option_strings)]
        if len(own) - len(rest) == len(flags):
            own = rest
            last_rows.append((f"`{flags[0]}`, `{flags[1]}`{', ...' * (len(flags) > 2)}", meaning))
    return [*map(argument, own), *last_rows]


def argument(action):
    value = action.metavar or "|".join(map(str, action.choices or [action.dest.upper()]))
    words = ", ".join(action.option_strings), "" if action.nargs == 0 else value
    meaning = (action.help or "") % vars(action)
    if action.required and action.option_strings:
        meaning += " (required)"
    elif action.default and "default" not in meaning and f"({action.default})" not in meaning:
        meaning += f" (default: {action.default})"
    return f"`{' '.join(filter(None, words))}`", prose(" ".join(meaning.split()))


def python():
    def summary(module):
        return import_module(module).__doc__.split("\n")[0].split(". ")[0].removesuffix(".")

    yield "## Python"
    yield "The packages are typed, so an editor shows the types that are left out here."
    rows = ((link(module), summary(module), extra) for module, extra in PUBLIC_MODULES.items())
    yield table(["Module", "For", "Extra"], rows)
    for module in PUBLIC_MODULES:
        yield f"### `{module}`"
        # In the order of the source, which keeps related names together.
        for name, thing in sorted(exports(module).items(), key=lambda each: place(*each)):
            yield entry(name, thing)


def entry(name, thing):
    is_definition = is_defined_as(name, thing)
    head = f"**`{name}`**{signature(thing) if is_definition else ''}"
    if is_definition and inspect.isclass(thing) and (base := documented_base(thing)):
        head += f" extends `{base.__name__}`"
    lines = [f"{'`await` ' * inspect.iscoroutinefunction(thing)}{head}\\", prose(doc(name, thing))]
    if is_definition and inspect.isclass(thing) and (listed := list(member_lines(thing))):
        lines += "", *listed
    return "\n".join(lines)


def documented_base(cls):
    """The nearest base class that a reader can look up, here or in Python's own manual."""
    public = [each for module in PUBLIC_MODULES for each in exports(module).values()]
    known = (base for base in cls.__mro__[1:] if base in public or issubclass(base, Exception))
    return next(known, None)


def is_defined_as(name, thing):
    """False for a constant or a type alias."""
    return (inspect.isclass(thing) or inspect.isfunction(thing)) and thing.__name__ == name


def doc(name, thing):
    """A name's docstring. A constant's is the string below it, unless its value says it all."""
    if is_defined_as(name, thing):
        text = vars(thing).get("__doc__") if inspect.isclass(thing) else thing.__doc__
        return "" if not text or text.startswith(f"{name}(") else text  # A NamedTuple's own.
    return " ".join(filter(None, [assignment(name, thing)[2], value_in_words(thing)]))


def value_in_words(thing):
    options = typing.get_args(thing)
    if isinstance(thing, Resource):
        return f"The `Resource` for {thing.plural} in {thing.api_version}."
    if typing.get_origin(thing) is typing.Literal:
        return f"One of {', '.join(f'`{each!r}`' for each in options)}."
    if typing.get_origin(thing) in (typing.Union, types.UnionType):
        if all(typing.get_origin(each) is typing.Literal for each in options):
            return value_in_words(typing.Literal[sum(map(typing.get_args, options), ())])
        return f"One of {', '.join(f'`{each.__name__}`' for each in options)}."
    return ""


def place(name, thing):
    if is_defined_as(name, thing):
        return thing.__module__, definitions(thing.__module__)[name][0]
    return assignment(name, thing)[:2]


def assignment(name, thing):
    """The module and line that assign a public name, and the docstring below that line."""
    for module in sorted(each for each in sys.modules if each.startswith("jobcore")):
        if vars(sys.modules[module]).get(name) is thing and name in definitions(module):
            return module, *definitions(module)[name]
    return "", 0, ""


@cache
def definitions(module):
    body = ast.parse(inspect.getsource(sys.modules[module])).body
    found = {}
    for node, after in zip(body, [*body[1:], None], strict=True):
        match node:
            case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
                is_text = isinstance(after, ast.Expr) and isinstance(after.value, ast.Constant)
                found[name] = node.lineno, after.value.value if is_text else ""
            case ast.ClassDef(name) | ast.FunctionDef(name) | ast.AsyncFunctionDef(name):
                found[name] = node.lineno, ""
    return found


def member_lines(cls):
    """A line for each member that has a docstring, and one for all the rest."""
    shown_already = [*inspect.signature(cls).parameters] if has_fields(cls) else []
    if base := documented_base(cls):
        shown_already += members(base)
    rest = []
    for name in members(cls):
        if name.startswith(("_", "test_")) or name in shown_already:
            continue
        value = getattr(cls, name, None)
        is_method = inspect.isroutine(value) and is_ours(value) and callable(value)
        call = signature(value).strip("`") if is_method else ""
        shown = f"`{'await ' * inspect.iscoroutinefunction(value)}{name}{call}`"
        if (is_method or isinstance(value, property | cached_property)) and value.__doc__:
            yield f"- {shown}: {' '.join(prose(value.__doc__).split())}"
        else:
            rest.append(shown)
    if rest:
        yield f"- {', '.join(rest)}"


def has_fields(cls):
    return hasattr(cls, "__attrs_attrs__") or issubclass(cls, tuple)


def signature(function):
    if inspect.isclass(function):
        if getattr(function, "_is_protocol", False):
            return ""
        if not (is_ours(function.__init__) or has_fields(function)):
            return ""
    words = []
    for each in inspect.signature(function).parameters.values():
        keywords = typed_keywords(function, each)
        starred = any(word.startswith("*") for word in words)
        if (keywords or each.kind is each.KEYWORD_ONLY) and not starred:
            words.append("*")
        if keywords:
            words += (f"{keyword}=..." for keyword in keywords)
        elif each.name not in ("self", "cls"):
            stars = {each.VAR_POSITIONAL: "*", each.VAR_KEYWORD: "**"}.get(each.kind, "")
            default = "" if each.default is each.empty else f"={default_text(each.default)}"
            words.append(f"{stars}{each.name}{default}")
    return f"`({', '.join(words)})`"


def default_text(value):
    if isinstance(value, str | int | float | None) or value == ():
        return repr(value)
    if isinstance(value, Policy) and value == Policy():
        return "Policy()"
    return next((name for name, each in exports("jobcore").items() if each is value), "...")


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
