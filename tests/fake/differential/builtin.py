"""The built-in kinds under test: a valid object of each, and the fields that requests may set.

In a tree of fields, a tuple is a choice of values, a list holds any few of its items, and a dict
has any few of its keys. A key that ends in "!" is always there. Few values make for many clashes,
and a `Rare` one is usually left alone, since it is invalid.
"""

from typing import NamedTuple


class Rare(NamedTuple):
    value: object


class Subject(NamedTuple):
    api_version: str
    plural: str
    kind: str
    valid: dict
    fields: dict
    status: dict | None = None
    scales: bool = False
    definition: dict | None = None


def draw(tree, random):
    if isinstance(tree, Rare):
        return tree.value
    if isinstance(tree, tuple):
        usual = [each for each in tree if not isinstance(each, Rare)]
        return draw(random.choice(tree if random.random() < 0.15 else usual), random)
    if isinstance(tree, list):
        count = min(len(tree), random.choice([0, 1, 1, 2, 2, 3]))
        return [draw(item, random) for item in random.sample(tree, count)]
    if isinstance(tree, dict):
        chance = min(0.6, 2 / (len(tree) or 1))
        keys = [key for key in tree if key.endswith("!") or random.random() < chance]
        return {
            key.rstrip("!"): None if random.random() < 0.02 else draw(tree[key], random)
            for key in keys
        }
    return tree


TEXT = "x", "y", "", Rare(7)
TEXTS = {"a": TEXT, "b": TEXT, "c": ("x", Rare("no spaces"))}
COUNT = 0, 1, 2, Rare(-1), Rare("1")
FLAG = True, False
BYTES = "eA==", "eQ==", ""
OWNERS = [
    {
        "uid!": uid,
        "apiVersion!": "v1",
        "kind!": "ConfigMap",
        "name!": ("o", "p"),
        "controller": FLAG,
    }
    for uid in ("one", "two")
]
METADATA = {
    "labels": TEXTS,
    "annotations": TEXTS,
    "finalizers": ["example.com/a", "example.com/b", "example.com/c"],
    "ownerReferences": OWNERS,
}
TIME = "2020-01-01T00:00:00Z", "2021-01-01T00:00:00Z"
CONDITIONS = [
    {"type!": kind, "status!": ("True", "False"), "reason": ("A", "B"), "lastTransitionTime": TIME}
    for kind in ("Ready", "Other")
]
PORTS = [
    {"containerPort!": port, "protocol": ("TCP", "UDP", Rare("tcp")), "hostIP": ("", "10.0.0.1")}
    for port in (53, 53, 80)
]
CONTAINERS = [
    {
        "name!": name,
        "image!": ("app", "app:1", "host:80/a_b/c", "$IMAGE", "App"),
        "args": ["a", "b"],
        "env": [{"name!": each, "value": TEXT} for each in "ABC"],
        "ports": PORTS,
        "imagePullPolicy": ("Always", "Never", "", Rare("Often")),
        "resources": {"limits": {"cpu": ("1", "1000m", "0.5", 2), "memory": ("1Gi", Rare("-1"))}},
    }
    for name in ("main", "side")
]
POD_SPEC = {
    "containers": CONTAINERS,
    "nodeSelector": TEXTS,
    "tolerations": [{"key!": key, "operator!": "Exists"} for key in "ab"],
    "volumes": [{"name!": name, "emptyDir": {"medium": ("", "Memory")}} for name in "vw"],
    "hostNetwork": (False,),
    "terminationGracePeriodSeconds": (0, 5),
}
TEMPLATE = {"metadata": {"labels": TEXTS, "annotations": TEXTS}, "spec": POD_SPEC}
LABELS = {"app": "a"}
SELECTOR = {"matchLabels": {"app!": ("a", Rare("b"))}}


def _pods(**more):
    spec = {"containers": [{"name": "main", "image": "app"}], **more}
    return {"metadata": {"labels": LABELS}, "spec": spec}


def _workload(plural, kind, status, *, scales=True, **fields):
    valid = {"spec": {"selector": {"matchLabels": LABELS}, "template": _pods()}}
    spec = {"selector": SELECTOR, "template": TEMPLATE, "minReadySeconds": COUNT, **fields}
    spec |= {"replicas": COUNT} if scales else {}
    status |= {"conditions": CONDITIONS, "observedGeneration": COUNT}
    return Subject("apps/v1", plural, kind, valid, {"spec": spec}, status, scales)


