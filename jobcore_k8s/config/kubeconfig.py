"""Reading kubeconfig files down to one context.

kubernetes-asyncio can merge files too, but it lets the last current-context win where kubectl
takes the first, and its error messages quote whole entries, tokens included.
"""

import os
from collections.abc import Iterator, Sequence

from attrs import field, frozen

from jobcore.files import read_text
from jobcore.kubectl_yaml import Limits, YamlError, read_yaml, to_json, to_yaml
from jobcore.model.wire import Json
from jobcore_k8s.config.files import read_file
from jobcore_k8s.errors import ConfigError

_LIMITS = Limits(mebibytes=16, values=1_000_000, depth=100)
_PATH_FIELDS = ("certificate-authority", "client-certificate", "client-key", "tokenFile")
_STRING_FIELDS = (
    *_PATH_FIELDS,
    *("server", "tls-server-name", "proxy-url", "certificate-authority-data"),
    *("token", "username", "password", "client-certificate-data", "client-key-data"),
    *("as", "as-uid", "cluster", "user", "namespace"),
)
_FIELD_TYPES: dict[str, type] = dict.fromkeys(_STRING_FIELDS, str) | {
    "exec": dict,
    "auth-provider": dict,
    "as-user-extra": dict,
    "as-groups": list,
    "extensions": list,
    "insecure-skip-tls-verify": bool,
    "disable-compression": bool,
}
# kubectl refuses an entry that has both, since it could mean either.
_EXCLUSIVE = (
    ("certificate-authority", "certificate-authority-data"),
    ("certificate-authority", "insecure-skip-tls-verify"),
    ("certificate-authority-data", "insecure-skip-tls-verify"),
    ("client-certificate", "client-certificate-data"),
    ("client-key", "client-key-data"),
    ("token", "username"),
    ("tokenFile", "username"),
    ("exec", "auth-provider"),
)
_TYPE_NAMES = {str: "a string", dict: "a mapping", list: "a list", bool: "true or false"}


class NoContext(ConfigError):
    """The files select no cluster, so a pod's own account may be used."""


@frozen
class Section:
    """A cluster, user or context, with the file that holds it. Its paths are absolute."""

    name: str
    file: str
    fields: Json = field(repr=False)


@frozen
class KubeContext:
    cluster: Section
    user: Section
    namespace: str


def read_context(files: Sequence[str], name: str | None) -> KubeContext:
    """The named context, or the current one. The first file to define something wins."""
    documents = {file: _read(file) for file in files}
    where = f"kubeconfig {os.pathsep.join(files)}"

    def entries(kind: str) -> list[tuple[str, Json]]:
        return [(file, item) for file in documents for item in _items(documents[file], kind, file)]

    def matches(kind: str, wanted: str) -> list[tuple[str, Json]]:
        return [(file, item) for file, item in entries(kind) if item.get("name") == wanted]

    def find(kind: str, wanted: str) -> Section:
        if found := matches(kind, wanted):
            (file, item), *others = found
            if any(other == file for other, _ in others):
                raise ConfigError(f'kubeconfig {file} has more than one {kind} "{wanted}"')
            return _entry(kind, item, file)
        known = ", ".join(str(item.get("name")) for _, item in entries(kind)) or "none"
        raise ConfigError(f'{where} has no {kind} "{wanted}" (it has: {known})')

    currents = (document.get("current-context") for document in documents.values())
    name = name or next(filter(None, currents), None)
    if not isinstance(name, str):
        raise NoContext(f"{where} has no current-context, and no context was named")
    context = find("context", name).fields
    cluster = find("cluster", context.get("cluster", ""))
    if "server" not in cluster.fields:
        raise ConfigError(f'{where}: cluster "{cluster.name}" has no server')
    # kubectl needs no credentials for plain HTTP, so there the user need not be defined.
    needs_user = not cluster.fields["server"].startswith("http://")
    has_user = "user" in context and (needs_user or bool(matches("user", context["user"])))
    user = find("user", context["user"]) if has_user else Section("", cluster.file, {})
    return KubeContext(cluster, user, context.get("namespace", "default"))


def read_auth_provider(user: Section) -> Json | None:
    """The config of a user's auth-provider, as the file has it now."""
    for item in _items(_read(user.file), "user", user.file):
        if item.get("name") == user.name:
            fields = _entry("user", item, user.file).fields
            config: Json | None = fields.get("auth-provider", {}).get("config")
            return config
    return None


def save_auth_provider(user: Section, config: Json) -> None:
    document = _read(user.file)
    for item in _items(document, "user", user.file):
        if item.get("name") == user.name:
            provider = user.fields["auth-provider"] | {"config": config}
            item["user"] = (item.get("user") or {}) | {"auth-provider": provider}
    _overwrite(user.file, to_yaml(document).encode())


def _overwrite(path: str, content: bytes) -> None:
    """In place, as kubectl does: the file may be a mount point, or belong to another user."""
    with open(path, "r+b") as file:
        # Grow the file first: on a full disk this fails while the old text is still whole.
        file.write(b"\n" * (len(content) - file.seek(0, os.SEEK_END)))
        file.seek(0)
        file.write(content)
        file.truncate()


def _read(file: str) -> Json:
    try:
        found = read_yaml(read_file(read_text, file, _LIMITS.mebibytes << 20), _LIMITS, to_json)
    except YamlError as error:
        place = f"at line {error.line}{error.hint}"  # Not the problem, which may quote a token.
        raise ConfigError(f"kubeconfig {file} is not valid YAML {place}") from None
    document, *others = [each for each in found if each is not None] or [{}]
    if not isinstance(document, dict):
        raise ConfigError(f"kubeconfig {file} must be a mapping")
    if others:
        raise ConfigError(
            f"kubeconfig {file} has several documents: split it, and list the files in KUBECONFIG"
        )
    return document


def _items(document: Json, kind: str, file: str) -> list[Json]:
    items = document.get(f"{kind}s") or []
    if not isinstance(items, list) or not all(
        isinstance(item, dict) and isinstance(item.get(kind) or {}, dict) for item in items
    ):
        raise ConfigError(f"kubeconfig {file}: {kind}s must be a list of name and {kind} pairs")
    return items


def _entry(kind: str, item: Json, file: str) -> Section:
    """As for kubectl, an empty field is absent and an unknown one is ignored."""
    given = item.get(kind) or {}
    fields: Json = {key: given[key] for key in _FIELD_TYPES if given.get(key)}
    if problem := next(_problems(fields, f'{kind} "{item["name"]}"'), None):
        raise ConfigError(f"kubeconfig {file}: {problem}")
    for key in fields.keys() & _PATH_FIELDS:
        fields[key] = os.path.join(os.path.dirname(os.path.abspath(file)), fields[key])
    return Section(item["name"], file, fields)


def _problems(fields: Json, entry: str) -> Iterator[str]:
    for key, value in fields.items():
        if not isinstance(value, _FIELD_TYPES[key]):
            yield f"{key} of {entry} must be {_TYPE_NAMES[_FIELD_TYPES[key]]}"
    for one, other in _EXCLUSIVE:
        if one in fields and other in fields:
            yield f"{entry} has both {one} and {other}"
    if "as" not in fields and fields.keys() & {"as-uid", "as-groups", "as-user-extra"}:
        yield f'{entry} has as-uid, as-groups or as-user-extra, but no "as"'
    config = fields.get("auth-provider", {}).get("config") or {}
    if not isinstance(config, dict) or not all(
        isinstance(value, str | None) for value in config.values()
    ):
        yield f"the auth-provider config of {entry} must be a mapping of strings"
