"""Which Job a command is about: the arguments that wait, status, cancel and rerun share."""

from __future__ import annotations

import argparse
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from attrs import frozen

from jobcore.backend import ApiError, Backend
from jobcore.cli import CommandError
from jobcore.model.batch_job import BATCH_JOB
from jobcore.model.kind import JOB, JobKind
from jobcore.model.resources import BATCH_JOBS, JOBS, Resource
from jobcore.model.wire import parse_duration
from jobcore_k8s.commands.connection import add_connection_flags, connect

TIMED_OUT = 3

_KINDS = {
    spelling: kind
    for kind in (JOB, BATCH_JOB)
    for word in (kind.resource.kind.lower(), kind.resource.plural)
    for suffix in ("", f".{kind.resource.group}", f".{kind.resource.version}.{kind.resource.group}")
    for spelling in [word + suffix]
}
_FULL_NAME = re.compile(r"([a-z][-a-z0-9]*)\.(v[0-9][a-z0-9]*)\.([a-z0-9][-.a-z0-9]*)")


def add_target_flags(parser: argparse.ArgumentParser, *, optional: bool = False) -> None:
    parser.add_argument(
        "job",
        metavar="JOB",
        nargs="?" if optional else None,
        help="NAME, job/NAME or batchjob/NAME. A bare name is a Job's, or else a BatchJob's",
    )
    parser.add_argument("-n", "--namespace", metavar="NS", help="default: that of the context")
    parser.add_argument(
        "--resource", help=f"{JOBS}, {BATCH_JOBS}, or your own as PLURAL.VERSION.GROUP"
    )
    parser.add_argument(
        "--status-field", metavar="FIELD", help="the status_field of your own resource's JobKind"
    )
    add_connection_flags(parser)


@frozen
class Target:
    """`kind` is None if the arguments do not say, and `name` is empty if they name no Job."""

    arguments: argparse.Namespace
    kind: JobKind | None
    name: str

    @classmethod
    def of(cls, arguments: argparse.Namespace) -> Target:
        prefix, slash, name = (arguments.job or "").rpartition("/")
        words = [
            each for each in (prefix if slash else None, arguments.resource) if each is not None
        ]
        kinds = {_kind(word) for word in words}
        if len(kinds) > 1:
            both = f"{arguments.job} and --resource {arguments.resource}"
            raise CommandError(f"{both} name different resources")
        kind = next(iter(kinds), None)
        if arguments.status_field:
            if kind is None or kind in (JOB, BATCH_JOB):
                raise CommandError("--status-field needs --resource PLURAL.VERSION.GROUP")
            kind = JobKind(kind.resource, status_field=arguments.status_field)
        return cls(arguments, kind, name)

    @asynccontextmanager
    async def connect(self) -> AsyncIterator[tuple[Backend, str]]:
        """The cluster and the namespace. A bad name or a missing Job ends the command."""
        async with connect(self.arguments) as backend:
            namespace = self.arguments.namespace or backend.default_namespace
            try:
                yield backend, namespace
            except ValueError as error:
                raise CommandError(str(error)) from error
            except ApiError as error:
                if error.code != 404:
                    raise
                raise CommandError(self._missing(namespace, error)) from error

    def _missing(self, namespace: str, error: ApiError) -> str:
        resource = (self.kind or JOB).resource
        # A 404 without an object's name means that the resource itself is not served.
        if not error.details.get("name"):
            return f"the cluster has no resource {resource} in version {resource.version}"
        return (
            f"no {resource.kind} named {self.name} in namespace {namespace}; "
            "if it has ended, its ttlSecondsAfterFinished may have removed it"
        )


def _kind(word: str) -> JobKind:
    if kind := _KINDS.get(word.lower()):
        return kind
    if not (match := _FULL_NAME.fullmatch(word.lower())):
        raise CommandError(
            f"{word!r} is no kind of Job: use job or batchjob, or PLURAL.VERSION.GROUP for your own"
        )
    plural, version, group = match.groups()
    # The plural stands in for the kind's name, which only discovery or an object could tell us.
    return JobKind(Resource(group, version, plural, kind=plural))


def duration_from(arguments: argparse.Namespace, name: str) -> float | None:
    """The seconds that a flag was given, by its name in `arguments`."""
    text = getattr(arguments, name)
    try:
        return None if text is None else parse_duration(text)
    except ValueError as error:
        raise CommandError(f"--{name.replace('_', '-')} {error}, not {text!r}") from error
