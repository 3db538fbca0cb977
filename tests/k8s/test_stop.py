"""`jobcore run` as a process: a signal lets it release the pods of a Job that has just finished."""

import asyncio
import subprocess
import time
from signal import SIGINT, SIGTERM

import pytest

from jobcore import JOBS, LEASES, PODS
from jobcore_fake import FakeCluster
from jobcore_fake.server import serve
from tests.support.deployment import JOBCORE, eventually, job


@pytest.mark.parametrize(("signal", "status"), [(SIGTERM, 0), (SIGINT, 130)])
async def test_a_signal_leaves_no_finalizer(signal, status):
    async def has_ended():
        return cluster.job("work").outcome

    cluster = FakeCluster(controller=False, start=time.time())
    async with cluster, serve(cluster, real_time=True) as server:
        manifest = job("work", completions=8, parallelism=8)
        del manifest["spec"]["template"]["spec"]["nodeName"]
        cluster.api.create(JOBS, "default", manifest)
        # The limit holds the releases back, so that the signal finds them waiting.
        command = [*JOBCORE, "run", "--qps=8", f"--kubeconfig={server.kubeconfig}"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            try:
                await eventually(has_ended)
                process.send_signal(signal)
                _, log = await asyncio.to_thread(process.communicate, timeout=90)
            finally:
                process.kill()
        assert (process.returncode, "Traceback" in log) == (status, False), log
        assert [pod["metadata"].get("finalizers") for pod in cluster.api.objects(PODS)] == [
            None
        ] * 8
        assert [lease["spec"].get("holderIdentity") for lease in cluster.api.objects(LEASES)] == [
            ""
        ]
