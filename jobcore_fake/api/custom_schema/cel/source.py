"""What can be told from an expression's text, and how a rule spells a property's name."""

import re
from functools import lru_cache
from importlib.util import find_spec

_QUOTED = (
    r"""\b[bB]?[rR](?:'''.*?'''|\"\"\".*?\"\"\"|'[^']*'|"[^"]*")"""
    r"""|'''(?:\\.|[^\\])*?'''|\"\"\"(?:\\.|[^\\])*?\"\"\"|'(?:\\.|[^\\'])*'|"(?:\\.|[^\\"])*\""""
)
_NOT_CODE = rf"(?s)//[^\n]*|{_QUOTED}"
_RESERVED = frozenset(
    {"true", "false", "null", "in", "as", "break", "const", "continue", "else", "for", "function"}
    | {"if", "import", "let", "loop", "package", "namespace", "return", "var", "void", "while"}
)
_ESCAPES = {"__": "__underscores__", ".": "__dot__", "-": "__dash__", "/": "__slash__"}


@lru_cache(maxsize=1)
def has_library() -> bool:
    return all(map(find_spec, ("cel_expr_python", "google"))) and bool(find_spec("google.protobuf"))


@lru_cache(maxsize=1024)
def uses_old_self(source: str) -> bool:
    return "oldSelf" in re.findall(rf"{_NOT_CODE}|\.\s*\w+|\w+", source)


def literal_arguments(source: str) -> list[tuple[str, str]]:
    """Each function whose first argument is a string literal, with that literal."""
    calls = re.findall(rf"{_NOT_CODE}|(\w+)\(\s*({_QUOTED})\s*[,)]", source)
    return [(name, literal) for name, literal in calls if name]


def with_own_index_functions(source: str) -> str:
    """The library's indexOf takes no lists and cannot be extended, so calls go to INDEXOF."""
    call = rf"{_NOT_CODE}|(\.(?:indexOf|lastIndexOf)\()"
    return re.sub(call, lambda found: found[0].upper() if found[1] else found[0], source)


@lru_cache(maxsize=4096)
def spellings(name: str) -> tuple[str, ...]:
    """The names by which a rule can reach a property. Some properties have none."""
    if name in _RESERVED:
        return f"__{name}__", name
    if not re.fullmatch(r"[-./A-Za-z_][-./A-Za-z0-9_]*", name):
        return ()
    return (re.sub(r"__|[-./]", lambda found: _ESCAPES[found[0]], name),)
