"""The Jobs that are searched. Each is as small as can be and still show its rule."""

from tests.exhaustive.cluster import Case
from tests.simulation.settings import Settings


def _spec(parallelism, completions, **more):
    resources = {"limits": {"memory": "100Mi"}}
    container = {"name": "main", "image": "work", "resources": resources}
    template = {"spec": {"restartPolicy": "Never", "containers": [container]}}
    sizes = {"parallelism": parallelism} | ({"completions": completions} if completions else {})
    return {"template": template, **sizes, **more}


def _on_42(action):
    return {"rules": [{"action": action, "onExitCodes": {"operator": "In", "values": [42]}}]}


_INDEXED = {"completionMode": "Indexed"}
_PER_INDEX = {**_INDEXED, "backoffLimitPerIndex": 1}
_BOTH_CODES = "fails", "exits with 42"

# Each has its name, and then the faults and pod failures of the quick search and of the deep one.
_KUBERNETES_RULES = (
    Case("serial", (1, 2), (2, 1), _spec(1, 1, backoffLimit=1), deeds=("deletes a finished pod",)),
    Case("plain", (0, 2), (1, 2), _spec(2, 2, backoffLimit=1)),
    Case("indexed", (1, 0), (1, 1), _spec(2, 2, backoffLimit=1, **_INDEXED)),
    Case("per-index", (0, 2), (1, 2), _spec(2, 2, **_PER_INDEX)),
    Case("custom", (0, 2), (1, 2), _spec(1, 2, backoffLimit=1), custom=True),
    Case("work-queue", (0, 1), (1, 1), _spec(2, None, backoffLimit=1)),
    Case("evicted", (0, 1), (1, 0), _spec(1, 1, backoffLimit=1), deeds=("deletes a live pod",)),
    Case("relabelled", (1, 0), (1, 1), _spec(1, 1), deeds=("strips a pod's labels",)),
    Case("suspended", (0, 1), (1, 0), _spec(1, 1), deeds=("suspends the Job", "resumes the Job")),
    Case("scaled-down", (0, 0), (1, 0), _spec(2, 2), deeds=("lowers parallelism to 1",)),
    Case("deleted", (0, 1), (1, 1), _spec(1, 2), deeds=("deletes the Job",)),
    Case("deadline", (0, 1), (2, 0), _spec(1, 1, activeDeadlineSeconds=20)),
    Case(
        "fail-job",
        (0, 2),
        (2, 1),
        _spec(1, 1, podFailurePolicy=_on_42("FailJob")),
        ways_to_fail=_BOTH_CODES,
    ),
    Case(
        "success-policy",
        (0, 1),
        (1, 0),
        _spec(2, 2, successPolicy={"rules": [{"succeededIndexes": "0"}]}, **_INDEXED),
    ),
)
_SETTINGS = (
    Case("delete", (0, 1), (1, 1), _spec(2, 2, backoffLimit=0)),
    Case("stop", (0, 1), (1, 1), _spec(2, 2, backoffLimit=0), Settings(on_failure="Stop")),
    Case("finish", (0, 2), (1, 2), _spec(2, 2, backoffLimit=0), Settings(on_failure="Finish")),
    Case("pruned", (1, 1), (1, 2), _spec(1, 1, **_PER_INDEX), Settings(keep_failed_pods=0)),
    Case(
        "pending",
        (0, 0),
        (1, 0),
        _spec(1, 1, backoffLimit=1),
        Settings(pending_timeout=10),
        starts_pending=True,
    ),
    Case(
        "pending-suspended",
        (0, 0),
        (1, 0),
        _spec(1, 1, backoffLimit=0),
        Settings(pending_timeout=10),
        starts_pending=True,
        deeds=("suspends the Job",),
    ),
)
_EXPORT = "exports the Job", "applies the export"
_LEDGER = (
    Case("stripped", (0, 2), (1, 2), _spec(1, 1, backoffLimit=1), deeds=("strips the ledger",)),
    Case("old-ledger", (0, 2), (1, 2), _spec(1, 1, **_PER_INDEX), deeds=_EXPORT),
    Case(
        "no-evidence",
        (0, 2),
        (1, 1),
        _spec(1, 1, **_PER_INDEX),
        Settings(keep_failed_pods=0),
        deeds=("strips the ledger",),
    ),
)
_DEAD_NODE = ("switches off the node of a pod",)
_OUT_OF_MEMORY = ("runs out of memory",)
_GROWTH = {"oom_memory_factor": 2, "oom_memory_max": 300}
_RECOVERY = (
    Case(
        "lost",
        (0, 1),
        (1, 1),
        _spec(1, 1, backoffLimit=1, podReplacementPolicy="Failed"),
        Settings(terminating_timeout=10),
        deeds=_DEAD_NODE,
    ),
    Case(
        "slow-to-end",
        (0, 0),
        (1, 0),
        _spec(1, 1, backoffLimit=1, podReplacementPolicy="Failed"),
        Settings(terminating_timeout=10),
        deeds=("deletes a live pod",),
    ),
    Case(
        "lost-and-ignored",
        (0, 0),
        (1, 1),
        _spec(1, 1, backoffLimit=0),
        Settings(terminating_timeout=10, failure_rules="Lost=Ignore"),
        deeds=_DEAD_NODE,
    ),
    Case(
        "ignoring-ends",
        (0, 2),
        (1, 2),
        _spec(1, 1, backoffLimit=0, podFailurePolicy=_on_42("Ignore")),
        Settings(max_ignored_failures=1),
        ways_to_fail=("exits with 42",),
    ),
    Case(
        "memory",
        (0, 2),
        (1, 2),
        _spec(1, 1, backoffLimit=3),
        Settings(**_GROWTH, keep_failed_pods=0),
        ways_to_fail=_OUT_OF_MEMORY,
    ),
    Case(
        "memory-by-index",
        (0, 1),
        (1, 1),
        _spec(2, 2, **_PER_INDEX),
        Settings(**_GROWTH, avoid_failed_nodes=True),
        ways_to_fail=_OUT_OF_MEMORY,
    ),
    Case("cancelled", (0, 1), (1, 1), _spec(1, 1), deeds=("cancels the Job",)),
    Case(
        "cancelled-finish",
        (0, 1),
        (1, 0),
        _spec(2, 2, backoffLimit=0),
        Settings(on_failure="Finish"),
        deeds=("cancels the Job",),
    ),
    Case(
        "rerun",
        (0, 1),
        (2, 1),
        _spec(2, 2, backoffLimit=0, **_INDEXED),
        Settings(completed_indexes="0", ttl_after_success=0, ttl_after_failure=10),
    ),
    Case(
        "all-together",
        (0, 2),
        (1, 2),
        _spec(1, 2, **_PER_INDEX),
        Settings(
            **_GROWTH,
            failure_rules="OOM*=Ignore, Lost=FailIndex",
            max_ignored_failures=1,
            terminating_timeout=10,
            avoid_failed_nodes=True,
            completed_indexes="1",
            ttl_after_failure=0,
        ),
        custom=True,
        ways_to_fail=_OUT_OF_MEMORY,
        deeds=_DEAD_NODE,
    ),
)
CASES = {case.name: case for case in (*_KUBERNETES_RULES, *_SETTINGS, *_LEDGER, *_RECOVERY)}
