"""Requests about pods, whose answers test_answers.py compares with a real server's."""

from jobcore import PODS
from tests.fake.api.objects import container, pod

META = ("metadata",)
BOUND = {"nodeName": "n"}


def with_container(**fields):
    return {"containers": [container(**fields)]}


def from_field(path):
    return {"name": "A", "valueFrom": {"fieldRef": {"fieldPath": path}}}


async def pod_defaults(ask):
    full = with_container(
        image="registry:5000/busybox",
        args=[],
        tty=False,
        workingDir="",
        ports=[{"containerPort": 80}],
        env=[
            {"name": "B", "value": ""},
            from_field("metadata.name"),
            {"name": "C", "valueFrom": {"resourceFieldRef": {"resource": "limits.cpu"}}},
        ],
        resources={"limits": {"cpu": 0.5, "memory": "1024Mi"}, "requests": {"cpu": "0.0001"}},
        readinessProbe={"httpGet": {"port": 80}},
        volumeMounts=[{"name": "a", "mountPath": "/a", "readOnly": False}],
    )
    full["initContainers"] = [
        container(name="always", restartPolicy="Always"),
        container(name="never"),
    ]
    full["volumes"] = [
        {"name": "a"},
        {"name": "b", "configMap": {"name": "b"}},
        {"name": "c", "hostPath": {"path": "/c"}},
    ]
    full |= {"serviceAccountName": "me", "tolerations": [{"operator": "Exists"}], "hostname": "h"}
    await ask.create("plain", PODS, pod("a", {"restartPolicy": None}, labels={}, finalizers=[]))
    await ask.create("full", PODS, pod("b", full))
    await ask.create(
        "gated", PODS, pod("c", {"schedulingGates": [{"name": "x"}]}), show=("status",)
    )
    exact = with_container(resources={"limits": {"cpu": 1, "memory": 1000}})
    await ask.create("guaranteed", PODS, pod("d", exact), show=("status",))
    amounts = (
        "1.5Gi",
        "1e3",
        "12e6",
        "1500m",
        "1000",
        "0.5Ki",
        "1.0001Ki",
        "2000Ki",
        "1.5",
        "+.1M",
    )
    for number, amount in enumerate(amounts):
        body = pod(f"q{number}", with_container(resources={"requests": {"memory": amount}}))
        await ask.create(amount, PODS, body, show=("spec", "containers", 0, "resources"))


