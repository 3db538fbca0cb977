"""Remove jobcore's finalizer from every pod, for uninstalling.

Stop every jobcore controller first: a pod that is released before it is counted may be missed.
No pod is deleted, and no Job is changed.
"""

from argparse import ArgumentParser, Namespace

from jobcore import release_all_pods
from jobcore_k8s.commands import flags
from jobcore_k8s.commands.connection import add_connection_flags, connect, run_async


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-n",
        "--namespace",
        type=flags.namespace,
        action="append",
        help="only this namespace; may be repeated (all)",
    )
    add_connection_flags(parser)


def run(arguments: Namespace) -> int:
    count = run_async(_release(arguments))
    print(f"Released {count} pod{'' if count == 1 else 's'}.")
    return 0


async def _release(arguments: Namespace) -> int:
    async with connect(arguments) as backend:
        namespaces = arguments.namespace or [None]
        return sum([await release_all_pods(backend, namespace) for namespace in namespaces])
