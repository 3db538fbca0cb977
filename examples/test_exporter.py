"""Testing your own code: it uses the official client, and knows nothing of jobcore.

pytest examples/test_exporter.py
"""

import pytest
from kubernetes import client, config, watch

from jobcore_fake import FOREVER, OutOfMemory, Run

# The code under test.


def export(table: str) -> str:
    """Export a table in a Job, and return what the Job printed."""
    container = {"name": "main", "image": "example.com/exporter", "args": [table]}
    template = {"spec": {"restartPolicy": "Never", "containers": [container]}}
    spec = {"backoffLimit": 3, "activeDeadlineSeconds": 3600, "template": template}
    with config.new_client_from_config() as api:
        batch, core = client.BatchV1Api(api), client.CoreV1Api(api)
        batch.create_namespaced_job("default", {"metadata": {"name": table}, "spec": spec})
        wait(batch, table)
        (pod,) = core.list_namespaced_pod(
            "default", label_selector=f"job-name={table}", field_selector="status.phase=Succeeded"
        ).items
        return core.read_namespaced_pod_log(pod.metadata.name, "default")


def wait(batch: client.BatchV1Api, name: str) -> None:
    only = f"metadata.name={name}"
    for event in watch.Watch().stream(batch.list_namespaced_job, "default", field_selector=only):
        for condition in event["object"].status.conditions or ():
            if condition.type == "Failed":
                raise RuntimeError(f"the export failed: {condition.reason}")
            if condition.type == "Complete":
                return


# Its tests.


@pytest.fixture
def cluster(jobcore_sync_cluster):
    with jobcore_sync_cluster.server.as_default():
        yield jobcore_sync_cluster


def test_it_returns_the_output_of_the_run_that_worked(cluster):
    cluster.script(Run(exit_code=1, logs="connection refused"), Run(logs="42 rows"))

    assert export("orders") == "42 rows\n"


def test_it_gives_up_after_three_retries(cluster):
    cluster.script(OutOfMemory())

    with pytest.raises(RuntimeError, match="BackoffLimitExceeded"):
        export("orders")
    assert len(cluster.pods("orders")) == 4


def test_it_does_not_wait_for_ever(cluster):
    cluster.script(Run(duration=FOREVER))

    with pytest.raises(RuntimeError, match="DeadlineExceeded"):
        export("orders")
