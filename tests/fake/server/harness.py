"""Manifests, and an HTTP client that adds nothing to what a test sends."""

import base64
import json
import ssl
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import httpx
import yaml

from jobcore_fake import Run

JOBS = "/apis/batch/v1/namespaces/default/jobs"
PODS = "/api/v1/namespaces/default/pods"
TABLE = {"Accept": "application/json;as=Table;v=v1;g=meta.k8s.io"}
FAILS_TWICE = (Run(1, logs="first try"), Run(1, logs="second try"), Run(0, logs="third try"))
LOGS = ["first try", "second try", "third try"]
PIPELINE_CRD = """
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: pipelines.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Pipeline, plural: pipelines}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
"""


def pod_spec(**more):
    container = {"name": "main", "image": "busybox"}
    return {"restartPolicy": "Never", "containers": [container], **more}


def job(name="work", **spec):
    spec = {"template": {"spec": pod_spec()}} | spec
    return {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name}, "spec": spec}


def outcome(job):
    conditions = job.get("status", {}).get("conditions") or ()
    return next((c["type"] for c in conditions if c["type"] in ("Complete", "Failed")), None)


def connect(kubeconfig, client=httpx.Client):
    config = yaml.safe_load(Path(kubeconfig).read_text())
    cluster, user = config["clusters"][0]["cluster"], config["users"][0]["user"]
    authority = base64.b64decode(cluster.get("certificate-authority-data", "")).decode()
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if authority or "certificate-authority" in cluster:
        tls.load_verify_locations(cluster.get("certificate-authority"), cadata=authority or None)
    headers = {"Authorization": f"Bearer {user['token']}"}
    return client(
        base_url=cluster["server"], verify=tls, headers=headers, timeout=20, trust_env=False
    )


def watch(http, path, headers=None, **query):
    with http.stream("GET", path, params={"watch": "1", **query}, headers=headers) as reply:
        reply.raise_for_status()
        yield from map(json.loads, reply.iter_lines())


def eventually(check, pause=0.01):
    deadline = time.monotonic() + 30
    while not (result := check()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(pause)
    return result


@contextmanager
def serving(kubeconfig, *flags):
    command = [sys.executable, "-m", "jobcore", "serve", "--kubeconfig-out", kubeconfig, *flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            eventually(lambda: kubeconfig.exists() or process.poll() is not None)
            with connect(kubeconfig) as http:
                yield process, http
        finally:
            process.kill()
