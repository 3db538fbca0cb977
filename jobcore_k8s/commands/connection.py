"""What the commands that talk to a cluster share: flags, event loop and one-line failures."""

from __future__ import annotations

import argparse
import asyncio
from collections.abc import AsyncIterator, Coroutine
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Any, TypeVar

from jobcore.backend import ApiError, BackendError
from jobcore.cli import BAD_INPUT, CommandError

if TYPE_CHECKING:
    from jobcore_k8s.backend import KubernetesBackend

T = TypeVar("T")

# A command cannot leave a retry to a later sync. A busy server may ask for ten waits of 32 s.
_COMMAND_OPTIONS: dict[str, Any] = {"retry_for": 360}
# The controller must see every 429, since each 429 lowers its number of writes in flight.
_CONTROLLER_OPTIONS: dict[str, Any] = {"resend_throttled": False}


def add_connection_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("connection")
    group.add_argument(
        "--kubeconfig",
        metavar="FILE",
        help="default: $KUBECONFIG or ~/.kube/config, else the pod's service account",
    )
    group.add_argument("--context", metavar="NAME", help="default: the current context")


@asynccontextmanager
async def connect(
    arguments: argparse.Namespace, *, qps: float | None = None, for_controller: bool = False
) -> AsyncIterator[KubernetesBackend]:
    """The cluster that the flags name. A BackendError in the block ends the command in one line."""
    from jobcore_k8s.backend import KubernetesBackend

    options = _CONTROLLER_OPTIONS if for_controller else _COMMAND_OPTIONS
    try:
        async with KubernetesBackend.connect(
            arguments.kubeconfig, arguments.context, qps, **options
        ) as found:
            yield found
    except BackendError as error:
        raise CommandError(explain(error), BAD_INPUT) from error


def explain(error: BackendError) -> str:
    message = " ".join(str(error).split())
    if isinstance(error, ApiError) and error.code == 401:
        return f"the cluster rejected the credentials, which are wrong or have expired ({message})"
    if isinstance(error, ApiError) and error.code == 403:
        return f"permission denied: {message}"
    return message


def run_async(main: Coroutine[Any, Any, T]) -> T:
    """`asyncio.run`, on uvloop where it is installed."""
    try:
        from uvloop import new_event_loop
    except ImportError:
        return asyncio.run(main)
    with asyncio.Runner(loop_factory=new_event_loop) as runner:
        return runner.run(main)
