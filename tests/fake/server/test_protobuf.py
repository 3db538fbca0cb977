"""Protobuf bodies: they mean what the same object means in JSON, and bad ones get a 400."""

import json
from importlib.resources import files
from random import Random

import pytest

from jobcore import ApiError
from jobcore_fake.api.schema_table import KINDS
from jobcore_fake.server import protobuf
from tests.fake.server.harness import JOBS, connect, job, pod_spec

PROTOBUF = "application/vnd.kubernetes.protobuf"
BY_TYPE = {"Content-Type": PROTOBUF}


def varint(number):
    number %= 2**64
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, *values):
    """An integer, or else the bytes of its parts."""
    if values and isinstance(values[0], int):
        return varint(number << 3) + varint(values[0])
    data = b"".join(each.encode() if isinstance(each, str) else each for each in values)
    return varint(number << 3 | 2) + varint(len(data)) + data


def body(kind, *fields, version="batch/v1"):
    return b"k8s\0" + field(1, field(1, version), field(2, kind)) + field(2, *fields)


LIMITS = field(8, field(1, field(1, "cpu"), field(2, field(1, "500m"))))
PROBE = field(10, field(1, field(3, field(1, field(1, 1), field(3, "http")))))
CONTAINER = field(2, field(1, "main"), field(2, "busybox"), field(5, ""), LIMITS, PROBE)
TEMPLATE = field(6, field(2, CONTAINER, field(3, "Never")))
METADATA = field(1, field(1, "work"), field(8), field(11, field(1, "empty")))
JOB = body("Job", METADATA, field(2, TEMPLATE, field(7, 0)), field(3, field(4, 0)))


def test_zeros_inline_structs_quantities_and_ports_read_as_in_json():
    container = {
        "name": "main",
        "image": "busybox",
        "resources": {"limits": {"cpu": "500m"}},
        "livenessProbe": {"tcpSocket": {"port": "http"}},
    }
    expected = job(backoffLimit=0, template={"spec": pod_spec(containers=[container])})
    expected["metadata"]["labels"] = {"empty": ""}
    assert protobuf.decode(JOB, "Job") == expected | {"status": {}}


def test_negative_numbers_times_and_fields_of_a_newer_client():
    times = field(2, field(1, 86_400), field(2, 5000))
    decoded = protobuf.decode(
        body("Job", field(2, field(1, -1)), field(3, times), field(99, 1)), "Job"
    )
    assert decoded["spec"] == {"parallelism": -1}
    assert decoded["status"] == {"startTime": "1970-01-02T00:00:00Z"}


def test_create_and_delete(cluster, http):
    assert http.post(JOBS, content=JOB, headers=BY_TYPE).status_code == 201
    assert len(cluster.pods()) == 1
    options = body("DeleteOptions", field(4, "Background"))
    assert http.request("DELETE", f"{JOBS}/work", content=options, headers=BY_TYPE).is_success
    cluster.run_until_idle()
    assert cluster.pods() == []


def test_custom_resources_and_patches_are_not_protobuf(http):
    custom = "/apis/jobcore.dev/v1/namespaces/default/batchjobs"
    assert http.post(custom, content=JOB, headers=BY_TYPE).status_code == 415
    assert http.patch(f"{JOBS}/work", content=JOB, headers=BY_TYPE).status_code == 415


def test_every_built_in_kind_has_its_field_numbers():
    table = json.loads(files("jobcore_fake.server").joinpath("protobuf_fields.json").read_text())
    assert set(KINDS.values()) <= table.keys(), "run tools/derive_schema.py"


def nested_schema(depth):
    schema = b""
    for _ in range(depth):
        schema = field(28, schema)
    return body("CustomResourceDefinition", field(2, field(7, field(4, field(1, schema)))))


@pytest.mark.parametrize(
    ("content", "kind", "words"),
    [
        (b"{}", "Job", "does not start with"),
        (JOB[:-1], "Job", "Error parsing"),
        (JOB, "Pod", "it holds a Job"),
        (body("Job", field(1, 7)), "Job", "metadata has the wrong wire type"),
        (body("Job", field(3, field(2, field(1, 2**62)))), "Job", "not a Job"),
        (body("Job", b"\x0a\xff\xff\xff\xff\x07"), "Job", "Error parsing"),
        (body("Job", b"\x0b" * 100_000), "Job", "Error parsing"),
        (body("Job", field(1, field(13) * 200_001)), "Job", "over 200,000 fields"),
        (nested_schema(2000), "CustomResourceDefinition", "100 levels"),
    ],
    ids=["json", "cut", "kind", "type", "time", "length", "groups", "wide", "deep"],
)
def test_a_bad_body_gets_a_400_that_says_why(content, kind, words):
    with pytest.raises(ApiError, match=words) as refusal:
        protobuf.decode(content, kind)
    assert refusal.value.code == 400


