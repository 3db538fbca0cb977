"""Run the Job controller on a cluster.

It manages the Jobs whose spec.managedBy names it, and never touches another Job. SIGTERM stops it
and hands its lease over. Exit status: 0 stopped, 1 lost the lease, 2 could not start.
"""

from argparse import ArgumentParser, Namespace
from functools import partial

from jobcore.policy_flags import policy_from
from jobcore_k8s.commands.connection import add_connection_flags
from jobcore_k8s.commands.run_flags import add_process_flags, add_run_flags, shard_from


def configure(parser: ArgumentParser) -> None:
    add_connection_flags(parser)
    add_run_flags(parser, "-n", "--namespace")
    add_process_flags(parser)


def run(arguments: Namespace) -> int:
    from jobcore_k8s.commands.replica import Replica

    shard = shard_from(arguments)
    manager = partial(shard.manager_on, policy=policy_from(arguments), workers=arguments.workers)
    Replica(arguments, manager, "jobcore", shard.lease_name, shard).run()
    return 0
