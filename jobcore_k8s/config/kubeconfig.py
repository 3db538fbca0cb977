"""Reading kubeconfig files down to one context.

kubernetes-asyncio can merge files too, but it lets the last current-context win where kubectl
takes the first, and its error messages quote whole entries, tokens included.
"""

import os
from collections.abc import Sequence
from typing import Any

import yaml
from attrs import field, frozen

from jobcore.model.wire import Json
from jobcore_k8s.errors import ConfigError

_LARGEST_FILE = 16 * 2**20
_PATH_FIELDS = ("certificate-authority", "client-certificate", "client-key", "tokenFile")
_FIELD_TYPES = {
    "exec": dict,
    "auth-provider": dict,
    "as-user-extra": dict,
    "as-groups": list,
    "extensions": list,
    "insecure-skip-tls-verify": bool,
    "disable-compression": bool,
}
_TYPE_NAMES = {str: "a string", dict: "a mapping", list: "a list", bool: "true or false"}


@frozen
class Entry:
    """A cluster, user or context, with the file that holds it. Its paths are absolute."""

    name: str
    file: str
    fields: Json = field(repr=False)


@frozen
class Context:
    cluster: Entry
    user: Entry
    namespace: str


def read_context(files: Sequence[str], name: str | None) -> Context:
    """The named context, or the current one. The first file to define something wins."""
    documents = {file: _read(file) for file in files}
    where = f"kubeconfig {os.pathsep.join(files)}"

    def find(kind: str, wanted: str) -> Entry:
        entries = [
            (file, item)
            for file, document in documents.items()
            for item in _items(document, kind, file)
        ]
        for file, item in entries:
            if item.get("name") == wanted:
                return _entry(kind, item, file)
        known = ", ".join(str(item.get("name")) for _, item in entries) or "none"
        raise ConfigError(f'{where} has no {kind} "{wanted}" (it has: {known})')

    currents = (document.get("current-context") for document in documents.values())
    name = name or next(filter(None, currents), None)
    if not isinstance(name, str):
        raise ConfigError(f"{where} has no current-context, and no context was named")
    context = find("context", name).fields
    cluster = find("cluster", context.get("cluster", ""))
    if "server" not in cluster.fields:
        raise ConfigError(f'{where}: cluster "{cluster.name}" has no server')
    user = find("user", context["user"]) if "user" in context else Entry("", cluster.file, {})
    return Context(cluster, user, context.get("namespace", "default"))


def save_auth_provider(user: Entry) -> None:
    """Store refreshed tokens as kubectl does, since a refresh token may work only once."""
    document = _read(user.file)
    for item in _items(document, "user", user.file):
        if item.get("name") == user.name:
            item["user"]["auth-provider"] = user.fields["auth-provider"]
    path = os.path.realpath(user.file)
    draft = f"{path}.{os.getpid()}"
    with open(draft, "x", encoding="utf-8", opener=_open_private) as file:
        yaml.safe_dump(document, file)
    os.replace(draft, path)


def _open_private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _read(file: str) -> Json:
    try:
        with open(file, "rb") as stream:
            text = stream.read(_LARGEST_FILE + 1)
        if len(text) > _LARGEST_FILE:
            raise ConfigError(f"kubeconfig {file} is larger than {_LARGEST_FILE >> 20} MiB")
        document = yaml.safe_load(text)
    except OSError as error:
        raise ConfigError(f"cannot read kubeconfig {file}: {error.strerror}") from None
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        # The parser's own message quotes the line, which may hold a token.
        mark = getattr(error, "problem_mark", None)
        place = f" at line {mark.line + 1}" if mark else ""
        raise ConfigError(f"kubeconfig {file} is not valid YAML{place}") from None
    if not isinstance(document, dict | None):
        raise ConfigError(f"kubeconfig {file} must be a mapping")
    return document or {}


def _items(document: Json, kind: str, file: str) -> list[Json]:
    items = document.get(f"{kind}s") or []
    if not isinstance(items, list) or not all(
        isinstance(item, dict) and isinstance(item.get(kind) or {}, dict) for item in items
    ):
        raise ConfigError(f"kubeconfig {file}: {kind}s must be a list of name and {kind} pairs")
    return items


def _entry(kind: str, item: Json, file: str) -> Entry:
    fields: dict[str, Any] = {key: value for key, value in (item.get(kind) or {}).items() if value}
    for key, value in fields.items():
        expected = _FIELD_TYPES.get(key, str)
        if not isinstance(value, expected):
            raise ConfigError(
                f'kubeconfig {file}: {key} of {kind} "{item["name"]}" '
                f"must be {_TYPE_NAMES[expected]}"
            )
        if key in _PATH_FIELDS:
            fields[key] = os.path.join(os.path.dirname(os.path.abspath(file)), fields[key])
    return Entry(item["name"], file, fields)
