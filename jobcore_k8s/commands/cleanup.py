"""Remove jobcore's finalizer from every pod, for uninstalling.

It refuses while a jobcore controller holds a lease, in any namespace. To tell, it watches the
leases until they run out, which takes up to 25 s. No pod is deleted, and no Job is changed.

Exit status: 0 done, 2 bad input or refused.
"""

import sys
from argparse import ArgumentParser, Namespace

from jobcore import ApiError, Backend, release_all_pods
from jobcore.cli import CommandError
from jobcore.controller.cleanup import tracked_pods
from jobcore.sync.explain import plural
from jobcore_k8s.commands import flags
from jobcore_k8s.commands.connection import add_connection_flags, connect, explain, run_async
from jobcore_k8s.commands.installation import Lease
from jobcore_k8s.commands.leaders import find_leader

_FORCE = "pass --force if you know that no controller manages these pods"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-n",
        "--namespace",
        type=flags.namespace,
        action="append",
        help="only this namespace; may be repeated (all)",
    )
    parser.add_argument(
        "--dry-run", action="store_true", help="list the pods and check the leases; change nothing"
    )
    parser.add_argument("--force", action="store_true", help="do not check the leases")
    add_connection_flags(parser)


def run(arguments: Namespace) -> int:
    count = run_async(_release(arguments))
    print(f"{'Would release' if arguments.dry_run else 'Released'} {plural(count, 'pod')}.")
    return 0


async def _release(arguments: Namespace) -> int:
    namespaces = dict.fromkeys(arguments.namespace or [None])
    async with connect(arguments) as backend:
        if arguments.dry_run:
            pods = [pod for each in namespaces for pod in await tracked_pods(backend, each)]
            for pod in pods:
                print(f"{pod.namespace}/{pod.name}", flush=True)
        if not arguments.force:
            await _require_no_leader(backend)
        if arguments.dry_run:
            return len(pods)
        return sum([await release_all_pods(backend, each) for each in namespaces])


async def _require_no_leader(backend: Backend) -> None:
    def announce(lease: Lease, seconds: float) -> None:
        print(f"Watching the lease {lease} for {seconds:g} s...", file=sys.stderr)

    try:
        leader = await find_leader(backend, announce)
    except ApiError as error:
        if error.code != 403:
            raise
        raise CommandError(
            f"cannot tell whether a controller is running ({explain(error)}). "
            f"Get the right to list leases in all namespaces, or {_FORCE}"
        ) from error
    if leader:
        lease, holder = leader
        raise CommandError(
            f"a controller is running: {holder} holds the lease {lease}. Stop it, or {_FORCE}"
        )
