"""The words of `jobcore wait`: its lines, its closing table and its JSON, all safe to print."""

import json
from collections.abc import Iterator

from jobcore.cli import printable
from jobcore.model.wire import Json
from jobcore.waiting import ContainerRun, JobSummary, PodSummary, WaitResult
from jobcore_k8s.commands.tables import aligned


def job_line(job: JobSummary, state: str = "") -> str:
    wanted = "" if job.completions is None else f"/{job.completions}"
    counts = f"{job.active} active, {job.succeeded}{wanted} succeeded, {job.failed} failed"
    cause = ": ".join(filter(None, (job.reason, job.message)))
    line = f"{job.kind.lower()}/{job.name} {state or job.state}: {counts}"
    return printable(f"{line} ({cause})" if cause else line)


def waiting_line(job: JobSummary) -> str:
    return printable(f"{job.kind.lower()}/{job.name} is waiting: {job.waiting}")


def pod_line(pod: PodSummary) -> str:
    notes = [pod.reason] if pod.reason else []
    for run in {run.container: run for run in pod.runs}.values():
        name = f"{run.container} (restart {run.restart})" if run.restart else run.container
        if run.exit_code is not None:
            notes.append(f"{name} exited {run.exit_code} {run.reason}".removesuffix(" "))
        elif run.restart and not run.ended:
            notes.append(f"{name} is running")
    line = f"pod/{pod.name} {_phase(pod)}"
    return printable(f"{line}: {', '.join(notes)}" if notes else line)


def as_table(result: WaitResult) -> str:
    runs = [run for pod in result.pods for run in pod.runs]
    rows = [["POD", "INDEX", "STATUS", "CONTAINER", "RESTART", "EXIT", "REASON", "LOG"]]
    rows += [row for pod in result.pods for row in _rows(pod)]
    if not any(run.log or run.log_error for run in runs):
        rows = [row[:-1] for row in rows]
    lines = aligned(rows)
    job = result.job
    ending = [job_line(job, "" if result.outcome == "Timeout" else result.outcome)]
    if job.failed_indexes:
        ending.insert(0, f"Failed indexes: {job.failed_indexes}")
    if job.waiting:
        ending.append(waiting_line(job))
    return "\n".join(["", *(lines if result.pods else ["No pods were seen."]), "", *ending])


def as_json(result: WaitResult) -> str:
    pods = [_pod_json(pod) for pod in result.pods]
    return json.dumps(
        {"outcome": result.outcome, "job": job_json(result.job), "pods": pods}, indent=2
    )


def job_json(job: JobSummary) -> Json:
    return {
        "kind": job.kind,
        "namespace": job.namespace,
        "name": job.name,
        "uid": job.uid,
        "state": job.state,
        "reason": job.reason,
        "message": job.message,
        "waiting": job.waiting,
        "waitingReason": job.waiting_reason,
        "completions": job.completions,
        "active": job.active,
        "succeeded": job.succeeded,
        "failed": job.failed,
        "completedIndexes": job.completed_indexes,
        "failedIndexes": job.failed_indexes,
    }


def _pod_json(pod: PodSummary) -> Json:
    return {
        "name": pod.name,
        "uid": pod.uid,
        "index": pod.index,
        "phase": pod.phase,
        "reason": pod.reason,
        "deleted": pod.deleted,
        "runs": [
            {
                "container": run.container,
                "restart": run.restart,
                "ended": run.ended,
                "exitCode": run.exit_code,
                "reason": run.reason,
                "log": run.log and str(run.log),
                "logError": run.log_error,
            }
            for run in pod.runs
        ],
    }


def _rows(pod: PodSummary) -> Iterator[list[str]]:
    start = [pod.name, _number(pod.index), _phase(pod)]
    if not pod.runs:
        yield [*start, "", "", "", pod.reason, ""]
    last = {run.container: run for run in pod.runs}
    for run in pod.runs:
        reasons = (run.reason, pod.reason if run is last[run.container] else "")
        reason = ", ".join(dict.fromkeys(filter(None, reasons)))
        yield [*start, run.container, str(run.restart), _number(run.exit_code), reason, _log(run)]


def _phase(pod: PodSummary) -> str:
    return f"{pod.phase}, deleted" if pod.deleted else pod.phase


def _log(run: ContainerRun) -> str:
    if not run.log_error:
        return str(run.log or "")
    return f"{run.log} (incomplete)" if run.log else "(not saved)"


def _number(value: int | None) -> str:
    return "" if value is None else str(value)
