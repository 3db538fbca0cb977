"""A control plane for one run, and what its API server has counted."""

import re
import ssl
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack, asynccontextmanager, closing, contextmanager
from http.client import HTTPSConnection

from jobcore import Backend
from jobcore_fake.real import ControlPlane
from jobcore_k8s import KubernetesBackend

NAMESPACE = "default"  # The kubeconfig's, which a controller of one namespace would watch.
_FLAGS = ["--disable-admission-plugins=ServiceAccount"]  # No controller makes any account here.
# Leases are left out, since the server keeps renewing its own.
_WRITES = re.compile(
    r'^apiserver_request_total\{(?!.*resource="leases")'
    r'.*verb="(?:POST|PUT|PATCH|APPLY|DELETE|DELETECOLLECTION)".*\} (\S+)$',
    re.MULTILINE,
)


@contextmanager
def new_plane() -> Iterator[ControlPlane]:
    """Each run has its own, or a controller would pay for the objects of earlier runs."""
    with ExitStack() as stack:
        try:
            plane = stack.enter_context(ControlPlane(flags=_FLAGS))
        except RuntimeError as error:
            raise ChildProcessError(f"the control plane did not start: {error}") from None
        yield plane


@asynccontextmanager
async def connect(plane: ControlPlane) -> AsyncIterator[Backend]:
    async with KubernetesBackend.connect(plane.kubeconfig) as backend:
        yield backend


def writes_served(plane: ControlPlane) -> float:
    """All clients' so far, refused ones too."""
    tls = ssl.create_default_context(cafile=plane.authority)
    address = plane.url.removeprefix("https://")
    with closing(HTTPSConnection(address, timeout=60, context=tls)) as connection:
        connection.request("GET", "/metrics", headers={"Authorization": f"Bearer {plane.token}"})
        return sum(map(float, _WRITES.findall(connection.getresponse().read().decode())))