async def invalid_pods(ask):
    specs = {
        "no containers": {"containers": []},
        "empty container": {"containers": [{}]},
        "container name": with_container(name="My_Main", image=" x"),
        "dotted name": with_container(name="a.b"),
        "duplicates": {"containers": [container()] * 2, "initContainers": [container()]},
        "choices": with_container(imagePullPolicy="always", terminationMessagePolicy="x")
        | {"restartPolicy": "No", "dnsPolicy": "x"},
        "ports": with_container(
            ports=[
                {"name": "Very-long--port-name-", "containerPort": 70000},
                {"name": "a", "protocol": "tcp"},
                {"name": "a", "containerPort": 1, "hostPort": -1},
            ]
        ),
        "env": with_container(
            env=[
                {"value": "x"},
                {"name": "A=B"},
                {"name": "A", "valueFrom": {}},
                from_field("metadata.name") | {"value": "x"},
                {"name": "A", "valueFrom": {"secretKeyRef": {"name": "a"}}},
                {"name": "A", "valueFrom": {"configMapKeyRef": {"key": "a b"}}},
                *map(from_field, ("", "metadata.nam", "status.phase", "metadata.labels['a b']")),
            ],
            envFrom=[{}, {"configMapRef": {}}, {"secretRef": {"name": "A"}}],
        ),
        "over limit": with_container(
            resources={
                "requests": {"cpu": 2, "memory": "1Gi"},
                "limits": {"cpu": 1, "memory": "1G"},
            }
        ),
        "resource names": with_container(
            resources={"requests": {"gpu": 1, "cpu": -1, "a.io/b": 1}}
        ),
        "extended": with_container(
            resources={"requests": {"a.io/b": 1}, "limits": {"a.io/b": 1.5}}
        ),
        "mounts": with_container(
            volumeMounts=[
                {"name": "x", "mountPath": "/a", "subPath": "../b"},
                {"name": "a", "mountPath": "/a", "subPath": "/b"},
                {"name": "a"},
            ]
        )
        | {"volumes": [{"name": "a"}]},
        "volumes": {
            "volumes": [
                {"name": "a"},
                {"name": "a"},
                {"name": "B", "configMap": {}},
                {"name": "c", "emptyDir": {}, "secret": {"secretName": "c"}},
                {"name": "d", "persistentVolumeClaim": {}},
            ]
        },
        "probe": with_container(livenessProbe={}),
        "init probe": {
            "initContainers": [container(name="i", readinessProbe={"exec": {"command": ["x"]}})]
        },
        "names": dict.fromkeys(("hostname", "subdomain", "nodeName", "serviceAccountName"), "A"),
        "deadline": {"activeDeadlineSeconds": 0, "nodeSelector": {"a": "b c"}},
        "tolerations": {
            "tolerations": [{"value": "x"}, {"key": "a", "operator": "Is", "effect": "No"}]
        },
    }
    for label, spec in specs.items():
        await ask.create(label, PODS, pod(spec=spec))
    owner = {"apiVersion": "v1", "kind": "Pod", "name": "x", "controller": True}
    for label, metadata in {
        "long label": {"labels": {"a": "x" * 64}},
        "large annotation": {"annotations": {"a": "x" * 262_144}},
        "finalizers": {"finalizers": ["mine", "a b/c", "orphan", "foregroundDeletion"]},
        "owner": {"ownerReferences": [{}]},
        "controllers": {"ownerReferences": [owner | {"uid": "1"}, owner | {"uid": "2"}]},
        "prefix": {"generateName": "Bad-"},
        "elsewhere": {"namespace": "default"},
        "versioned": {"resourceVersion": "1"},
    }.items():
        await ask.create(label, PODS, pod(**metadata))
    for label, body in {
        "number for string": pod(labels={"a": 1}),
        "bad quantity": pod(spec=with_container(resources={"limits": {"cpu": "1 core"}})),
        "other kind": pod() | {"kind": "Secret"},
    }.items():
        await ask.create(label, PODS, body, wording=False)


async def pod_updates(ask):
    await ask.given(PODS, pod())
    for label, spec in {
        "deadline set": {"activeDeadlineSeconds": 9},
        "deadline lowered": {"activeDeadlineSeconds": 5},
        "deadline raised": {"activeDeadlineSeconds": 6},
        "deadline zero": {"activeDeadlineSeconds": 0},
        "deadline removed": {"activeDeadlineSeconds": None},
        "image": with_container(image="other:1"),
        "command": with_container(command=["x"]),
        "another container": with_container(name="second"),
        "node": BOUND,
        "tolerations removed": {"tolerations": []},
    }.items():
        await ask.patch(label, PODS, "a", {"spec": spec}, "strategic", show=(*META, "generation"))
    for field, value in {
        "name": "b",
        "uid": "other",
        "resourceVersion": "1",
        "generation": 9,
        "deletionTimestamp": "2020-01-01T00:00:00Z",
    }.items():
        await ask.patch(field, PODS, "a", {"metadata": {field: value}}, show=META)
    await ask.patch("wrong type", PODS, "a", {"metadata": {"labels": 1}}, wording=False)
    await ask.update_status("status", PODS, "a", {"phase": "Running"}, show=())


