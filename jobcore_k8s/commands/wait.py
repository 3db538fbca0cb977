"""Wait for a Job to end, and save its logs.

Works on any Job, whichever controller runs it, and on a BatchJob.

Exit status: 0 Complete, 1 Failed, 2 bad input or no such Job, 3 timeout.
"""

from __future__ import annotations

import argparse
import io
import os
import sys
from typing import TYPE_CHECKING

from jobcore.backend import ApiError
from jobcore.cli import BAD_INPUT, CommandError
from jobcore.model.resources import BATCH_JOBS, JOBS, Resource
from jobcore.model.wire import format_duration, parse_duration
from jobcore_k8s.commands.connection import add_connection_flags, connect, run_async

if TYPE_CHECKING:
    from jobcore.waiting import WaitResult

TIMED_OUT = 3

_RESOURCES = {
    spelling: resource
    for resource in (JOBS, BATCH_JOBS)
    for word in (resource.kind.lower(), resource.plural)
    for spelling in (word, f"{word}.{resource.group}")
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("job", metavar="JOB", help="NAME, job/NAME or batchjob/NAME")
    parser.add_argument("-n", "--namespace", metavar="NS", help="default: that of the context")
    parser.add_argument(
        "--resource", help=f"{JOBS} or {BATCH_JOBS} (default: the first that has the name)"
    )
    parser.add_argument(
        "--logs", metavar="DIR", help="save each container run as DIR/POD.CONTAINER.RESTART.log"
    )
    parser.add_argument(
        "--timeout", metavar="D", help="give up after a time such as 90s or 1h30m (default: never)"
    )
    parser.add_argument("-o", "--output", choices=["table", "json"], default="table")
    add_connection_flags(parser)


def run(arguments: argparse.Namespace) -> int:
    from jobcore_k8s.commands.wait_report import as_json, as_table

    resource, name = _target(arguments.job, arguments.resource)
    timeout = _timeout(arguments.timeout)
    if arguments.logs == "":
        raise CommandError("--logs must name a folder")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")

    result = run_async(_wait(arguments, resource, name, timeout))
    print(as_json(result) if arguments.output == "json" else as_table(result), flush=True)
    job = f"{result.job.kind} {name}"
    if result.outcome == "Deleted":
        raise CommandError(f"{job} was deleted before its result was seen", BAD_INPUT)
    if result.outcome == "Timeout":
        raise CommandError(f"{job} did not end in {format_duration(timeout or 0)}", TIMED_OUT)
    return 0 if result.outcome == "Complete" else 1


async def _wait(
    arguments: argparse.Namespace, resource: Resource | None, name: str, timeout: float | None
) -> WaitResult:
    from jobcore.waiting.wait import MAX_STREAMS, wait_for_job
    from jobcore_k8s.commands.wait_display import show_progress

    async with connect(arguments) as backend:
        namespace = arguments.namespace or backend.default_namespace
        try:
            with show_progress(sys.stderr if arguments.output == "json" else sys.stdout) as show:
                return await wait_for_job(
                    backend,
                    name,
                    namespace,
                    resource=resource,
                    logs=arguments.logs,
                    timeout=timeout,
                    on_progress=show,
                    max_streams=_affordable(MAX_STREAMS),
                )
        except ApiError as error:
            if error.code != 404:
                raise
            raise CommandError(
                f"no {(resource or JOBS).kind} named {name} in namespace {namespace}; "
                "if it has ended, its ttlSecondsAfterFinished may have removed it"
            ) from error
        except ValueError as error:
            raise CommandError(str(error)) from error
        except OSError as error:
            if isinstance(error, BrokenPipeError) or arguments.logs is None:
                raise
            cause = "it is not a folder" if isinstance(error, FileExistsError) else error.strerror
            raise CommandError(f"cannot save logs in {arguments.logs}: {cause}") from error


def _affordable(streams: int) -> int:
    """Streams get half of the open files at most: polls and closing connections need the rest."""
    limit = os.sysconf("SC_OPEN_MAX") if hasattr(os, "sysconf") else -1
    return streams if limit < 0 else min(streams, max(0, limit // 2 - 32))


def _target(job: str, flag: str | None) -> tuple[Resource | None, str]:
    prefix, slash, name = job.rpartition("/")
    named = {_resource(word) for word in (prefix if slash else None, flag) if word is not None}
    if len(named) > 1:
        raise CommandError(f"{job} and --resource {flag} name different resources")
    return next(iter(named), None), name


def _resource(word: str) -> Resource:
    if resource := _RESOURCES.get(word.lower()):
        return resource
    raise CommandError(f"cannot wait for a {word!r}: use job or batchjob")


def _timeout(text: str | None) -> float | None:
    try:
        return None if text is None else parse_duration(text)
    except ValueError as error:
        raise CommandError(f"--timeout {error}, not {text!r}") from error