def test_no_damage_to_a_body_gets_past_a_4xx(cluster):
    random, codes = Random(0), set()

    def submit(content):
        try:
            obj = protobuf.decode(bytes(content), "Job")
            resource = cluster.api.find("batch", "v1", "jobs").resource
            cluster.api.create(resource, "default", obj, dry_run=True, field_validation="Warn")
        except ApiError as error:
            return error.code
        return 201

    for _ in range(5000):
        content = bytearray(JOB)
        for _ in range(random.randint(1, 3)):
            at, size = random.randrange(len(content)), random.choice((0, 1, 1, 1, 1, 5))
            content[at : at + size] = random.randbytes(random.choice((size, size, size, 2)))
        codes.add(submit(content))
    assert codes == {201, 400, 422}
    assert {submit(JOB[:end]) for end in range(len(JOB))} <= {400, 422}


RICH_POD = pod_spec(
    terminationGracePeriodSeconds=0,
    automountServiceAccountToken=False,
    securityContext={"runAsUser": 0, "supplementalGroups": [0, 7]},
    tolerations=[{"operator": "Exists", "effect": "NoExecute", "tolerationSeconds": -1}],
    volumes=[
        {"name": "a", "configMap": {"name": "a", "optional": False}},
        {"name": "b", "emptyDir": {"sizeLimit": "1Gi"}},
        {"name": "c", "projected": {"sources": [{"secret": {"name": "s"}}, {"downwardAPI": {}}]}},
    ],
    containers=[
        {
            "name": "main",
            "image": "busybox",
            "args": ["", "naïve ✓"],
            "env": [{"name": "A", "valueFrom": {"secretKeyRef": {"name": "s", "key": "k"}}}],
            "envFrom": [{"configMapRef": {"name": "a"}}],
            "resources": {"limits": {"cpu": "0.5", "memory": "1Gi"}},
            "livenessProbe": {"httpGet": {"port": 80}},
            "startupProbe": {"tcpSocket": {"port": "http"}},
        }
    ],
)
SCHEMA = {
    "type": "object",
    "properties": {
        "size": {"type": "number", "minimum": 0, "maximum": 1.5, "default": 1},
        "tags": {"type": "array", "items": {"type": "string", "enum": ["a"]}},
        "map": {"type": "object", "additionalProperties": {"x-kubernetes-int-or-string": True}},
    },
}
RULE = {"action": "FailJob", "onExitCodes": {"operator": "NotIn", "values": [0, 3]}}
JOB_SPEC = {
    "template": {"spec": RICH_POD},
    "backoffLimit": 0,
    "podFailurePolicy": {"rules": [RULE]},
}
NOW = "2026-01-02T03:04:05.678901Z"
SAMPLES = {
    "/apis/batch/v1/~/jobs": {"spec": JOB_SPEC},
    "/apis/batch/v1/~/cronjobs": {
        "spec": {"schedule": "@daily", "jobTemplate": {"spec": JOB_SPEC}}
    },
    "/api/v1/~/pods": {"spec": RICH_POD},
    "/api/v1/~/secrets": {"data": {"a": "AP8=", "b": ""}, "immutable": False},
    "/api/v1/~/services": {"spec": {"ports": [{"port": 80, "targetPort": "http"}]}},
    "/api/v1/~/events": {"involvedObject": {"namespace": "protobuf"}, "count": 2},
    "/api/v1/nodes": {"status": {"daemonEndpoints": {"kubeletEndpoint": {"Port": 10250}}}},
    "/apis/coordination.k8s.io/v1/~/leases": {"spec": {"renewTime": NOW, "leaseTransitions": 0}},
    "/apis/apiextensions.k8s.io/v1/customresourcedefinitions": {
        "spec": {
            "group": "protobuf.test",
            "scope": "Cluster",
            "names": {"plural": "samples", "kind": "Sample"},
            "versions": [
                {
                    "name": "v1",
                    "served": False,
                    "storage": True,
                    "schema": {"openAPIV3Schema": SCHEMA},
                }
            ],
        }
    },
}


def without_nulls(value):
    if isinstance(value, dict):
        return {key: without_nulls(each) for key, each in value.items() if each is not None}
    return list(map(without_nulls, value)) if isinstance(value, list) else value


@pytest.mark.cluster
def test_what_go_writes_both_ways_reads_the_same(control_plane):
    with connect(control_plane.kubeconfig) as real:
        real.post("/api/v1/namespaces", json={"metadata": {"name": "protobuf"}})
        paths = ["/api/v1/namespaces/protobuf"]
        paths.append("/apis/rbac.authorization.k8s.io/v1/clusterroles/cluster-admin")
        for collection, sample in SAMPLES.items():
            collection = collection.replace("~", "namespaces/protobuf")
            name = "samples.protobuf.test" if "definitions" in collection else "sample"
            reply = real.post(collection, json={"metadata": {"name": name}, **sample})
            assert reply.is_success, reply.text
            paths.append(f"{collection}/{name}")
        for path in paths:
            while True:  # The server writes a CRD's status by itself.
                as_json = real.get(path).json()
                as_protobuf = real.get(path, headers={"Accept": PROTOBUF}).content
                if real.get(path).json() == as_json:
                    break
            assert protobuf.decode(as_protobuf, as_json["kind"]) == without_nulls(as_json)
        real.delete("/api/v1/nodes/sample")
