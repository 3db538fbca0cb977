"""Make a new Job from a finished one.

An Indexed Job runs only the indexes that have not succeeded, in it or in an earlier rerun, under
their true numbers.

Exit status: 0 created, 2 bad input or refused.
"""

import argparse
import json

from jobcore.cli import CommandError
from jobcore.kubectl_yaml import to_yaml
from jobcore.operations import OperationRefused, Rerun, rerun_job
from jobcore.sync.explain import plural
from jobcore_k8s.commands import flags
from jobcore_k8s.commands.connection import run_async
from jobcore_k8s.commands.target import Target, add_target_flags


def configure(parser: argparse.ArgumentParser) -> None:
    add_target_flags(parser)
    parser.add_argument("--all", action="store_true", help="run the work that succeeded too")
    parser.add_argument("--name", help="of the new Job (default: JOB-rerun-N)")
    parser.add_argument(
        "--managed-by",
        metavar="NAME",
        type=flags.manager,
        help="the new Job's spec.managedBy, to hand another controller's Job to jobcore",
    )
    parser.add_argument(
        "--dry-run",
        "--dry-run=client",
        action="store_true",
        help="print the manifest, and create nothing",
    )
    parser.add_argument(
        "-o", "--output", choices=["name", "yaml", "json"], help="print the name or the manifest"
    )


def run(arguments: argparse.Namespace) -> int:
    rerun = run_async(_rerun(arguments))
    reference = f"{rerun.manifest['kind'].lower()}/{rerun.name}"
    match arguments.output or ("yaml" if arguments.dry_run else None):
        case "name":
            print(reference)
        case "json":
            print(json.dumps(rerun.manifest, indent=2))
        case "yaml":
            print(to_yaml(rerun.manifest), end="")
        case _ if rerun.skipped:
            skipped = plural(len(rerun.skipped), "completion")
            print(f"{reference} created, with {skipped} carried over")
        case _:
            print(f"{reference} created")
    return 0


async def _rerun(arguments: argparse.Namespace) -> Rerun:
    target = Target.of(arguments)
    async with target.connect() as (backend, namespace):
        try:
            return await rerun_job(
                backend,
                target.name,
                namespace,
                kind=target.kind,
                new_name=arguments.name,
                all_indexes=arguments.all,
                managed_by=arguments.managed_by,
                dry_run=arguments.dry_run,
            )
        except OperationRefused as error:
            raise CommandError(str(error)) from error
