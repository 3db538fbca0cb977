"""The flags of `jobcore run` that `jobcore manifests` also takes, and passes on."""

from argparse import Action, ArgumentParser, Namespace
from collections.abc import Sequence

from jobcore import BATCH_JOBS, JOBS
from jobcore.cli import CommandError
from jobcore.model.keys import DEFAULT_MANAGER
from jobcore.policy_flags import add_policy_flags
from jobcore_k8s.commands import flags
from jobcore_k8s.commands.shard import Shard


def add_run_flags(parser: ArgumentParser, *namespace_flags: str) -> None:
    """`namespace_flags` name the flag that limits the controller to some namespaces."""
    scope = parser.add_argument_group("what to manage")
    passed_on = [
        scope.add_argument(
            "--resource",
            type=flags.resource,
            default=JOBS,
            help=f"{JOBS} (default) or {BATCH_JOBS}",
        ),
        scope.add_argument(
            "--managed-by",
            type=flags.manager,
            metavar="NAME",
            help=f"the spec.managedBy of our Jobs ({DEFAULT_MANAGER})",
        ),
        scope.add_argument("-l", "--selector", default="", help="only Jobs with these labels"),
        scope.add_argument(
            "--workers",
            type=flags.workers,
            default=32,
            metavar="N",
            help="Jobs synced at once (32)",
        ),
    ]
    lease = "derived from what is managed, so that each shard has its own"
    add_manager_flags(parser, *namespace_flags, lease=lease, others=passed_on)
    add_policy_flags(parser)


def add_manager_flags(
    parser: ArgumentParser, *namespace_flags: str, lease: str, others: Sequence[Action] = ()
) -> None:
    """The flags that an operator has too. `lease` describes the default of --lease-name."""
    operation = parser.add_argument_group("operation")
    passed_on = [
        operation.add_argument(
            *namespace_flags,
            dest="namespaces",
            type=flags.namespace,
            action="append",
            default=[],
            metavar="NAMESPACE",
            help="only objects in this namespace; may be repeated (all)",
        ),
        operation.add_argument(
            "--lease-name",
            type=flags.object_name,
            metavar="NAME",
            help=f"default: {lease}",
        ),
        operation.add_argument(
            "--qps",
            type=flags.rate,
            metavar="N",
            help="most requests a second, apart from leases and watches (no limit)",
        ),
        operation.add_argument(
            "--log-format",
            choices=("text", "json"),
            default="text",
            help="json has the keys time, level, logger, message and exception (text)",
        ),
        operation.add_argument(
            "--log-level",
            choices=("debug", "info", "warning", "error"),
            default="info",
            help="the least that is logged (info)",
        ),
    ]
    parser.set_defaults(passed_on=[*others, *passed_on])


def add_process_flags(parser: ArgumentParser) -> None:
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


def run_words(arguments: Namespace) -> list[str]:
    """The flags that differ from their defaults, checked, as words for `run`."""
    words = []
    for action in arguments.passed_on:
        value = getattr(arguments, action.dest)
        if action.dest == "namespaces":
            words += [f"--namespace={each}" for each in sorted(set(value))]
        elif value != action.default:
            words.append(f"{action.option_strings[-1]}={value}")
    return words


def shard_from(arguments: Namespace) -> Shard:
    if arguments.managed_by and arguments.resource != JOBS:
        raise CommandError(f"--managed-by is for {JOBS}; divide {BATCH_JOBS} with --selector")
    return Shard(
        arguments.resource,
        arguments.managed_by or DEFAULT_MANAGER,
        frozenset(arguments.namespaces),
        arguments.selector.strip(),
    )
