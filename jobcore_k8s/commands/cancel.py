"""Cancel a Job, and keep its pods and their logs.

The Job fails with the reason Cancelled. Only a Job that jobcore runs can be cancelled.

Exit status: 0 cancelled or requested, 1 too late, 2 bad input or not jobcore's Job, 3 timeout.
"""

import argparse

from jobcore.cli import CommandError
from jobcore.operations import JobEnded, OperationRefused, cancel_job
from jobcore.waiting import JobSummary
from jobcore_k8s.commands.connection import run_async
from jobcore_k8s.commands.tables import tolerate_any_text
from jobcore_k8s.commands.target import TIMED_OUT, Target, add_target_flags, duration_from
from jobcore_k8s.commands.wait_report import job_line

TOO_LATE = 1


def configure(parser: argparse.ArgumentParser) -> None:
    add_target_flags(parser)
    parser.add_argument("--reason", metavar="TEXT", default="", help="goes into the Job's message")
    parser.add_argument("--wait", action="store_true", help="return only once the Job has ended")
    parser.add_argument("--timeout", metavar="D", help="wait, but for at most a time such as 90s")
    parser.add_argument(
        "--force", action="store_true", help="ask even if nothing shows that jobcore runs the Job"
    )


def run(arguments: argparse.Namespace) -> int:
    tolerate_any_text()
    waits = arguments.wait or arguments.timeout is not None
    job = run_async(_cancel(arguments, waits))
    if job.state == "Failed":
        print(job_line(job))
    else:
        news = "was deleted" if waits else "cancellation requested"
        print(f"{job.kind.lower()}/{job.name} {news}")
    return 0


async def _cancel(arguments: argparse.Namespace, waits: bool) -> JobSummary:
    target, timeout = Target.of(arguments), duration_from(arguments, "timeout")
    async with target.connect() as (backend, namespace):
        try:
            return await cancel_job(
                backend,
                target.name,
                namespace,
                kind=target.kind,
                reason=arguments.reason,
                wait=waits,
                timeout=timeout,
                force=arguments.force,
            )
        except JobEnded as error:
            raise CommandError(str(error), TOO_LATE) from error
        except OperationRefused as error:
            raise CommandError(str(error)) from error
        except TimeoutError as error:
            raise CommandError(str(error), TIMED_OUT) from error
