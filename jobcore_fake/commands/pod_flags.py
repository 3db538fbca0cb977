"""The flags that say what containers do, for every command that starts a fake cluster."""

from __future__ import annotations

import argparse
import re
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING

from jobcore.cli import CommandError, printable
from jobcore.files import FileError, read_text

if TYPE_CHECKING:
    from jobcore_fake import Container
    from jobcore_fake.cluster.base import Cluster
    from jobcore_fake.node.script import Script
    from jobcore_fake.server.access import ClusterAccess


def add_pod_flags(parser: argparse.ArgumentParser) -> None:
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument(
        "--exit-codes",
        type=_exit_codes,
        default=(0,),
        metavar="1,1,0",
        help="the exit codes of a Job's successive container runs; the last repeats (default: 0)",
    )
    choice.add_argument(
        "--exec",
        action="store_true",
        help="run each container's command on this machine, as you, with no isolation",
    )
    parser.add_argument(
        "--script",
        type=_script_file,
        action="extend",
        default=[],
        metavar="FILE",
        help="YAML that says what containers do; those that it leaves out follow the flags above",
    )
    parser.add_argument(
        "--nodes",
        type=_node_count,
        default=1,
        metavar="N",
        help="how many nodes share the pods (default: %(default)s)",
    )


def script_pods(
    cluster: Cluster,
    arguments: argparse.Namespace,
    *,
    echo: Callable[[Container, bytes], object] | None = None,
) -> None:
    """Make the cluster's containers do as the flags say. `echo` is given real commands' output."""
    from jobcore_fake import Exec

    if arguments.exec:
        cluster.script(Exec(echo=echo))
    else:
        cluster.script(*arguments.exit_codes)
    for script in arguments.script:
        cluster.script(*script.steps, **script.selectors)


def connect_pods(cluster: Cluster, server: ClusterAccess, service_account_out: str | None) -> None:
    """Lead real commands to this server, and on request other clients with in-cluster config."""
    cluster.kubelet.lead_commands_to(server.write_service_account)
    if service_account_out is None:
        return
    try:
        variables = server.write_service_account(service_account_out)
    except OSError as error:
        problem = f"cannot write {service_account_out}: {error.strerror or error}"
        raise CommandError(printable(problem)) from None
    names = ("KUBERNETES_SERVICE_HOST", "KUBERNETES_SERVICE_PORT")
    print("In-cluster config:", *(f"{name}={variables[name]}" for name in names), file=sys.stderr)


def _script_file(path: str) -> list[Script]:
    from jobcore_fake.node.script_text import LARGEST_SCRIPT, ScriptError, read_scripts

    try:
        return read_scripts(read_text(path, LARGEST_SCRIPT))
    except FileError as error:
        problem = str(error)
    except ScriptError as error:
        problem = f"{path}: {error}"
    raise argparse.ArgumentTypeError(printable(problem))


def _node_count(text: str) -> int:
    from jobcore_fake.node.pool import MOST_NODES

    if not (re.fullmatch(r"[0-9]{1,9}", text) and 1 <= int(text) <= MOST_NODES):
        raise argparse.ArgumentTypeError(f"must be a whole number from 1 to {MOST_NODES}")
    return int(text)


def _exit_codes(text: str) -> tuple[int, ...]:
    words = [word.strip() for word in text.split(",")]
    for word in words:
        if not re.fullmatch(r"[0-9]{1,3}", word) or int(word) > 255:
            raise argparse.ArgumentTypeError(
                f"{word!r} is not an exit code: give numbers from 0 to 255, such as 1,1,0"
            )
    return tuple(map(int, words))
