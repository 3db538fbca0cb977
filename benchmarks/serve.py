"""`jobcore serve` against kube-apiserver, one request at a time.

Each server has a process of its own and one TLS connection from http.client. They take turns, a
batch of requests each. The Jobs belong to no controller, so neither side runs them.
"""

import base64
import json
import ssl
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from http.client import HTTPSConnection
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

import yaml

from jobcore_fake.real import ControlPlane

MAPS, JOBS = "/api/v1/namespaces/default/configmaps", "/apis/batch/v1/namespaces/default/jobs"
POD = {"restartPolicy": "Never", "containers": [{"name": "main", "image": "busybox"}]}
JOB = {"managedBy": "example.com/nobody", "template": {"spec": POD}}
REQUESTS = {
    "Create a ConfigMap": lambda n: ("POST", MAPS, {"metadata": {"name": n}, "data": {"a": "b"}}),
    "Create a Job": lambda n: ("POST", JOBS, {"metadata": {"name": n}, "spec": JOB}),
    "Get a Job": lambda n: ("GET", f"{JOBS}/{n}", None),
    "Patch a Job": lambda n: ("PATCH", f"{JOBS}/{n}", {"metadata": {"labels": {"a": "b"}}}),
}


class PlainClient:
    def __init__(self, url: str, token: str, authority: str) -> None:
        tls = ssl.create_default_context(cadata=authority)
        self._connection = HTTPSConnection(urlsplit(url).netloc, context=tls)
        self._headers = {"Authorization": f"Bearer {token}", "User-Agent": "benchmark"}

    def seconds_for(self, method: str, path: str, body: dict | None) -> float:
        content_type = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = self._headers | {"Content-Type": content_type}
        content = body and json.dumps(body).encode()
        start = time.perf_counter()
        self._connection.request(method, path, content, headers)
        reply = self._connection.getresponse()
        text, seconds = reply.read(), time.perf_counter() - start
        assert reply.status < 300, text
        return seconds

    def close(self) -> None:
        self._connection.close()


@contextmanager
def client_of_fake():
    with TemporaryDirectory() as folder:
        path = Path(folder, "kubeconfig")
        command = [sys.executable, "-m", "jobcore", "serve", f"--kubeconfig-out={path}"]
        with subprocess.Popen(command, stderr=subprocess.PIPE) as server:
            try:
                assert (line := server.stderr.readline()).startswith(b"Serving"), line
                config = yaml.safe_load(path.read_text())
                cluster, user = config["clusters"][0]["cluster"], config["users"][0]["user"]
                authority = base64.b64decode(cluster["certificate-authority-data"]).decode()
                with closing(PlainClient(cluster["server"], user["token"], authority)) as client:
                    yield client
            finally:
                server.terminate()


def median_ms(clients: list[PlainClient], batches: int, size: int) -> dict[str, list[float]]:
    """By request, the median for each client."""
    seconds = {title: [[] for _ in clients] for title in REQUESTS}
    for batch in range(batches):
        for title, request in REQUESTS.items():
            for client, times in zip(clients, seconds[title], strict=True):
                times += [client.seconds_for(*request(f"n{batch}-{n}")) for n in range(size)]
    return {title: [1000 * median(times) for times in each] for title, each in seconds.items()}


def main() -> None:
    with (
        ControlPlane() as plane,
        closing(PlainClient(plane.url, plane.token, plane.authority.read_text())) as real,
        client_of_fake() as fake,
    ):
        rows = median_ms([fake, real], batches=8, size=50)
    print("| Request | `jobcore serve` | kube-apiserver | Ratio |\n|---|---|---|---|")
    for title, (ours, theirs) in rows.items():
        print(f"| {title} | {ours:.2f} ms | {theirs:.2f} ms | {theirs / ours:.1f} |")


if __name__ == "__main__":
    main()
