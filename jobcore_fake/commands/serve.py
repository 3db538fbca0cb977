"""Serve a fake cluster's Kubernetes API, for kubectl or any other client.

It listens on loopback, behind TLS and a random token. The kubeconfig appears once the server is
ready, and is removed when SIGTERM or Ctrl-C stops it. Jobs run in virtual time, which skips ahead
while a client polls or watches. Each refused request and each caveat is logged on stderr.

Exit status: 0 stopped, 2 could not start.
"""

from __future__ import annotations

import argparse
import os
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import AsyncExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from jobcore.cli import CommandError, printable
from jobcore_fake.commands.fault_flags import add_fault_flags, fault_settings
from jobcore_fake.commands.pod_flags import add_pod_flags, connect_pods, script_pods

if TYPE_CHECKING:
    from jobcore_fake.cluster.base import Cluster
    from jobcore_fake.server import LoggedRequest
    from jobcore_fake.server.access import ClusterAccess
    from jobcore_fake.timeline import Entry

_OVERWRITE_HINT = ": name another file, or add --overwrite"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--kubeconfig-out", required=True, metavar="FILE", help="where to write the kubeconfig"
    )
    parser.add_argument(
        "--overwrite", action="store_true", help="replace FILE even if jobcore did not write it"
    )
    parser.add_argument(
        "--port", type=_port, default=0, help="the loopback port (default: any free one)"
    )
    parser.add_argument(
        "--real",
        action="store_true",
        help="serve a real etcd and kube-apiserver, with the same scripted node, on real time",
    )
    parser.add_argument(
        "--no-controller",
        action="store_true",
        help="leave Jobs to a controller that you start; implies --real-time",
    )
    parser.add_argument(
        "--real-time", action="store_true", help="never skip time: follow the machine's clock"
    )
    parser.add_argument(
        "--finish-on-poll",
        action="store_true",
        help="run a Job to its end when a client polls it, not one state for each poll",
    )
    logging = parser.add_mutually_exclusive_group()
    logging.add_argument(
        "--log-requests", action="store_true", help="log every request, not only refused ones"
    )
    logging.add_argument("--quiet", action="store_true", help="log no request and no caveat")
    parser.add_argument(
        "--timeline",
        metavar="FILE",
        help="append what happens to Jobs and pods to FILE as it happens; - is stdout",
    )
    parser.add_argument(
        "--service-account-out",
        metavar="DIR",
        help="also write the token, ca.crt and namespace files that in-cluster config reads",
    )
    parser.add_argument(
        "--assume-exists",
        action="store_true",
        help="run a pod though a Secret, claim, node or the like that it refers to is missing",
    )
    add_pod_flags(parser)
    add_fault_flags(parser)


def run(arguments: argparse.Namespace) -> int:
    import asyncio

    if arguments.finish_on_poll and (arguments.real_time or arguments.no_controller):
        raise CommandError(
            "--finish-on-poll skips time, which --real-time and --no-controller stop"
        )
    asyncio.run(_serve(arguments))
    return 0


async def _serve(arguments: argparse.Namespace) -> None:
    import asyncio

    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # Heeds nohup.
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
    async with AsyncExitStack() as stack:
        timeline = _open_timeline(arguments.timeline, stack)
        start = _start_real if arguments.real else _start_fake
        cluster, server = await start(arguments, stack)
        script_pods(cluster, arguments)
        if timeline:
            cluster.timeline.subscribe(partial(_log, timeline))
        if not arguments.quiet:
            cluster.timeline.subscribe(_log_caveat)
        connect_pods(cluster, server, arguments.service_account_out)
        if arguments.real:
            _publish(server, arguments, stack)
        _log(sys.stderr, printable(f"Serving {server.url}; kubeconfig: {arguments.kubeconfig_out}"))
        await stop.wait()


