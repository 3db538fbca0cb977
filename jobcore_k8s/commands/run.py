"""Run the Job controller on a cluster.

It manages the Jobs whose spec.managedBy names it, and never touches another Job. SIGTERM stops it
and hands its lease over. Exit status: 0 stopped, 1 lost the lease, 2 could not start.
"""

import gc
from argparse import ArgumentParser, Namespace

from jobcore import BATCH_JOBS, JOBS
from jobcore.cli import CommandError
from jobcore.model.keys import DEFAULT_MANAGER
from jobcore.policy_flags import add_policy_flags, policy_from
from jobcore_k8s.commands import flags
from jobcore_k8s.commands.connection import add_connection_flags, run_async
from jobcore_k8s.commands.shard import Shard


def configure(parser: ArgumentParser) -> None:
    add_connection_flags(parser)

    group = parser.add_argument_group("what to manage")
    group.add_argument(
        "--resource", type=flags.resource, default=JOBS, help=f"{JOBS} (default) or {BATCH_JOBS}"
    )
    group.add_argument(
        "--managed-by",
        type=flags.manager,
        metavar="NAME",
        help=f"the spec.managedBy of our Jobs ({DEFAULT_MANAGER})",
    )
    group.add_argument(
        "-n",
        "--namespace",
        type=flags.namespace,
        action="append",
        default=[],
        help="only this namespace; may be repeated (all)",
    )
    group.add_argument("-l", "--selector", default="", help="only Jobs with these labels")

    group = parser.add_argument_group("leader election")
    group.add_argument("--no-leader-elect", action="store_true", help="work without a lease")
    group.add_argument(
        "--lease-name",
        type=flags.object_name,
        metavar="NAME",
        help="default: derived from what is managed, so that each shard has its own",
    )
    group.add_argument(
        "--lease-namespace",
        type=flags.namespace,
        metavar="NAMESPACE",
        help="default: the alphabetically first --namespace, else the context's or the pod's",
    )

    add_policy_flags(parser)

    group = parser.add_argument_group("operation")
    group.add_argument(
        "--workers", type=flags.workers, default=32, metavar="N", help="Jobs synced at once (32)"
    )
    group.add_argument(
        "--qps",
        type=flags.rate,
        metavar="N",
        help="most requests a second, apart from leases and watches (no limit)",
    )
    group.add_argument(
        "--listen",
        type=flags.address,
        metavar="[HOST:]PORT",
        help="serve /metrics, /healthz and /readyz; PORT alone is loopback, :PORT is everywhere",
    )
    group.add_argument(
        "--log-format",
        choices=("text", "json"),
        default="text",
        help="json has the keys time, level, logger, message and exception (text)",
    )
    group.add_argument(
        "--log-level",
        choices=("debug", "info", "warning", "error"),
        default="info",
        help="the least that is logged (info)",
    )


def run(arguments: Namespace) -> int:
    from jobcore_k8s.commands.log_format import log_to_stderr
    from jobcore_k8s.commands.replica import Replica

    replica = Replica(arguments, _shard(arguments), policy_from(arguments))
    log_to_stderr(arguments.log_format, arguments.log_level)
    # A cache is many long-lived objects with few cycles, which the default would scan too often.
    gc.set_threshold(20_000)
    run_async(replica.run_until_terminated())
    return 0


def _shard(arguments: Namespace) -> Shard:
    if arguments.managed_by and arguments.resource != JOBS:
        raise CommandError(f"--managed-by is for {JOBS}; divide {BATCH_JOBS} with --selector")
    return Shard(
        arguments.resource,
        arguments.managed_by or DEFAULT_MANAGER,
        frozenset(arguments.namespace),
        arguments.selector.strip(),
    )
