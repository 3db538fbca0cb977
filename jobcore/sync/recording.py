"""Which of the counted results go into this sync's status write."""

from collections.abc import Sequence
from typing import NamedTuple

from jobcore.model.ledger import NEW_INDEX
from jobcore.model.pod import Pod
from jobcore.model.status import JobStatus
from jobcore.sync import counting
from jobcore.sync.facts import Facts
from jobcore.sync.ledger import overflow
from jobcore.sync.rules import max_ignored_failures, pod_failure_policy
from jobcore.sync.tally import Tally, TallyBuilder
from jobcore.sync.verdict import Verdict

MAX_UNCOUNTED = 500  # Keeps the status near 20 KB.


class Recorded(NamedTuple):
    tally: Tally
    pods: Sequence[Pod] = ()  # Those that it newly lists, to be released by a later sync.
    holds_creates: bool = False  # No pod may be created until the server has accepted the write.
    completes_job: bool = False


def record_results(facts: Facts, verdict: Verdict | None) -> Recorded:
    """As many results as one write has room for."""
    if verdict and verdict.success and _all_pods_have_finished(facts):
        # A finished Job counts nothing more, so its last pods can go straight into the counters.
        status = counting.moved_to_counters(facts.counts.status)
        return Recorded(Tally(status, facts.counts.ledger), completes_job=True)
    pods, earlier, tally = facts.results, facts.earlier_counts, facts.counts
    if pods and verdict is None:
        pods = overflow.safe_to_record(facts, pods)
    if pods and len(pods) > (room := _room(earlier.status)):
        # Earlier attempts first, since recording one attempt uses up all that came before it.
        pods = sorted(pods, key=lambda pod: (pod.ordinal or 0, pod.index or 0, pod.name))[:room]
    if len(pods) < len(facts.results):
        tally = counting.with_results(facts, earlier, pods)
    return Recorded(tally, pods, holds_creates=_may_count_twice(facts, pods))


def with_cut_short(facts: Facts, recorded: Recorded, pods: Sequence[Pod]) -> Recorded:
    """Enter the pods that the Job's failure ends. They count as failed, but fail no index."""
    if not (pods := pods[: _room(recorded.tally.status)]):
        return recorded
    tally = TallyBuilder(facts.job, recorded.tally)
    for pod in pods:
        tally.use_up_name_of(pod)
        # Only podFailurePolicy applies: such a pod has no reason of its own for failure-rules.
        found = pod_failure_policy.match_in_spec(facts, pod)
        if found and max_ignored_failures.apply(tally, found.action) == "Ignore":
            tally.ignored.append(pod)
        elif pod.tracked:
            tally.failed.append(pod.uid)
    overflow.note_ignored_by_uid(tally)
    return recorded._replace(tally=tally.build())


def _may_count_twice(facts: Facts, pods: Sequence[Pod]) -> bool:
    """Whether a newer version of the Job could already have other results for these pods' names.

    The status write tests that, by its resourceVersion. A deleted or stopped pod counts as failed
    at once, but may still exit 0. A name that we use up without a result, or a failure of a later
    attempt than the ledger expects, suggests that our copy of the Job is stale.
    """
    stored, earlier = facts.job.ledger, facts.earlier_counts.ledger
    if earlier is not stored and overflow.to_remember(earlier) != stored:
        return True
    for pod in pods:
        if pod.deleting or not pod.finished:
            return True
        expected = NEW_INDEX if pod.index is None else earlier.indexes.get(pod.index, NEW_INDEX)
        if (
            pod.index is not None
            and pod.phase == "Failed"
            and (pod.ordinal or 0) > expected.attempts
        ):
            return True
    return False


def _all_pods_have_finished(facts: Facts) -> bool:
    pods = facts.pods
    unfinished = pods.active or pods.unwanted or pods.adoptable or pods.terminating
    return not unfinished and len(facts.results) == len(pods.ended)


def _room(status: JobStatus) -> int:
    """How many more pods one status write can record."""
    return max(0, MAX_UNCOUNTED - len(status.uncounted_succeeded) - len(status.uncounted_failed))
