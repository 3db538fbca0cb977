"""In-cluster config for the fake: the files and variables that a kubelet gives a container."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module
from pathlib import Path
from urllib.parse import urlsplit

from jobcore_fake.server import kubeconfig as kubeconfigs

# These modules read a service account from paths that no argument or variable changes.
_FIXED_PATH_READERS = [
    f"{package}.config.incluster_config"
    for package in ("kubernetes", "kubernetes.aio", "kubernetes_asyncio")
]


def write_service_account(
    directory: Path, namespace: str, url: str, token: str, certificate: bytes
) -> dict[str, str]:
    """Write the account's files and a kubeconfig. Returns the variables that go with them."""
    files = {
        "token": token.encode(),
        "ca.crt": certificate,
        "namespace": namespace.encode(),
        "kubeconfig": kubeconfigs.render(url, token, certificate, namespace),
    }
    kubeconfigs.check_replaceable(directory / "kubeconfig", overwrite=False)
    directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not (directory / "kubeconfig").exists():  # A kubeconfig marks the folder as jobcore's.
        for name in files:
            if os.path.lexists(directory / name):
                raise FileExistsError(f"{directory / name} exists, and jobcore did not write it")
    for name, content in files.items():
        kubeconfigs.write(directory / name, content)
    address = urlsplit(url)
    return {
        "KUBERNETES_SERVICE_HOST": str(address.hostname),
        "KUBERNETES_SERVICE_PORT": str(address.port),
        "KUBERNETES_SERVICE_PORT_HTTPS": str(address.port),
        "KUBECONFIG": str(directory / "kubeconfig"),
    }


def write_dead_end(directory: Path, namespace: str) -> dict[str, str]:
    """Name a server that cannot exist. Given no server at all, kubectl would try localhost."""
    url = "https://jobcore-needs-its-server-extra.invalid:443"
    return write_service_account(directory, namespace, url, "none", b"")


@contextmanager
def as_in_cluster(directory: Path, variables: dict[str, str]) -> Iterator[None]:
    """Make this process's clients find the service account in that directory."""
    from unittest.mock import patch  # Slow to import.

    with ExitStack() as stack:
        stack.enter_context(kubeconfigs.as_default(directory / "kubeconfig"))
        stack.enter_context(patch.dict(os.environ, variables))
        paths = {"SERVICE_TOKEN_FILENAME": "token", "SERVICE_CERT_FILENAME": "ca.crt"}
        for name in _FIXED_PATH_READERS:
            with suppress(ImportError):
                module = import_module(name)
                for constant, file in paths.items():
                    stack.enter_context(patch.object(module, constant, str(directory / file)))
        yield
