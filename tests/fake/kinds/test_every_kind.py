"""An object of each built-in kind, through the clients that people use."""

import json
import re

import pytest
from kubernetes import client

from jobcore import NAMESPACES, PODS
from jobcore_fake import SyncFakeCluster
from jobcore_fake.api import CRDS
from jobcore_fake.api.schema_table import RESOURCES
from jobcore_fake.api.served import BUILT_IN
from jobcore_fake.server import protobuf, serve
from tests.fake.api.custom_objects import FREE, definition, things, version
from tests.fake.kinds.samples import NAMESPACE, SAMPLES, path_of
from tests.fake.server.harness import TABLE, connect, pod_spec
from tests.fake.server.test_protobuf import PROTOBUF, without_nulls
from tests.fake.server.transcript import differences

ONE_OF_EACH = dict(reversed(SAMPLES))
# Others test what these have beyond the schema.
NOT_COMPARED = (
    *("CronJob", "CustomResourceDefinition", "DaemonSet", "Deployment", "Job", "Pod"),
    *("ReplicaSet", "StatefulSet"),
)
# What a real server adds by admission or by a controller of its own, and the fake does not.
KNOWN_DIFFERENCES = {
    "APIService": ".status",
    "CertificateSigningRequest": (".spec.groups", ".spec.uid", ".spec.username"),
    "Node": ".spec.taints",
    "VolumeAttributesClass": ".metadata.finalizers",
}
CHOSEN = re.compile(
    r'("(?:uid|resourceVersion|creationTimestamp|lastPhaseTransitionTime|nodePort)": ?)"?[\w:-]+"?'
    r'|()"10\.[0-9.]+"'
)


