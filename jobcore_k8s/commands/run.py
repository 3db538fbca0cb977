"""Run the Job controller on a cluster.

It manages the Jobs whose spec.managedBy names it, and never touches another Job. SIGTERM stops it
and hands its lease over. Exit status: 0 stopped, 1 lost the lease, 2 could not start.
"""

import gc
from argparse import ArgumentParser, Namespace

from jobcore.policy_flags import policy_from
from jobcore_k8s.commands import flags
from jobcore_k8s.commands.connection import add_connection_flags, run_async
from jobcore_k8s.commands.run_flags import add_run_flags, shard_from


def configure(parser: ArgumentParser) -> None:
    add_connection_flags(parser)
    add_run_flags(parser, "-n", "--namespace")

    group = parser.add_argument_group("this process")
    group.add_argument("--no-leader-elect", action="store_true", help="work without a lease")
    group.add_argument(
        "--lease-namespace",
        type=flags.namespace,
        metavar="NAMESPACE",
        help="default: the alphabetically first --namespace, else the context's or the pod's",
    )
    group.add_argument(
        "--listen",
        type=flags.address,
        metavar="[HOST:]PORT",
        help="serve /metrics, /healthz and /readyz; PORT alone is loopback, :PORT is everywhere",
    )


def run(arguments: Namespace) -> int:
    from jobcore_k8s.commands.log_format import log_to_stderr
    from jobcore_k8s.commands.replica import Replica

    replica = Replica(arguments, shard_from(arguments), policy_from(arguments))
    log_to_stderr(arguments.log_format, arguments.log_level)
    # A cache is many long-lived objects with few cycles, which the default would scan too often.
    gc.set_threshold(20_000)
    run_async(replica.run_until_terminated())
    return 0
