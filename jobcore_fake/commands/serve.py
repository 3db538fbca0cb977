"""Serve a fake cluster's Kubernetes API, for kubectl or any other client.

It listens on loopback, behind TLS and a random token. The kubeconfig appears once the server is
ready, and is removed when SIGTERM or Ctrl-C stops it. Jobs run in virtual time, which skips ahead
while a client polls or watches.
"""

from __future__ import annotations

import argparse
import os
import signal
import sys
import time

from jobcore.cli import CommandError, printable
from jobcore_fake.commands.pod_flags import add_pod_flags, script_pods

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
        "--finish-on-poll",
        action="store_true",
        help="run a Job to its end when a client polls it, not one state for each poll",
    )
    add_pod_flags(parser)


def run(arguments: argparse.Namespace) -> int:
    import asyncio

    asyncio.run(_serve(arguments))
    return 0


async def _serve(arguments: argparse.Namespace) -> None:
    import asyncio

    from jobcore_fake import FakeCluster
    from jobcore_fake.server import serve

    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # Heeds nohup.
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
    path, port = arguments.kubeconfig_out, arguments.port
    async with FakeCluster(start=time.time(), finish_on_poll=arguments.finish_on_poll) as cluster:
        script_pods(cluster, arguments)
        server = serve(cluster, port=port, kubeconfig=path, overwrite=arguments.overwrite)
        try:
            server.start()
        except FileExistsError as error:
            hint = "" if os.path.islink(path) or not os.path.isfile(path) else _OVERWRITE_HINT
            raise CommandError(f"{error}{hint}") from None
        except OSError as error:
            action = f"write {path}" if error.filename else f"listen on port {port}"
            raise CommandError(f"cannot {action}: {os.strerror(error.errno or 0)}") from None
        try:
            print(printable(f"Serving {server.url}; kubeconfig: {path}"), file=sys.stderr)
            await stop.wait()
        finally:
            await server.aclose()


def _port(text: str) -> int:
    if not (text.isdecimal() and len(text) <= 5 and int(text) <= 65535):
        raise argparse.ArgumentTypeError(f"{text!r} is not a port: give a number up to 65535")
    return int(text)