@pytest.fixture
def server():
    with SyncFakeCluster(controller=False, kubelet=False) as cluster, serve(cluster) as server:
        cluster.submit({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": NAMESPACE}})
        yield server


def test_every_kind_that_can_be_stored_has_a_sample():
    storable = {
        BUILT_IN[key].resource for key, each in RESOURCES.items() if "update" in each["verbs"]
    }
    assert ONE_OF_EACH.keys() == storable


def model_of(resource):
    """The name of the Python client's class."""
    name = f"{resource.version.title()}{resource.kind}"
    prefix = resource.group.partition(".")[0].title() or "Core"
    return name if hasattr(client, name) else prefix + name


def test_the_python_client_reads_back_every_kind_and_each_has_a_table(server):
    reader = client.ApiClient()
    with connect(server.kubeconfig) as http:
        for resource, body in SAMPLES:
            assert (reply := http.post(path_of(resource), json=body)).is_success, reply.text
        for resource, body in ONE_OF_EACH.items():
            name = body["metadata"]["name"]
            text = http.get(path := f"{path_of(resource)}/{name}").text
            assert (
                reader.deserialize(text, model_of(resource), "application/json").metadata.name
                == name
            )
            assert len(http.get(path, headers=TABLE).json()["rows"]) == 1


def write_pod_status(server, status):
    with connect(server.kubeconfig) as http:
        http.post(path_of(PODS), json={"metadata": {"name": "a"}, "spec": pod_spec()})
        body = {"metadata": {"name": "a"}, "status": status}
        return http.put(f"{path_of(PODS)}/a/status", json=body)


@pytest.mark.parametrize("address", [{"podIP": "10.0.0.1"}, {"podIPs": [{"ip": "10.0.0.1"}]}])
def test_the_python_client_reads_back_a_pods_partial_status(server, address):
    containers = [{"name": "main", "state": {"terminated": {}}}]
    text = write_pod_status(server, address | {"containerStatuses": containers}).text
    status = client.ApiClient().deserialize(text, "V1Pod", "application/json").status
    [main] = status.container_statuses
    assert (main.ready, main.restart_count, main.state.terminated.exit_code) == (False, 0, 0)
    assert status.pod_ip == "10.0.0.1"
    assert json.loads(text)["status"]["podIPs"] == [{"ip": "10.0.0.1"}]


def test_a_pods_address_must_be_an_ip_address(server):
    refusal = write_pod_status(server, {"podIP": "x"}).json()
    assert 'status.podIPs[0]: Invalid value: "x": must be a valid IP address' in refusal["message"]


def test_a_list_has_the_list_kind_of_its_crd(server):
    resource = things("listed")
    crd = definition(resource, version(FREE), names={"listKind": "Stuff"})
    with connect(server.kubeconfig) as http:
        http.post(path_of(CRDS), json=crd).raise_for_status()
        for method in ("GET", "DELETE"):
            assert http.request(method, path_of(resource)).json()["kind"] == "Stuff"


@pytest.mark.cluster
def test_each_sample_is_stored_as_a_real_server_stores_it(server, control_plane):
    def stored(http, resource, body):
        reply = http.post(path_of(resource), json=body, params={"dryRun": "All"})
        assert reply.is_success, reply.text
        obj = json.loads(CHOSEN.sub(lambda found: f"{found[1] or ''}0", reply.text))
        obj["metadata"].pop("managedFields", None)
        obj.get("spec", {}).pop("storageClassName", None)
        return obj

    report = []
    with connect(control_plane.kubeconfig) as real, connect(server.kubeconfig) as fake:
        real.post(path_of(NAMESPACES), json={"metadata": {"name": NAMESPACE}})
        for resource, body in SAMPLES:
            if resource.kind not in NOT_COMPARED:
                lines = differences(stored(real, resource, body), stored(fake, resource, body))
                known = KNOWN_DIFFERENCES.get(resource.kind, ())
                report += [f"{resource}{line}" for line in lines if not line.startswith(known)]
    assert report == []


@pytest.mark.cluster
def test_the_protobuf_of_every_kind_reads_as_its_json(control_plane):
    def as_read(obj):
        for varying in ("uid", "creationTimestamp", "managedFields"):
            obj["metadata"].pop(varying, None)
        obj.pop("status", None)
        return without_nulls(obj)

    with connect(control_plane.kubeconfig) as real:
        real.post(path_of(NAMESPACES), json={"metadata": {"name": NAMESPACE}})
        for resource, body in ONE_OF_EACH.items():
            if resource.kind != "Job":  # Its labels hold its UID.
                asking = {"url": path_of(resource), "json": body, "params": {"dryRun": "All"}}
                encoded = real.post(**asking, headers={"Accept": PROTOBUF}).content
                decoded = protobuf.decode(encoded, resource.kind)
                assert as_read(decoded) == as_read(real.post(**asking).json())


@pytest.mark.cluster
def test_discovery_lists_what_a_real_server_lists(server, control_plane):
    def listed(http, path):
        entries = http.get(path).json()["resources"]
        return {each["name"]: each | {"storageVersionHash": ""} for each in entries}

    with connect(control_plane.kubeconfig) as real, connect(server.kubeconfig) as fake:
        for api_version in {key.split()[0] for key in RESOURCES}:
            path = f"/{'apis' if '/' in api_version else 'api'}/{api_version}"
            assert listed(fake, path) == listed(real, path)


@pytest.mark.parametrize(
    ("path", "body", "code", "words"),
    [
        ("authorization.k8s.io/v1/selfsubjectaccessreviews", {}, 201, '"allowed":true'),
        ("authorization.k8s.io/v1/selfsubjectaccessreviews", {"spec": 1}, 400, "spec"),
        ("authorization.k8s.io/v1/subjectaccessreviews", {"spec": {"user": "a"}}, 400, "no RBAC"),
        (
            "authorization.k8s.io/v1/namespaces/a/localsubjectaccessreviews",
            {"spec": {"groups": ["system:masters"]}},
            201,
            '"allowed":true',
        ),
        ("authorization.k8s.io/v1/localsubjectaccessreviews", {}, 404, "could not find"),
        ("authentication.k8s.io/v1/tokenreviews", {}, 400, "issues no tokens"),
        ("certificates.k8s.io/v1/certificatesigningrequests/a/approval", {}, 400, "not support"),
    ],
)
def test_a_review_is_answered_or_refused_in_words(server, path, body, code, words):
    with connect(server.kubeconfig) as http:
        reply = http.post(f"/apis/{path}", json=body)
    assert reply.status_code == code
    assert words in reply.text


@pytest.mark.parametrize(
    ("image", "policy"),
    [
        ("app", "Always"),
        ("host:80/app", "Always"),
        ("app:1", "IfNotPresent"),
        ("$IMAGE", "IfNotPresent"),
    ],
)
def test_only_an_image_that_parses_can_imply_latest(jobcore_sync_cluster, image, policy):
    spec = {"containers": [{"name": "main", "image": image}]}
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "p"}, "spec": spec}
    assert jobcore_sync_cluster.submit(pod)["spec"]["containers"][0]["imagePullPolicy"] == policy
