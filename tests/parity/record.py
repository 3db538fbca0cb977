"""Plays the scenarios under Kubernetes' own Job controller, and writes recorded.yaml anew.

    make record-parity                            all of them
    python -m tests.parity.record NAME...         some of them

It runs in real time, so use a quiet machine, and read the diff: a few scenarios are races there.
"""

import asyncio
import ssl
import sys
from pathlib import Path

import httpx
import yaml

from jobcore import NAMESPACES, ApiError, SystemClock
from jobcore_k8s import KubernetesBackend
from tests.parity.player import Player
from tests.support.control_plane import LATEST, InstalledControlPlane
from tests.support.kubelet import running_kubelet

HERE = Path(__file__).parent
HEADING = f"# What the Job controller of Kubernetes {LATEST} did in each scenario. See record.py.\n"
AT_ONCE = 32


class RealTime(SystemClock):
    """Counts from the start of one scenario."""

    def __init__(self):
        self._began = super().monotonic()

    def monotonic(self):
        return super().monotonic() - self._began

    async def advance(self, seconds):
        await asyncio.sleep(seconds)


class RealApi:
    """The few calls that a Player makes of the fake's API server, in one real namespace."""

    def __init__(self, http, namespace, subscribe):
        self.clock, self._http, self._namespace = RealTime(), http, namespace
        self.subscribe = subscribe

    def create(self, resource, _, body):
        return self._send("POST", resource, json=body)

    def patch(self, resource, _, name, body):
        headers = {"Content-Type": "application/merge-patch+json"}
        return self._send("PATCH", resource, name, json=body, headers=headers)

    def delete(self, resource, _, name, options=None):
        return self._send("DELETE", resource, name, json=options)

    def objects(self, resource):
        return self._send("GET", resource)["items"]

    def peek(self, resource, _, name):
        return next((o for o in self.objects(resource) if o["metadata"]["name"] == name), None)

    def _send(self, method, resource, name="", **options):
        root = f"/{'apis' if resource.group else 'api'}/{resource.api_version}"
        path = f"{root}/namespaces/{self._namespace}/{resource.plural}/{name}".rstrip("/")
        reply = self._http.request(method, path, **options)
        if reply.is_error:
            raise ApiError.from_status(reply.json())
        return reply.json()


async def play(backend, http, turns, scenario):
    async with turns:
        name = scenario["name"]
        await backend.create(NAMESPACES, None, {"metadata": {"name": name}})
        async with running_kubelet(backend, name) as kubelet:
            player = Player(RealApi(http, name, kubelet.api.subscribe), kubelet.script, scenario)
            del player.manifest["spec"]["managedBy"]
            seen = await player.play()
    if "delays" in seen:  # The controller pauses for a second, and rounds its times down.
        seen["delays"] = [10 * round(delay / 10) for delay in seen["delays"]]
    return name, seen


async def record(plane, scenarios):
    tls = ssl.create_default_context(cafile=plane.authority)
    headers, turns = {"Authorization": f"Bearer {plane.token}"}, asyncio.Semaphore(AT_ONCE)
    with httpx.Client(base_url=plane.url, verify=tls, headers=headers, timeout=30) as http:
        async with KubernetesBackend.connect(plane.kubeconfig) as backend:
            await play(backend, http, turns, {"name": "until-the-controller-is-up"})
            plays = (play(backend, http, turns, scenario) for scenario in scenarios)
            return dict(await asyncio.gather(*plays))


def main(names):
    scenarios = yaml.safe_load((HERE / "scenarios.yaml").read_text())
    if unknown := set(names) - {scenario["name"] for scenario in scenarios}:
        sys.exit(f"scenarios.yaml has no {', '.join(sorted(unknown))}")
    with InstalledControlPlane() as plane:
        controllers = "job", "garbagecollector", "resourcequota", "ttl-after-finished"
        limits = "--kube-api-qps=1000", "--kube-api-burst=1000"
        plane.start_controller_manager(*controllers, flags=limits)
        seen = asyncio.run(record(plane, [s for s in scenarios if s["name"] in names or not names]))
    file = HERE / "recorded.yaml"
    before = yaml.safe_load(file.read_text())
    text = yaml.safe_dump(before | seen, sort_keys=False, default_flow_style=None, width=96)
    file.write_text(HEADING + text)
    changed = [name for name in seen if seen[name] != before.get(name)]
    print(f"Recorded {len(seen)} scenarios, of which {len(changed)} changed", *changed, sep="\n  ")


if __name__ == "__main__":
    main(sys.argv[1:])
