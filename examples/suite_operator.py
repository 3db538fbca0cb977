"""An operator for a TestSuite resource. jobcore runs its pods, retries them and cleans up.

kubectl apply -f examples/suite_crd.yaml
python examples/suite_operator.py &
kubectl apply -f examples/suite.yaml
kubectl get testsuites --watch
"""

import asyncio

from jobcore import Controller, Job, JobKind, JobStatus, Json, Policy, Resource
from jobcore.runtime import Manager
from jobcore_k8s import KubernetesBackend

PHASES = {None: "Running", "Complete": "Passed", "Failed": "Failed"}


def job_spec(suite: Json) -> Json:
    """One pod for each shard. The tests pick theirs by $JOB_COMPLETION_INDEX and $SHARDS."""
    spec = suite["spec"]
    env = [{"name": "SHARDS", "value": str(spec["shards"])}]
    container = {"name": "tests", "image": spec["image"], "env": env}
    return {
        "completionMode": "Indexed",
        "completions": spec["shards"],
        "parallelism": spec["shards"],
        "backoffLimitPerIndex": spec.get("retries", 0),
        "template": {"spec": {"restartPolicy": "Never", "containers": [container]}},
    }


def suite_status(status: JobStatus) -> Json:
    return {
        "phase": PHASES[status.outcome],
        "passed": status.succeeded,
        "failedShards": str(status.failed_indexes or ""),
    }


TEST_SUITE = JobKind(
    Resource("example.com", "v1", "testsuites", "TestSuite"),
    spec=job_spec,
    policy=lambda suite: Policy(backoff_base=1, pending_timeout=600),
    status=suite_status,
    status_field="job",
)


def report(suite: Job) -> None:
    print(f"{suite.name}: {suite.status.succeeded} of {suite.spec.completions} shards passed")


async def main() -> None:
    async with KubernetesBackend.connect() as backend:
        await Manager(backend, Controller(backend, kind=TEST_SUITE, on_finished=report)).run()


if __name__ == "__main__":
    asyncio.run(main())