SHARE = 0, 1, "25%", Rare("x"), Rare("101%")
JOB = {
    "parallelism": COUNT,
    "completions": COUNT,
    "backoffLimit": COUNT,
    "suspend": FLAG,
    "completionMode": ("Indexed", "NonIndexed", Rare("x")),
    "template": TEMPLATE,
}
SERVICE_PORTS = [
    {
        "name!": name,
        "port!": port,
        "protocol": ("TCP", "UDP", Rare("x")),
        "targetPort": (0, 8080, "web", Rare(70000)),
    }
    for name, port in (("dns", 53), ("dns-udp", 53), ("web", 80))
]
SUBJECTS = [
    Subject(
        "v1",
        "configmaps",
        "ConfigMap",
        {},
        {"data": TEXTS, "binaryData": {"c": BYTES, "d": BYTES}, "immutable": (False, Rare(True))},
    ),
    Subject(
        "v1",
        "secrets",
        "Secret",
        {},
        {
            "data": {"a": BYTES, "username": BYTES},
            "stringData": TEXTS,
            "type": ("Opaque", "", Rare("kubernetes.io/basic-auth"), Rare("kubernetes.io/tls")),
            "immutable": (False, Rare(True)),
        },
    ),
    Subject(
        "v1",
        "services",
        "Service",
        {"spec": {"ports": [{"name": "web", "port": 80}]}},
        {
            "spec": {
                "ports": SERVICE_PORTS,
                "selector": TEXTS,
                "type": ("ClusterIP", "ClusterIP", "NodePort", Rare("ExternalName")),
                "sessionAffinity": ("None", "ClientIP", ""),
                "publishNotReadyAddresses": FLAG,
            }
        },
        {"conditions": [each | {"reason!": "A", "message!": "m"} for each in CONDITIONS]},
    ),
    Subject(
        "v1",
        "persistentvolumeclaims",
        "PersistentVolumeClaim",
        {"spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}},
        {
            "spec": {
                "accessModes": ["ReadWriteOnce", "ReadOnlyMany", "ReadWriteOncePod"],
                "resources": {"requests": {"storage": ("1Gi", "1024Mi", "2Gi", Rare("0"))}},
                "storageClassName": ("", "fast"),
                "volumeMode": ("Filesystem", "Block", Rare("x")),
            }
        },
        {"phase": ("Pending", "Bound"), "conditions": CONDITIONS},
    ),
    Subject(
        "v1",
        "resourcequotas",
        "ResourceQuota",
        {},
        {"spec": {"hard": {"count/things.example.com": (1, "2", Rare("-1"), Rare("1.5"))}}},
        {"used": {"count/things.example.com": ("0", "1")}},
    ),
    Subject(
        "v1",
        "serviceaccounts",
        "ServiceAccount",
        {},
        {
            "secrets": [{"name!": name} for name in "ab"],
            "imagePullSecrets": [{"name!": name} for name in "ab"],
            "automountServiceAccountToken": FLAG,
        },
    ),
    Subject(
        "coordination.k8s.io/v1",
        "leases",
        "Lease",
        {},
        {
            "spec": {
                "holderIdentity": TEXT,
                "leaseDurationSeconds": COUNT,
                "leaseTransitions": COUNT,
            }
        },
    ),
    Subject(
        "batch/v1",
        "jobs",
        "Job",
        {"spec": {"template": _pods(restartPolicy="Never")}},
        {"spec": JOB},
        {"active": COUNT, "ready": COUNT, "startTime": TIME, "conditions": CONDITIONS},
    ),
    Subject(
        "batch/v1",
        "cronjobs",
        "CronJob",
        {
            "spec": {
                "schedule": "@daily",
                "jobTemplate": {"spec": {"template": _pods(restartPolicy="Never")}},
            }
        },
        {
            "spec": {
                "schedule": ("@daily", "0 * * * *", Rare("61 * * * *")),
                "timeZone": ("Etc/UTC", Rare("Mars/Olympus")),
                "concurrencyPolicy": ("Forbid", "", Rare("x")),
                "suspend": FLAG,
                "failedJobsHistoryLimit": COUNT,
                "jobTemplate": {"metadata": {"labels": TEXTS}, "spec": JOB},
            }
        },
        {"lastScheduleTime": TIME},
    ),
    _workload(
        "deployments",
        "Deployment",
        {"replicas": COUNT, "readyReplicas": COUNT},
        paused=FLAG,
        strategy={
            "type": ("RollingUpdate", "Recreate", Rare("x")),
            "rollingUpdate": {"maxSurge": SHARE, "maxUnavailable": SHARE},
        },
    ),
    _workload("replicasets", "ReplicaSet", {"replicas": COUNT, "readyReplicas": COUNT}),
    _workload(
        "statefulsets",
        "StatefulSet",
        {"replicas": COUNT, "currentRevision": TEXT},
        serviceName=("", "web"),
        podManagementPolicy=("Parallel", "OrderedReady", Rare("x")),
        updateStrategy={
            "type": ("RollingUpdate", "OnDelete"),
            "rollingUpdate": {"partition": COUNT},
        },
    ),
    _workload(
        "daemonsets",
        "DaemonSet",
        {"numberReady": COUNT},
        scales=False,
        updateStrategy={
            "type": ("RollingUpdate", "OnDelete"),
            "rollingUpdate": {"maxSurge": SHARE},
        },
    ),
]
