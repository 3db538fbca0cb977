"""Whether a Job ended as its pods say that it should. A figure from a wrong run is worthless."""

from attrs import define, evolve

from jobcore import IndexSet, JobSpec, JobStatus, Json
from jobcore.model import keys


class BadRun(Exception):
    """The Jobs did not end correctly, so there is no figure. The message says what went wrong."""


@define
class PodCounts:
    """What the scripted node saw of one Job."""

    created: int = 0
    succeeded: int = 0
    failed: int = 0


def check_no_runaway(job: Json, pods: PodCounts) -> None:
    spec = job["spec"]
    allowed = spec.get("completions", 0) + spec["parallelism"] + pods.failed
    if pods.created > 2 * allowed:
        name = job["metadata"]["name"]
        raise BadRun(f"Job {name} has {pods.created} pods, and needs at most {allowed}")


def check_ending(job: Json, pods: PodCounts) -> None:
    spec, status = JobSpec.from_json(job["spec"]), JobStatus.from_json(job["status"])
    annotations = job["metadata"].get("annotations", {})
    if text := annotations.get(keys.COMPLETED_INDEXES):  # They count as succeeded without a pod.
        given = len(IndexSet.parse("".join(text.split())))
        pods = evolve(pods, created=pods.created + given, succeeded=pods.succeeded + given)
    has_settings = any(key.startswith(keys.PREFIX) and key != keys.LEDGER for key in annotations)
    check = _completion_fault if status.outcome == "Complete" else _failure_fault
    if fault := check(spec, status, pods, has_settings or bool(spec.failure_rules)):
        raise BadRun(f"Job {job['metadata']['name']} is {status.outcome}, but {fault}")


def _completion_fault(
    spec: JobSpec, status: JobStatus, pods: PodCounts, has_rules: bool
) -> str | None:
    if spec.success_rules:  # It may end early, and its last pods then go uncounted.
        ran = 0 < status.succeeded <= pods.succeeded or spec.completions == 0
        return None if ran else f"counts {status.succeeded} successes of {pods.succeeded}"
    if spec.completions is not None and pods.succeeded != spec.completions:
        return f"{pods.succeeded} of its pods succeeded, where it asks for {spec.completions}"
    if spec.completions is None and not 0 < pods.succeeded <= spec.parallelism:
        return f"{pods.succeeded} of its pods succeeded"
    if pods.created != pods.succeeded + pods.failed:
        return f"{pods.created} pods were created, and {pods.succeeded + pods.failed} were needed"
    if status.succeeded != pods.succeeded:
        return f"its status counts {status.succeeded} successes, and there were {pods.succeeded}"
    if status.failed > pods.failed or (status.failed < pods.failed and not has_rules):
        return f"its status counts {status.failed} failures, and there were {pods.failed}"
    return None


def _failure_fault(
    spec: JobSpec, status: JobStatus, pods: PodCounts, has_rules: bool
) -> str | None:
    one_may_do = has_rules or spec.backoff_limit_per_index is not None
    if spec.active_deadline is None and pods.failed <= (0 if one_may_do else spec.backoff_limit):
        return f"only {pods.failed} of its pods failed"
    if status.succeeded > pods.succeeded:
        return f"its status counts {status.succeeded} successes, and there were {pods.succeeded}"
    return None
