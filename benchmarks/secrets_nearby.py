"""The WebApp example's peak memory, without and beside 500 Secrets of 100 kB that it never uses."""

import asyncio
import json
import os
import re
import sys
from base64 import b64encode
from pathlib import Path

from examples.webapp_operator import Spec, WebApp
from jobcore import SECRETS
from jobcore.runtime import find_condition
from jobcore.typed import ObjectMeta
from jobcore_fake.real import ControlPlane, RealCluster

COUNT, SIZE = 500, 100_000


def unrelated(number):
    """Every other one is as `kubectl apply` leaves it, with a copy of its data in its metadata."""
    secret = {
        "metadata": {"name": f"other-{number}"},
        "data": {"key": b64encode(os.urandom(SIZE)).decode()},
    }
    if number % 2:
        annotations = {"kubectl.kubernetes.io/last-applied-configuration": json.dumps(secret)}
        secret["metadata"]["annotations"] = annotations
    return secret


async def peak_mib(plane, cluster, name):
    await cluster.submit(WebApp(ObjectMeta(name=name), Spec("app", secret="own")))
    command = [sys.executable, "examples/webapp_operator.py", "--no-leader-elect"]
    process = plane.spawn("operator", command, os.environ | {"KUBECONFIG": str(plane.kubeconfig)})
    while (find_condition(cluster.get(WebApp, name), "Ready") or {}).get("status") != "True":
        plane.check("operator")
        await asyncio.sleep(0.1)
    status = Path(f"/proc/{process.pid}/status").read_text()
    plane.stop("operator")
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1024


async def main(plane):
    async with RealCluster(plane) as cluster:
        await cluster.backend.create(SECRETS, "default", {"metadata": {"name": "own"}})
        print(f"Alone: {await peak_mib(plane, cluster, 'first'):.1f} MiB")
        for number in range(COUNT):
            await cluster.backend.create(SECRETS, "default", unrelated(number))
        print(f"Beside {COUNT} Secrets: {await peak_mib(plane, cluster, 'second'):.1f} MiB")


if __name__ == "__main__":
    with ControlPlane() as plane:
        asyncio.run(main(plane))
