"""The commands of docs/operating.md, from top to bottom."""

import asyncio
import os
import re
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

from jobcore import BATCH_JOBS, JOBS
from jobcore.model.keys import DEFAULT_MANAGER
from jobcore_fake import FOREVER, Run
from jobcore_k8s import KubernetesBackend
from tests.support.deployment import ADMISSION_GATE, eventually, job, pods, result
from tests.support.kubelet import running_kubelet
from tests.support.rollouts import DEPLOYMENTS, rollouts

pytestmark = pytest.mark.cluster

PAGE = Path(__file__).parents[2] / "docs" / "operating.md"
# There is no engine to build with, so docker only notes what was pushed.
PRELUDE = """
docker() { if [ "$1" = push ]; then echo "$2" >> pushed; fi; }
jobcore() { "$PYTHON" -m jobcore "$@"; }
"""
PRINTED = (
    "serviceaccounts,roles,rolebindings,clusterroles,clusterrolebindings,flowschemas,deployments,"
    "poddisruptionbudgets,mutatingadmissionpolicies,mutatingadmissionpolicybindings,crds"
)


async def test_the_page_installs_upgrades_and_uninstalls(
    start_control_plane, start_replica, tmp_path
):
    plane = start_control_plane(flags=ADMISSION_GATE)
    plane.start_controller_manager("namespace")
    *steps, uninstall = re.findall(r"^```sh\n(.*?)^```", PAGE.read_text(), re.DOTALL | re.MULTILINE)
    environment = os.environ | {
        "PATH": f"{plane.bin}{os.pathsep}{os.environ['PATH']}",
        "PYTHON": sys.executable,
        "KUBECONFIG": str(plane.kubeconfig),
        "KUBECACHEDIR": str(plane.folder / "cache"),
    }

    async def follow(step):
        command = ["bash", "-e", "-o", "pipefail", "-c", PRELUDE + step]
        options = {"cwd": tmp_path, "env": environment, "timeout": 120, "check": True}
        await asyncio.to_thread(subprocess.run, command, **options)

    async with (
        KubernetesBackend.connect(plane.kubeconfig) as backend,
        rollouts(plane, backend, start_replica) as replicas,
        running_kubelet(backend, None) as kubelet,
    ):
        kubelet.script(Run(duration=0))
        kubelet.script(Run(duration=FOREVER), job="endless")
        for step in steps:
            await follow(step)
            containers = {
                each["metadata"]["name"]: each["spec"]["template"]["spec"]["containers"][0]
                for each in (await backend.list(DEPLOYMENTS))["items"]
            }
            pushed = (tmp_path / "pushed").read_text().split()
            assert all(each["image"] in pushed for each in containers.values()), step
            assert "--pending-timeout=15m" in containers["jobcore"]["args"], step

        for resource, namespace, manifest in (
            (JOBS, "ci", job("labelled", managedBy=None)),
            (JOBS, "team-a", job("limited", managedBy="example.com/team-a")),
            (BATCH_JOBS, "default", job("custom", BATCH_JOBS)),
        ):
            name = (await backend.create(resource, namespace, manifest))["metadata"]["name"]
            assert await result(backend, namespace, name, resource) == ("Complete", 1, 0)
        assert (await backend.get(JOBS, "ci", "labelled"))["spec"]["managedBy"] == DEFAULT_MANAGER
        logs = [replica.log for each in replicas.values() for replica in each]
        assert not [log for log in logs if "forbidden" in log or "permission denied" in log]

        await backend.create(JOBS, "default", job("endless"))
        await eventually(partial(pods, backend, "default", "endless"))
        await follow(uninstall)
        assert not any(pod["metadata"].get("finalizers") for pod in await pods(backend, None))

    ours = "--selector=app.kubernetes.io/name=jobcore"
    assert plane.kubectl("get", PRINTED, ours, "--all-namespaces", "--output=name") == ""