async def patches(ask):
    owners = [{"apiVersion": "v1", "kind": "X", "name": uid, "uid": uid} for uid in "abc"]
    await ask.given(PODS, pod(finalizers=["x/a", "x/b"], ownerReferences=owners, labels={"a": "1"}))
    for label, metadata in {
        "add to set": {"finalizers": ["x/c"]},
        "empty list": {"finalizers": []},
        "order": {"$setElementOrder/finalizers": ["x/b", "x/d", "x/a"], "finalizers": ["x/d"]},
        "remove from set": {"$deleteFromPrimitiveList/finalizers": ["x/a", "x/z"]},
        "remove by key": {"ownerReferences": [{"$patch": "delete", "uid": "a"}]},
        "merge by key": {"ownerReferences": [{"uid": "c", "name": "new"}, owners[0]]},
        "replace list": {"ownerReferences": [{"$patch": "replace"}, owners[1]]},
        "replace map": {"labels": {"$patch": "replace", "b": "2"}},
        "delete map": {"labels": {"$patch": "delete"}},
    }.items():
        await ask.patch(label, PODS, "a", {"metadata": metadata}, "strategic", show=META)
    keyless = {"metadata": {"ownerReferences": [{"name": "x"}]}}
    await ask.patch("no key", PODS, "a", keyless, "strategic", wording=False)
    labels = "/metadata/labels"
    for label, operations in {
        "add": [{"op": "add", "path": labels, "value": {"x/a": "1"}}],
        "copy": [{"op": "copy", "from": f"{labels}/x~1a", "path": f"{labels}/b"}],
        "move": [{"op": "move", "from": f"{labels}/b", "path": f"{labels}/c"}],
        "insert": [{"op": "add", "path": "/metadata/finalizers/1", "value": "x/e"}],
        "replace missing": [{"op": "replace", "path": f"{labels}/d", "value": "4"}],
        "test absent": [{"op": "test", "path": f"{labels}/z", "value": None}],
        "test fails": [{"op": "test", "path": f"{labels}/c", "value": "2"}],
        "remove missing": [{"op": "remove", "path": f"{labels}/z"}],
        "no parent": [{"op": "add", "path": "/metadata/annotations/a", "value": "1"}],
        "past the end": [{"op": "add", "path": "/metadata/finalizers/9", "value": "x/f"}],
        "unknown": [{"op": "swap", "path": labels}],
    }.items():
        await ask.patch(label, PODS, "a", operations, "json", show=META)
    await ask.patch("not a list", PODS, "a", {}, "json", wording=False)
    await ask.patch("not an object", PODS, "a", [], wording=False)


async def pod_deletion(ask):
    held = {"finalizers": ["x/a"]}
    await ask.given(PODS, pod("free"), pod("held", **held), pod("bound", BOUND, **held))
    await ask.given(PODS, pod("ended", BOUND), pod("released", BOUND, **held))
    await ask.update_status("ends", PODS, "ended", {"phase": "Failed"})
    async with ask.watching(PODS):
        for label, name, options in (
            ("wrong uid", "free", {"preconditions": {"uid": "other"}}),
            ("dry run", "free", {"dryRun": ["All"]}),
            ("unscheduled", "free", None),
            ("ended", "ended", None),
            ("held", "held", None),
            ("held again", "held", None),
            ("bound", "bound", None),
            ("longer", "bound", {"gracePeriodSeconds": 60}),
            ("shorter", "bound", {"gracePeriodSeconds": 20}),
            ("at once", "bound", {"gracePeriodSeconds": 0}),
            ("released", "released", None),
        ):
            await ask.delete(label, PODS, name, options, show=META)
        await ask.create("name in use", PODS, pod("held"))
        await ask.patch("new finalizer", PODS, "held", {"metadata": {"finalizers": ["x/b"]}})
        for name in ("held", "bound", "released"):
            await ask.patch(
                f"free {name}", PODS, name, {"metadata": {"finalizers": None}}, show=META
            )
        await ask.delete("kubelet", PODS, "released", {"gracePeriodSeconds": 0}, show=META)


async def selectors(ask):
    await ask.given(PODS, pod("a", labels={"x": "1"}), pod("b", BOUND, labels={"x": ""}), pod("c"))
    for text in ("x", " x == 1 ", "x=", "x notin (1, 2)", "x in ()", "x>0", "x<1", "x,!y"):
        await ask.list(text, PODS, label_selector=text)
    for text in ("x,", "x y", "x=a b", "x in (1", "=1", "x>a", "x=-", "!x=1"):
        await ask.list(text, PODS, label_selector=text, wording=False)
    for text in ("spec.nodeName=", "spec.nodeName!=n,status.phase==Pending,", "a=b", "a"):
        await ask.list(text, PODS, field_selector=text)
    await ask.list("token", PODS, continue_token="x", wording=False)
