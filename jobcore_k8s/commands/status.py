"""Show how Jobs are doing, and why they are waiting.

With no JOB it is a table of the Jobs and BatchJobs in a namespace. It works whichever controller
runs them.

Exit status: 0 shown, 2 bad input or no such Job.
"""

import argparse
import shutil
import sys
from typing import Any

from jobcore.cli import CommandError
from jobcore.model.policy import Policy
from jobcore.operations import JobReport, describe_job, describe_jobs
from jobcore_k8s.commands.connection import run_async
from jobcore_k8s.commands.status_report import as_json, as_table, in_detail
from jobcore_k8s.commands.tables import tolerate_any_text
from jobcore_k8s.commands.target import Target, add_target_flags, duration_from

_NARROWEST = 80  # Also the width of a pipe.


def configure(parser: argparse.ArgumentParser) -> None:
    add_target_flags(parser, optional=True)
    parser.add_argument("-A", "--all-namespaces", action="store_true", help="look in all of them")
    parser.add_argument("-l", "--selector", default="", help="only Jobs with these labels")
    parser.add_argument(
        "-o", "--output", choices=["table", "json"], default="table", help="json has every detail"
    )
    for flag in ("--backoff-base", "--backoff-max"):
        parser.add_argument(
            flag, metavar="D", help="the controller's own, if it has one, to time the next retry"
        )


def run(arguments: argparse.Namespace) -> int:
    named = arguments.job is not None
    if named and (arguments.all_namespaces or arguments.selector):
        raise CommandError("give a JOB, or --all-namespaces or --selector, but not both")
    tolerate_any_text()
    reports, namespace = run_async(_describe(arguments))
    width = max(shutil.get_terminal_size().columns, _NARROWEST)
    if arguments.output == "json":
        print(as_json(reports[0] if named else reports))
    elif named:
        print(in_detail(reports[0], width))
    elif reports:
        print(as_table(reports, width, namespaces=arguments.all_namespaces))
    else:
        print(f"No Jobs found{f' in namespace {namespace}' if namespace else ''}.", file=sys.stderr)
    for warning in dict.fromkeys(each for report in reports for each in report.warnings):
        print(f"jobcore status: {warning}", file=sys.stderr)
    return 0


def _policy(arguments: argparse.Namespace) -> Policy:
    given = {field: duration_from(arguments, field) for field in ("backoff_base", "backoff_max")}
    values: dict[str, Any] = {field: value for field, value in given.items() if value is not None}
    return Policy(**values)


async def _describe(arguments: argparse.Namespace) -> tuple[list[JobReport], str | None]:
    """The reports, and the namespace that was searched."""
    target, policy = Target.of(arguments), _policy(arguments)
    async with target.connect() as (backend, namespace):
        scope = None if arguments.all_namespaces else namespace
        if arguments.job is None:
            reports = await describe_jobs(
                backend, scope, kind=target.kind, selector=arguments.selector, policy=policy
            )
        else:
            reports = [
                await describe_job(backend, target.name, namespace, kind=target.kind, policy=policy)
            ]
        return reports, scope
