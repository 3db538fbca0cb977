"""`jobcore` as a process on a real control plane, and the Jobs to give it."""

import asyncio
import subprocess
import sys

import aiohttp

from jobcore import JOBS, PODS, BackendError
from jobcore.model.keys import DEFAULT_MANAGER
from tests.support.control_plane import free_ports

JOBCORE = (sys.executable, "-m", "jobcore")
HOME = "jobcore-system"
ADMISSION_GATE = (
    "--feature-gates=MutatingAdmissionPolicy=true",
    "--runtime-config=admissionregistration.k8s.io/v1beta1=true",
)


def jobcore(*words):
    return subprocess.run([*JOBCORE, *map(str, words)], capture_output=True, text=True, timeout=120)


def install(plane, *words):
    """Applies what `jobcore manifests` prints for these words."""
    printed = jobcore("manifests", f"--kubernetes-version={plane.version}", *words).stdout
    plane.kubectl("apply", "--filename=-", stdin=printed)
    if "--crd" in words:
        plane.kubectl("wait", "--for=condition=Established", "crd", "--all")


class Replica:
    """A `jobcore run` process, with its endpoint on loopback."""

    def __init__(self, kubeconfig, words, log_path):
        (self._port,) = free_ports(1)
        self._log_path = log_path
        command = [*JOBCORE, "run", *words, f"--kubeconfig={kubeconfig}", f"--listen={self._port}"]
        with log_path.open("wb") as log:
            self.process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=log)

    @property
    def log(self):
        return self._log_path.read_text()

    async def fetch(self, path):
        """The body of a successful reply, or else ""."""
        assert self.process.poll() is None, self.log
        try:
            async with aiohttp.request("GET", f"http://127.0.0.1:{self._port}{path}") as reply:
                return await reply.text() if reply.ok else ""
        except aiohttp.ClientError:
            return ""

    async def logged(self, text):
        async def has_text():
            assert self.process.poll() is None, self.log
            return text in self.log

        await eventually(has_text)

    async def exit_status(self):
        return await asyncio.to_thread(self.process.wait, 90)


async def eventually(check, seconds=90):
    """The first true result of an async check. The limit is only there to end a failing test."""
    async with asyncio.timeout(seconds):
        while True:
            try:
                if result := await check():
                    return result
            except BackendError as error:
                print(f"while waiting: {error}")
            await asyncio.sleep(0.1)


def job(name, resource=JOBS, *, annotations=None, labels=None, **spec):
    pod = {
        "nodeName": "fake-node",
        "restartPolicy": "Never",
        "containers": [{"name": "main", "image": "busybox"}],
    }
    manager = {"managedBy": DEFAULT_MANAGER} if resource == JOBS else {}
    return {
        "apiVersion": resource.api_version,
        "kind": resource.kind,
        "metadata": {"name": name, "annotations": annotations or {}, "labels": labels or {}},
        "spec": {"template": {"spec": pod}, **manager, **spec},
    }


async def status_when(backend, namespace, name, test, resource=JOBS):
    async def check():
        status = (await backend.get(resource, namespace, name)).get("status", {})
        return test(status) and status

    return await eventually(check)


def outcome(status):
    held = {each["type"] for each in status.get("conditions", ()) if each["status"] == "True"}
    return min(held & {"Complete", "Failed"}, default=None)


async def result(backend, namespace, name, resource=JOBS):
    """How a Job ends, with its counts of succeeded and failed pods."""
    status = await status_when(backend, namespace, name, outcome, resource)
    return outcome(status), status.get("succeeded", 0), status.get("failed", 0)


async def pods(backend, namespace, job_name=None):
    selector = f"batch.kubernetes.io/job-name={job_name}" if job_name else ""
    return (await backend.list(PODS, namespace, label_selector=selector))["items"]
