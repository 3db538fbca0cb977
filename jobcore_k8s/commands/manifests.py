"""Print what deploys the controller, for `kubectl apply -f -`.

That is a ServiceAccount, least-privilege RBAC, a FlowSchema for the lease, and a Deployment of two
replicas with a disruption budget. The flags shared with `jobcore run` are passed to the Deployment.
No cluster is contacted.

The objects are named after the lease, and no two installations share one. Create the namespace
first, and for BatchJobs apply --crd. Both are left out, because deleting them along with one
installation would delete the others, and every BatchJob.
"""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from importlib.metadata import version

from jobcore import BATCH_JOBS, JOBS, Json, Policy
from jobcore.cli import CommandError
from jobcore.model import batch_job
from jobcore.policy_flags import policy_words
from jobcore.validation.names import dns_label
from jobcore_k8s.commands import admission, flags
from jobcore_k8s.commands.access import account_and_roles, flow_schema
from jobcore_k8s.commands.deployment import MEMORY_LIMIT, deployment, disruption_budget
from jobcore_k8s.commands.installation import DEFAULT_NAMESPACE, NO_CLUSTER, Installation
from jobcore_k8s.commands.preflight import MANAGED_BY_SINCE
from jobcore_k8s.commands.run_flags import add_run_flags, run_words, shard_from

# Each version of FlowSchema, and the minor version of Kubernetes that first served it.
_FLOW_SCHEMA_SINCE = {"v1": 29, "v1beta3": 26, "v1beta2": 23, "v1beta1": 20}


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-n",
        "--namespace",
        type=flags.namespace,
        help=f"an existing namespace to run in ({DEFAULT_NAMESPACE})",
    )
    parser.add_argument(
        "--image", type=flags.image, help="built from the Dockerfile (default: jobcore:VERSION)"
    )
    parser.add_argument(
        "--memory-limit",
        type=flags.memory_limit,
        default=MEMORY_LIMIT,
        metavar="QUANTITY",
        help=f"of each replica ({MEMORY_LIMIT})",
    )
    parser.add_argument(
        "--kubernetes-version",
        type=flags.minor_version,
        metavar="1.N",
        help="print the API versions that this Kubernetes serves (default: the newest; for "
        "BatchJobs, whose servers may be older, no FlowSchema and no disruption budget)",
    )
    parser.add_argument(
        "--flow-schema",
        choices=(*_FLOW_SCHEMA_SINCE, "none"),
        help="the API version of the FlowSchema (default: by --kubernetes-version)",
    )
    parser.add_argument(
        "--admission-policy",
        action="store_true",
        help=f"give jobcore the new Jobs of namespaces labelled {admission.NAMESPACE_LABEL}=true, "
        "except Kueue's. Kubernetes 1.34 and 1.35 need --kubernetes-version and a feature gate",
    )
    parser.add_argument("--crd", action="store_true", help="print the BatchJob CRD alone")
    add_run_flags(parser, "--watch-namespace")


def run(arguments: Namespace) -> int:
    from jobcore.kubectl_yaml import to_yaml

    if arguments.admission_policy and (arguments.crd or arguments.resource != JOBS):
        raise CommandError(f"--admission-policy is for {JOBS}, not for BatchJobs or their CRD")
    if arguments.crd:
        sys.stdout.write(to_yaml(batch_job.DEFINITION))
        return 0
    installation, minor = _installation(arguments), arguments.kubernetes_version
    if arguments.resource == JOBS:
        minor = minor or admission.STABLE_SINCE
        _check_version(minor, arguments.admission_policy)
    text = to_yaml(*_objects(installation, minor, arguments))
    sys.stdout.write(admission.admission_note(minor) + text if arguments.admission_policy else text)
    return 0


def _installation(arguments: Namespace) -> Installation:
    shard = shard_from(arguments)
    try:
        shard.match_expressions()
    except ValueError as error:
        raise CommandError(f"invalid --selector: {error}") from None
    name = arguments.lease_name or shard.lease_name
    if problems := dns_label(name):
        raise CommandError(f"--lease-name also names the Deployment and its pods: {problems[0]}")
    return Installation(arguments.namespace or DEFAULT_NAMESPACE, name)


def _check_version(minor: int, admission_policy: bool) -> None:
    if minor < MANAGED_BY_SINCE:
        raise CommandError(
            f"Kubernetes 1.{minor} drops a Job's spec.managedBy; use --resource {BATCH_JOBS}"
        )
    if admission_policy and minor < admission.BETA_SINCE:
        raise CommandError(f"--admission-policy needs Kubernetes 1.{admission.BETA_SINCE} or later")


def _objects(installation: Installation, minor: int | None, arguments: Namespace) -> Iterator[Json]:
    shard = shard_from(arguments)
    manager = shard.manager_on(NO_CLUSTER, Policy(), arguments.workers)
    yield from account_and_roles(installation, manager.rights())
    served = (each for each, since in _FLOW_SCHEMA_SINCE.items() if minor and minor >= since)
    if (flow_version := arguments.flow_schema or next(served, "none")) != "none":
        yield flow_schema(installation, flow_version)
    image = arguments.image or f"jobcore:{version('jobcore')}"
    words = run_words(arguments) + policy_words(arguments)
    yield deployment(installation, image, words, arguments.memory_limit)
    if minor:
        yield disruption_budget(installation, minor)
        if arguments.admission_policy:
            yield from admission.admission_policies(installation, shard, minor)
