"""The kubeconfig that leads a client to the fake: writing it safely, and making it the default."""

from __future__ import annotations

import base64
import errno
import os
import stat
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from jobcore.files import FileError, read_text
from jobcore.kubectl_yaml import Limits, YamlError, read_yaml, to_json, to_yaml

_NAME = "jobcore-fake"
_LARGEST = 64 * 1024
_LIMITS = Limits(mebibytes=1, values=10_000, depth=100)
# These modules read KUBECONFIG only once, when they are imported.
_EAGER_READERS = [
    f"{package}.config{module}"
    for package in ("kubernetes", "kubernetes.aio", "kubernetes_asyncio")
    for module in ("", ".kube_config")
]
_THEIR_COPY = "KUBE_CONFIG_DEFAULT_LOCATION"


def render(
    url: str, token: str, certificate: bytes | None = None, namespace: str = "default"
) -> bytes:
    cluster = {"server": url}
    if certificate:
        cluster["certificate-authority-data"] = base64.b64encode(certificate).decode()
    context = {"cluster": _NAME, "user": _NAME, "namespace": namespace}
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": _NAME, "cluster": cluster}],
        "users": [{"name": _NAME, "user": {"token": token}}],
        "contexts": [{"name": _NAME, "context": context}],
        "current-context": _NAME,
    }
    return to_yaml(config).encode()


def check_replaceable(path: Path, *, overwrite: bool) -> None:
    """Raise FileExistsError if writing there would destroy something."""
    try:
        found = path.lstat()
    except FileNotFoundError:
        return
    if not stat.S_ISREG(found.st_mode):
        raise FileExistsError(f"{path} is a folder, a link or a device: name a plain file")
    if found.st_size and not overwrite and _server_in(path) is None:
        raise FileExistsError(f"{path} exists and is not a kubeconfig that jobcore wrote")


def write(path: Path, content: bytes) -> None:
    """The file appears whole, and no other user can ever read it."""
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=".jobcore-")
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
        os.replace(draft, path)
    except BaseException:
        os.unlink(draft)
        raise


def remove(path: Path, url: str) -> None:
    """Remove the file, unless it has since come to lead anywhere but to this server."""
    with suppress(OSError):
        if _server_in(path) == url:
            path.unlink()


def _server_in(path: Path) -> str | None:
    """The server's URL, if the file holds only the fake's entries, in whatever layout."""
    try:
        text = read_text(path, _LARGEST)
    except FileError as error:
        if error.errno == errno.EACCES:
            raise
        return None
    with suppress(YamlError):
        match read_yaml(text, _LIMITS, to_json):
            case [
                {
                    "clusters": [{"name": cluster, "cluster": {"server": str(url)}}],
                    "users": [{"name": user}],
                    "contexts": [{"name": context}],
                }
            ] if cluster == user == context == _NAME:
                return url
    return None


@contextmanager
def as_default(path: Path) -> Iterator[None]:
    """Make it the kubeconfig that clients find by themselves, here and in child processes."""
    before = os.environ.get("KUBECONFIG", "~/.kube/config")
    readers = [module for name in _EAGER_READERS if (module := sys.modules.get(name))]
    copies = {module.__name__: getattr(module, _THEIR_COPY, before) for module in readers}
    _set_copies({}, str(path))
    try:
        with (
            _variable("KUBECONFIG", str(path)),
            _variable("KUBERNETES_SERVICE_HOST", None),
            _no_cached_kr8s_client(),
        ):
            yield
    finally:
        _set_copies(copies, before)


def _set_copies(values: dict[str, str], otherwise: str) -> None:
    for name in _EAGER_READERS:
        if hasattr(module := sys.modules.get(name), _THEIR_COPY):
            setattr(module, _THEIR_COPY, values.get(name, otherwise))


@contextmanager
def _no_cached_kr8s_client() -> Iterator[None]:
    """`kr8s.api()` returns any client that is still alive, whichever cluster it talks to."""

    def cache() -> dict[str, object]:
        return getattr(getattr(sys.modules.get("kr8s"), "Api", None), "_instances", {})

    before = cache().copy()
    cache().clear()
    try:
        yield
    finally:
        cache().clear()
        cache().update(before)


@contextmanager
def _variable(name: str, value: str | None) -> Iterator[None]:
    def assign(value: str | None) -> None:
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value

    before = os.environ.get(name)
    assign(value)
    try:
        yield
    finally:
        assign(before)
