"""Serving a fake cluster's HTTP API: on a loopback socket, or mounted in respx."""

from __future__ import annotations

import asyncio
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Self

from attrs import frozen

from jobcore_fake.api.request_log import RequestLog
from jobcore_fake.server import kubeconfig as kubeconfigs
from jobcore_fake.server.access import ClusterAccess
from jobcore_fake.server.bridge import Bridge
from jobcore_fake.server.chaos import HttpChaos

if TYPE_CHECKING:
    import respx

    from jobcore_fake import FakeCluster, SyncFakeCluster


def serve(
    cluster: FakeCluster | SyncFakeCluster,
    *,
    port: int = 0,
    kubeconfig: str | PathLike[str] | None = None,
    overwrite: bool = False,
    skip_time: bool = True,
    real_time: bool = False,
) -> Server:
    """A server for a running cluster, to be used in `with` or `async with`.

    `kubeconfig` is the path to write, by default in a temporary folder. A file that jobcore
    did not write is replaced only with `overwrite`. With `skip_time` off, clients never move time.
    With `real_time`, time follows the wall clock, as a controller in another process needs.
    """
    path = None if kubeconfig is None else Path(kubeconfig).absolute()
    return Server(Bridge(cluster, skip_time=skip_time, real_time=real_time), port, path, overwrite)


class Server(ClusterAccess):
    """The Kubernetes API on a loopback port, behind TLS and a random token. Made by `serve`."""

    def __init__(self, bridge: Bridge, port: int, path: Path | None, overwrite: bool) -> None:
        self._bridge = bridge
        self._port = port
        self._path = path
        self._overwrite = overwrite
        self._cleanup = ExitStack()
        self._listening: asyncio.Task[None] | None = None

    @property
    def chaos(self) -> HttpChaos:
        """The faults that this server's clients meet: none, until you set some."""
        return self._bridge.chaos

    @property
    def requests(self) -> RequestLog:
        """The HTTP requests that the cluster has had."""
        return self._bridge.requests

    def start(self) -> Self:
        """Listen, then write the kubeconfig. Raises OSError if either cannot be done."""
        return self._start(own_thread=True)

    def _start(self, *, own_thread: bool) -> Self:
        with _needs_extra("server"):
            from jobcore_fake.server.https import HttpsListener

        with ExitStack() as stack:
            self.kubeconfig = self._path or stack.enter_context(_temporary_kubeconfig())
            kubeconfigs.check_replaceable(self.kubeconfig, overwrite=self._overwrite)
            listener = HttpsListener(self._bridge, self._port, own_thread=own_thread)
            self._listening = listener.task
            stack.callback(listener.close)
            self.url = listener.url
            self._credentials = listener.token, listener.certificate
            content = kubeconfigs.render(listener.url, listener.token, listener.certificate)
            kubeconfigs.write(self.kubeconfig, content)
            stack.callback(kubeconfigs.remove, self.kubeconfig, self.url)
            self._cleanup = stack.pop_all()
        return self

    def close(self) -> None:
        """Remove the kubeconfig and drop every connection."""
        self._cleanup.close()
        self._bridge.close()

    async def aclose(self) -> None:
        """`close`, and wait until no task of the server's is left."""
        self.close()
        if self._listening:
            await self._listening
        await self._bridge.aclose()

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self.start()

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()


@frozen
class Mount:
    """A cluster mounted in respx. Routes added to `router` come before the cluster.

    `chaos` sets the faults that its clients meet.
    """

    url: str
    kubeconfig: Path
    router: respx.MockRouter
    chaos: HttpChaos


@contextmanager
def mount_respx(
    cluster: FakeCluster | SyncFakeCluster,
    *,
    url: str = "https://jobcore.invalid",
    skip_time: bool = True,
) -> Iterator[Mount]:
    """Answer httpx and httpx2 requests to `url` with no socket, and point KUBECONFIG there.

    A request to any other host that no respx route matches raises, and is not sent.
    """
    with _needs_extra("respx"):
        from jobcore_fake.server.routing import intercept

    bridge = Bridge(cluster, skip_time=skip_time)
    with _temporary_kubeconfig() as path, intercept(bridge, url) as router:
        kubeconfigs.write(path, kubeconfigs.render(url, token="unchecked"))
        try:
            with kubeconfigs.as_default(path):
                yield Mount(url, path, router, bridge.chaos)
        finally:
            bridge.close()


@contextmanager
def _needs_extra(name: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        error.add_note(f"Install jobcore with its [{name}] extra.")
        raise


@contextmanager
def _temporary_kubeconfig() -> Iterator[Path]:
    with TemporaryDirectory(prefix="jobcore-") as folder:
        yield Path(folder, "kubeconfig")