async def _start_fake(
    arguments: argparse.Namespace, stack: AsyncExitStack
) -> tuple[Cluster, ClusterAccess]:
    from jobcore_fake import FakeCluster
    from jobcore_fake.server import serve
    from jobcore_fake.server.fault_settings import configure_faults

    cluster = await stack.enter_async_context(
        FakeCluster(**_cluster_options(arguments), finish_on_poll=arguments.finish_on_poll)
    )
    server = serve(
        cluster,
        port=arguments.port,
        kubeconfig=arguments.kubeconfig_out,
        overwrite=arguments.overwrite,
        real_time=arguments.real_time or arguments.no_controller,
    )
    try:
        configure_faults(cluster.api, server.chaos, fault_settings(arguments))
    except ValueError as error:
        raise CommandError(str(error)) from None
    if not arguments.quiet:
        server.requests.subscribe(partial(_log_request, everything=arguments.log_requests))
    stack.push_async_callback(server.aclose)
    with _explaining_errors(arguments):
        server._start(own_thread=False)
    return cluster, server


async def _start_real(
    arguments: argparse.Namespace, stack: AsyncExitStack
) -> tuple[Cluster, ClusterAccess]:
    from jobcore_fake.server.kubeconfig import check_replaceable

    if arguments.fault or arguments.finish_on_poll or arguments.log_requests:
        raise CommandError("--fault, --finish-on-poll and --log-requests need the fake, not --real")
    try:
        from jobcore_fake.real import ControlPlane, MissingBinaries, RealCluster
    except ModuleNotFoundError as error:
        raise CommandError(f"{error}: pip install 'jobcore[real]'") from None
    try:
        with _explaining_errors(arguments):
            check_replaceable(Path(arguments.kubeconfig_out), overwrite=arguments.overwrite)
            plane = stack.enter_context(ControlPlane(port=arguments.port))
    except MissingBinaries as error:
        raise CommandError(str(error)) from None
    cluster = await stack.enter_async_context(RealCluster(plane, **_cluster_options(arguments)))
    return cluster, cluster.server


def _cluster_options(arguments: argparse.Namespace) -> dict[str, Any]:
    return {
        "start": time.time(),
        "nodes": arguments.nodes,
        "assume_exists": arguments.assume_exists,
        "controller": not arguments.no_controller,
    }


def _publish(server: ClusterAccess, arguments: argparse.Namespace, stack: AsyncExitStack) -> None:
    from jobcore_fake.server import kubeconfig

    path = Path(arguments.kubeconfig_out).absolute()
    with _explaining_errors(arguments):
        kubeconfig.write(path, kubeconfig.render(server.url, *server._credentials))
    stack.callback(kubeconfig.remove, path, server.url)


@contextmanager
def _explaining_errors(arguments: argparse.Namespace) -> Iterator[None]:
    path, port = arguments.kubeconfig_out, arguments.port
    try:
        yield
    except FileExistsError as error:
        hint = "" if os.path.islink(path) or not os.path.isfile(path) else _OVERWRITE_HINT
        raise CommandError(f"{error}{hint}") from None
    except OSError as error:
        action = f"write {path}" if error.filename else f"listen on port {port}"
        raise CommandError(f"cannot {action}: {os.strerror(error.errno or 0)}") from None


def _open_timeline(path: str | None, stack: AsyncExitStack) -> TextIO | None:
    if path is None or path == "-":
        return sys.stdout if path else None
    try:
        return stack.enter_context(open(path, "a", encoding="utf-8"))
    except OSError as error:
        raise CommandError(f"cannot write {path}: {error.strerror}") from None


def _log_request(request: LoggedRequest, *, everything: bool) -> None:
    if everything or request.refused:
        _log(sys.stderr, request)


def _log_caveat(entry: Entry) -> None:
    if entry.kind == "caveat":
        _log(sys.stderr, entry)


def _log(file: TextIO, line: object) -> None:
    with suppress(OSError):  # A reader that has gone, such as `head`, must not stop the cluster.
        file.write(f"{line}\n")
        file.flush()


def _port(text: str) -> int:
    if not (text.isdecimal() and len(text) <= 5 and int(text) <= 65535):
        raise argparse.ArgumentTypeError(f"{text!r} is not a port: give a number up to 65535")
    return int(text)
