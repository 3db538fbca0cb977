"""The flags of `jobcore run` that `jobcore manifests` also takes, and passes on."""

from argparse import ArgumentParser, Namespace

from jobcore import BATCH_JOBS, JOBS
from jobcore.cli import CommandError
from jobcore.model.keys import DEFAULT_MANAGER
from jobcore.policy_flags import add_policy_flags, policy_words
from jobcore_k8s.commands import flags
from jobcore_k8s.commands.shard import Shard


def add_run_flags(parser: ArgumentParser, *namespace_flags: str) -> None:
    """`namespace_flags` name the flag that limits the controller to some namespaces."""
    scope = parser.add_argument_group("what to manage")
    operation = parser.add_argument_group("operation")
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
            *namespace_flags,
            dest="namespaces",
            type=flags.namespace,
            action="append",
            default=[],
            metavar="NAMESPACE",
            help="only Jobs in this namespace; may be repeated (all)",
        ),
        operation.add_argument(
            "--lease-name",
            type=flags.object_name,
            metavar="NAME",
            help="default: derived from what is managed, so that each shard has its own",
        ),
        operation.add_argument(
            "--workers",
            type=flags.workers,
            default=32,
            metavar="N",
            help="Jobs synced at once (32)",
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
    parser.set_defaults(passed_on=passed_on)
    add_policy_flags(parser)


def run_words(arguments: Namespace) -> list[str]:
    """The flags that differ from their defaults, checked, as words for `jobcore run`."""
    words = []
    for action in arguments.passed_on:
        value = getattr(arguments, action.dest)
        if action.dest == "namespaces":
            words += [f"--namespace={each}" for each in sorted(set(value))]
        elif value != action.default:
            words.append(f"{action.option_strings[-1]}={value}")
    return words + policy_words(arguments)


def shard_from(arguments: Namespace) -> Shard:
    if arguments.managed_by and arguments.resource != JOBS:
        raise CommandError(f"--managed-by is for {JOBS}; divide {BATCH_JOBS} with --selector")
    return Shard(
        arguments.resource,
        arguments.managed_by or DEFAULT_MANAGER,
        frozenset(arguments.namespaces),
        arguments.selector.strip(),
    )
