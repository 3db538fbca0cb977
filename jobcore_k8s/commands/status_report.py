"""The words of `jobcore status`: its table, its account of one Job, and its JSON."""

import json
import math
from collections.abc import Iterator, Sequence
from textwrap import TextWrapper

from jobcore.cli import printable
from jobcore.model.wire import Json, format_duration, format_time
from jobcore.operations import JobReport
from jobcore_k8s.commands.tables import aligned
from jobcore_k8s.commands.wait_report import job_json

_REASONS_IN_A_CELL = 3
_GAP = "  "
_AGE_UNITS = (("d", 86400), ("h", 3600), ("m", 60))


def as_table(reports: Sequence[JobReport], width: int, *, namespaces: bool) -> str:
    mixed = len({report.job.kind for report in reports}) > 1
    rows = [["NAMESPACE", "NAME", "STATE", "DONE", "ACTIVE", "FAILED", "AGE", "FAILURES", "WHY"]]
    for report in reports:
        job = report.job
        name = f"{job.kind.lower()}/{job.name}" if mixed else job.name
        counts = _done(report), str(job.active), str(job.failed)
        age, failures = _age(report), _failures(report, _REASONS_IN_A_CELL)
        rows.append([job.namespace, name, job.state, *counts, age, failures, _why(report)])
    lines = aligned(rows if namespaces else [row[1:] for row in rows])
    return "\n".join(lines if max(map(len, lines)) <= width else _narrow(rows, namespaces, width))


def _narrow(rows: list[list[str]], namespaces: bool, width: int) -> Iterator[str]:
    """The last two columns go under each row, and a name with no room in its column goes above."""
    names = [printable("/".join(row[:2]) if namespaces else row[1]) for row in rows]
    figures = aligned([row[2:-2] for row in rows])
    room = width - max(map(len, figures)) - len(_GAP)
    column = max((len(name) for name in names if len(name) <= room), default=0)
    for name, cells, row in zip(names, figures, rows, strict=True):
        if len(name) > column:
            yield from _wrapped(name, "", width)
        yield (name if len(name) <= column else "").ljust(column) + _GAP + cells
        if row is not rows[0]:
            failures, why = row[-2:]
            notes = ". ".join(filter(None, (why, failures and f"Failures: {failures}")))
            yield from _wrapped(notes, _GAP, width)


def _wrapped(text: str, start: str, width: int) -> list[str]:
    wrapper = TextWrapper(width, start, " " * len(start), break_on_hyphens=False)
    return wrapper.wrap(printable(text))


def in_detail(report: JobReport, width: int) -> str:
    job, retry_at = report.job, report.next_retry
    facts = {
        "Name": f"{job.kind.lower()}/{job.name}",
        "Namespace": job.namespace,
        "Controller": report.manager,
        "Created": f"{format_time(report.created_at)}, {_age(report)} ago",
        "State": job.state,
        "Reason": ": ".join(filter(None, (job.reason, job.message))),
        "Progress": f"{_done(report)} succeeded, {job.active} active, {job.failed} failed",
        "Completed indexes": job.completed_indexes,
        "Failed indexes": job.failed_indexes,
        "Failures": _failures(report),
        "Last failure": report.last_failure,
        "Waiting": job.waiting,
        "Next retry": f"{format_time(retry_at)}, in {_until(retry_at, report)}" if retry_at else "",
    }
    shown = {f"{name}:": fact for name, fact in facts.items() if fact}
    column = max(map(len, shown)) + len(_GAP)
    return "\n".join(
        line for name, fact in shown.items() for line in _wrapped(fact, name.ljust(column), width)
    )


def as_json(reports: JobReport | Sequence[JobReport]) -> str:
    if isinstance(reports, JobReport):
        return json.dumps(_report_json(reports), indent=2)
    return json.dumps({"items": [_report_json(report) for report in reports]}, indent=2)


def _report_json(report: JobReport) -> Json:
    return job_json(report.job) | {
        "manager": report.manager,
        "createdAt": format_time(report.created_at),
        "failures": dict(report.failures),
        "failuresGone": report.failures_gone,
        "lastFailure": report.last_failure,
        "restarts": report.restarts,
        "nextRetry": report.next_retry and format_time(report.next_retry),
        "warnings": list(report.warnings),
    }


def _done(report: JobReport) -> str:
    job = report.job
    return f"{job.succeeded}{'' if job.completions is None else f'/{job.completions}'}"


def _failures(report: JobReport, most: int | None = None) -> str:
    counts = list(report.failures.items())
    shown = counts[:most]
    shown.append(("other", sum(count for _, count in counts[len(shown) :])))
    shown += ("unknown (pods gone)", report.failures_gone), ("restarted", report.restarts)
    return ", ".join(f"{count} {reason}" for reason, count in shown if count)


def _why(report: JobReport) -> str:
    """Why the Job is waiting, or else why it is failing."""
    job = report.job
    reason = job.reason if job.state in ("Failed", "FailureTarget") else ""
    retry = f"retry in {_until(report.next_retry, report)}" if report.next_retry else ""
    return ", ".join(filter(None, (reason, job.waiting_reason, retry)))


def _until(time: float, report: JobReport) -> str:
    return format_duration(max(0, math.ceil(time - report.read_at)))


def _age(report: JobReport) -> str:
    seconds = report.read_at - report.created_at
    unit, size = next((each for each in _AGE_UNITS if seconds >= 2 * each[1]), ("s", 1))
    return f"{max(0, int(seconds // size))}{unit}"
