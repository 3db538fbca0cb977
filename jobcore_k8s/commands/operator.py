"""The command line of a user's operator."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NoReturn

from jobcore import Backend, Json
from jobcore.cli import SafeParser, run_command
from jobcore.runtime import Manager, Reconciler
from jobcore.validation.names import dns_label
from jobcore_k8s.commands import flags
from jobcore_k8s.commands.access import account_and_roles
from jobcore_k8s.commands.connection import add_connection_flags
from jobcore_k8s.commands.deployment import MEMORY_LIMIT, deployment
from jobcore_k8s.commands.installation import NO_CLUSTER, Installation
from jobcore_k8s.commands.run_flags import add_manager_flags, add_process_flags, run_words

Operator = Callable[[Backend], Manager]

_BUILT_IN = {"default", "kube-node-lease", "kube-public", "kube-system"}


def main(operator: Operator, name: str, words: Sequence[str] | None = None) -> NoReturn:
    """Be an operator's program: run the Manager that `operator(backend)` returns, and exit.

    With no argument, or with `run`, it has the flags, logging, lease, signals and exit statuses of
    `jobcore run`. `manifests` prints the CRD of each CustomResource that it reconciles, a
    ServiceAccount and its RBAC, and with `--image` a Deployment. `name` is that of the lease and of
    those objects. `words` stand in for the command line's.
    """
    if problems := dns_label(name):
        raise ValueError(f"the operator's name, {name!r}, {problems[0]}")
    words = [*(sys.argv[1:] if words is None else words)]
    if not words or (words[0].startswith("-") and words[0] not in ("-h", "--help")):
        words.insert(0, "run")
    arguments = _parser(name).parse_args(words)

    def manager_on(backend: Backend) -> Manager:
        manager = operator(backend)
        manager.namespaces = sorted(set(arguments.namespaces)) or manager.namespaces
        return manager

    command = _print_manifests if arguments.command == "manifests" else _run
    sys.exit(run_command(name, partial(command, arguments, manager_on, name)))


def _parser(name: str) -> ArgumentParser:
    parser = SafeParser(description=f"The {name} operator. With no command, it runs.")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    lease = f"the Manager's, or else {name}"
    run = commands.add_parser("run", help="run it on a cluster")
    add_connection_flags(run)
    add_manager_flags(run, "-n", "--namespace", lease=lease)
    add_process_flags(run)
    manifests = commands.add_parser("manifests", help="print what it needs, for kubectl apply -f -")
    manifests.add_argument(
        "-n",
        "--namespace",
        type=flags.namespace,
        help="where its account and lease are (the first that it watches, or else default)",
    )
    manifests.add_argument(
        "--image", type=flags.image, help="also print a Deployment of this image"
    )
    add_manager_flags(manifests, "--watch-namespace", lease=lease)
    return parser


def _run(arguments: Namespace, manager_on: Operator, name: str) -> int:
    from jobcore_k8s.commands.replica import Replica

    Replica(arguments, manager_on, name, name).run()
    return 0


def _print_manifests(arguments: Namespace, manager_on: Operator, name: str) -> int:
    from jobcore.kubectl_yaml import to_yaml

    manager = manager_on(NO_CLUSTER)
    home = manager.lease[0] if manager.lease else min(manager.namespaces, default="default")
    installation = Installation(arguments.namespace or home, arguments.lease_name or name, name)
    manager.lease = None  # The lease has a Role of its own.
    objects = [*_definitions(manager), *account_and_roles(installation, manager.rights())]
    if arguments.image:
        objects.append(
            deployment(installation, arguments.image, run_words(arguments), MEMORY_LIMIT)
        )
    used = {each["metadata"].get("namespace", "default") for each in objects} - _BUILT_IN
    namespaces = [
        {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": each}}
        for each in sorted(used)
    ]
    sys.stdout.write(to_yaml(*namespaces, *objects))
    return 0


def _definitions(manager: Manager) -> Iterator[Json]:
    models = (each.resource.model for each in manager.runnables if isinstance(each, Reconciler))
    return (model.crd() for model in dict.fromkeys(models) if model and hasattr(model, "crd"))
