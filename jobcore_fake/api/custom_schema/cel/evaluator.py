"""Evaluating an expression. Its types were checked with the CRD, and are not checked again."""

import re
from functools import cache, lru_cache
from itertools import product
from typing import Any

from cel_expr_python import cel  # type: ignore[import-untyped]

from jobcore_fake.api.custom_schema.cel.bindings import as_message, bind
from jobcore_fake.api.custom_schema.cel.errors import CannotEvaluate, EvaluationError
from jobcore_fake.api.custom_schema.cel.functions import LACKING, OPAQUE_TYPES, Function, functions
from jobcore_fake.api.custom_schema.cel.source import uses_old_self, with_own_index_functions
from jobcore_fake.api.custom_schema.nodes import ABSENT, ValueNode

EXTENSIONS = [
    {"name": "strings", "version": 2},
    {"name": "sets"},
    {"name": "optional"},
    {"name": "two-var-comprehensions"},
]

_ANY = ("bool", "int", "uint", "double", "string", "bytes", "timestamp", "duration", "list", "map")
_SERVER_WORDS = {
    r'Key not found in map : "?(.*?)"?': r"no such key: \1",
    r"Index error: index=(-?\d+) .*": r"index out of bounds: \1",
    r"No matching overloads found.*": "no such overload",
    r"divide by zero": "division by zero",
}
_LIMITS = {
    f"({LACKING}.*)": r"\1",
    r"jobcore's fake API server (cannot match .*)": r"it \1",
    r"cel\.@mapInsert": "the CEL library lacks transformMap and transformMapEntry",
    r"overloads found : string\(map\)": f"{LACKING}string() for an address",
    r"Iteration budget exceeded": "the CEL library stops after 10,000 iterations",
    r"(Non-CEL value type.*|Unimplemented.*)": r"\1",
}


def evaluate(source: str, node: ValueNode, *, optional_old_self: bool = False) -> object:
    """Raises EvaluationError or CannotEvaluate."""
    data = {"self": bind(node.value, node.schema)}
    if uses_old_self(source):
        present = node.old is not ABSENT and node.old is not None
        old = {"oldSelf": bind(node.old, node.schema, node.value)} if present else {}
        data |= old | {"variables": old}
        if optional_old_self:  # The library takes no optional value from outside.
            source = f"cel.bind(oldSelf, variables.?oldSelf, {source}\n)"
    try:
        result = _program(source).eval(data=data)
        if result.type() != cel.Type.ERROR:
            return result.value()
        failure = result.value()
    except RuntimeError as error:
        failure = str(error)
    for pattern, reason in _LIMITS.items():
        if limit := re.search(pattern, failure):
            raise CannotEvaluate(limit.expand(reason))
    failure = re.sub("^[A-Z_]+: ", "", failure)
    for pattern, words in _SERVER_WORDS.items():
        failure = re.sub(f"^{pattern}$", words, failure)
    raise EvaluationError(failure)


@lru_cache(maxsize=1024)
def _program(source: str) -> cel.Expression:
    return _environment().compile(with_own_index_functions(source), disable_check=True)


@cache
def _environment() -> cel.Env:
    # The library picks an overload by the kinds of the arguments, and `dyn` matches no kind.
    overloads: dict[str, dict[tuple[object, ...], cel.Overload]] = {}
    for function in functions():
        for kinds in product(*map(_kinds, function.parameters)):
            known = overloads.setdefault(function.name, {})
            known.setdefault((function.is_method, *kinds), _overload(function, kinds))
    declared = [cel.FunctionDecl(name, [*each.values()]) for name, each in overloads.items()]
    config = cel.NewEnvConfigFromYaml(str({"extensions": [*EXTENSIONS, {"name": "bindings"}]}))
    return cel.NewEnv(config=config, functions=declared)


def _kinds(parameter: str) -> tuple[str, ...]:
    if parameter == "~T":
        return _ANY
    return ("map",) if parameter in OPAQUE_TYPES else (parameter.partition("<")[0],)


def _overload(function: Function, kinds: tuple[str, ...]) -> cel.Overload:
    def run(*arguments: object) -> Any:
        return as_message(function.run(*arguments))

    name = "_".join((function.name, str(function.is_method), *kinds))
    types = [getattr(cel.Type, kind.upper()) for kind in kinds]
    return cel.Overload(name, cel.Type.DYN, types, function.is_method, run)
