"""Run one Job under a slow store, with Kubernetes' own Job controller and then with jobcore.

    python -m tools.slow_store .tools/kubernetes-1.34.3/bin/kube-controller-manager

Each is an unmodified process on a fake cluster. The same seeded share of its writes to pods times
out and lands later, as when etcd is slow. Every pod succeeds, so the Job needs one pod for each
completion.
"""

import argparse
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from jobcore import PODS
from jobcore_fake import JobObject, Run, SyncFakeCluster
from jobcore_fake.faults import Faults
from jobcore_fake.server import serve

COMPLETIONS = 20
SLOW_STORE = Faults(late_write=0.25, longest=20)
JOBCORE = [sys.executable, "-m", "jobcore", "run", "--no-leader-elect"]
JOBCORE_JOBS = {"managedBy": "jobcore.dev/controller"}
TIMEOUT = 300


def go_controller(binary: Path) -> list[str]:
    return [str(binary), "--controllers=job", "--leader-elect=false", "--secure-port=0"]


@contextmanager
def running(controller: Sequence[str], kubeconfig: Path) -> Iterator[subprocess.Popen[bytes]]:
    """Its output is shown if the block fails."""
    command = [*controller, f"--kubeconfig={kubeconfig}"]
    with TemporaryFile() as log, subprocess.Popen(command, stdout=log, stderr=log) as process:
        try:
            yield process
        except Exception:
            log.seek(0)
            print(log.read().decode(errors="replace")[-5000:], file=sys.stderr)
            raise
        finally:
            process.kill()


def run_job(controller: Sequence[str], seed: int, **spec: Any) -> tuple[JobObject, int, int]:
    """The finished Job, how many pods were created for it, and how many writes were late."""
    pod = {"restartPolicy": "Never", "containers": [{"name": "main", "image": "importer"}]}
    spec |= {"completions": COMPLETIONS, "parallelism": 10, "template": {"spec": pod}}
    job = {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "import"}, "spec": spec}
    with SyncFakeCluster(controller=False) as cluster, serve(cluster, real_time=True) as server:
        cluster.script(Run(duration=3))
        server.chaos.seed, server.chaos.resources, server.chaos.faults = seed, [PODS], SLOW_STORE
        cluster.submit(job)
        with running(controller, server.kubeconfig) as process:
            deadline = time.monotonic() + TIMEOUT
            while not cluster.job("import").outcome:
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"{controller[0]} did not finish the Job")
                time.sleep(0.1)
        cluster.advance(SLOW_STORE.longest)  # The last late writes land.
        created = sum(entry.kind == "pod-created" for entry in cluster.timeline)
        return cluster.job("import"), created, len(server.chaos.injected)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("binary", type=Path, help="kube-controller-manager")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    if not arguments.binary.is_file():
        parser.error(f"{arguments.binary} is not a file")
    print(
        f"A Job of {COMPLETIONS} completions; {SLOW_STORE.late_write:.0%} of pod writes are late."
    )
    for name, controller, spec in (
        ("kube-controller-manager", go_controller(arguments.binary), {}),
        ("jobcore", JOBCORE, JOBCORE_JOBS),
    ):
        job, created, late = run_job(controller, arguments.seed, **spec)
        pods = f"{created} pods, {created - COMPLETIONS} extra"
        print(f"{name:<24} {late:>2} late writes, {pods}; {job.outcome}", flush=True)


if __name__ == "__main__":
    main()
