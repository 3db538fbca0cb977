"""A pod does not run while something that it refers to is missing."""

import re

import pytest

from jobcore_fake import FakeCluster, ImageError, StuckError
from jobcore_fake.api import CLAIMS
from tests.fake.node.digests import digest
from tests.fake.node.specs import container, exits, job, pod, pod_spec, state, status

CLAIM = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
KEY = {"name": "x", "key": "k"}
ITEMS = [{"key": "k", "path": "k"}]


def named_x(kind, **fields):
    group = "scheduling.k8s.io/" if kind == "PriorityClass" else ""
    return {"apiVersion": f"{group}v1", "kind": kind, "metadata": {"name": "x"}, **fields}


def with_variable(**source):
    return pod_spec(container(env=[{"name": "A", "valueFrom": source}]))


def with_volume(**source):
    main = container(volumeMounts=[{"name": "v", "mountPath": "/v"}])
    return pod_spec(main, volumes=[{"name": "v", **source}])


SECRET, CONFIG_MAP = (named_x(kind, data={"k": "aGk="}) for kind in ("Secret", "ConfigMap"))
MOUNT = 'MountVolume.SetUp failed for volume "v" : '
LACKS = [
    (pod_spec(container(envFrom=[{"secretRef": {"name": "x"}}])), SECRET, 'secret "x" not found'),
    (with_variable(configMapKeyRef=KEY), CONFIG_MAP, 'configmap "x" not found'),
    (with_volume(secret={"secretName": "x"}), SECRET, f'{MOUNT}secret "x" not found'),
    (
        with_volume(projected={"sources": [{"configMap": {"name": "x"}}]}),
        CONFIG_MAP,
        f'{MOUNT}configmap "x" not found',
    ),
    (
        with_volume(persistentVolumeClaim={"claimName": "x"}),
        named_x("PersistentVolumeClaim", spec=CLAIM),
        'persistentvolumeclaim "x" not found',
    ),
    (
        with_volume(persistentVolumeClaim={"claimName": "x"}) | {"nodeName": "fake-node"},
        named_x("PersistentVolumeClaim", spec=CLAIM),
        "error processing PVC default/x",
    ),
    (pod_spec(serviceAccountName="x"), named_x("ServiceAccount"), 'serviceaccount "x" not found'),
    (pod_spec(priorityClassName="x"), named_x("PriorityClass", value=1), "no PriorityClass with"),
]


@pytest.mark.parametrize(("spec", "obj", "message"), LACKS)
async def test_a_job_waits_for_the_object_and_says_how_to_go_on(spec, obj, message):
    async with FakeCluster(patience=3) as cluster:
        cure = f"to fix it, create the {obj['kind']} (default/)?x"
        with pytest.raises(StuckError, match=f"{re.escape(message)}.*{cure}.*assume_exists"):
            await cluster.run(job(template=spec))
        assert any(message in event["message"] for event in cluster.events())
        assert message in str(cluster.timeline)
        assert exits(cluster) == []
        await cluster.submit(obj)
        assert (await cluster.run_until_finished("job")).outcome == "Complete"


@pytest.mark.jobcore(assume_exists=True)
@pytest.mark.parametrize(("spec", "obj"), [each[:2] for each in LACKS])
async def test_assume_exists_runs_the_job_and_names_the_assumption(jobcore_cluster, spec, obj):
    jobcore_cluster.script(lambda container: len(container.env))
    assert (await jobcore_cluster.run(job(template=spec, completions=2))).outcome == "Complete"
    assert str(jobcore_cluster.timeline).count(f"assuming that the {obj['kind']} ") == 1


async def test_a_pod_waits_for_its_claim_to_be_bound(node):
    await node.submit(named_x("PersistentVolumeClaim", spec=CLAIM))
    bound = node.api.get(CLAIMS, "default", "x")
    node.api.overwrite(CLAIMS, bound | {"status": {"phase": "Lost"}})
    await node.submit(pod(**with_volume(persistentVolumeClaim={"claimName": "x"})))
    with pytest.raises(StuckError, match=r"unbound immediate.*provide a volume for"):
        await node.run_until(lambda: False)
    node.api.overwrite(CLAIMS, bound)
    await node.run_until_idle()
    assert status(node)["phase"] == "Succeeded"


async def test_the_objects_beside_a_job_in_its_manifest_are_created(jobcore_cluster):
    spec, account = pod_spec(serviceAccountName="x"), named_x("ServiceAccount")
    assert (await jobcore_cluster.run(f"{job(template=spec)}\n---\n{account}\n")).outcome


@pytest.mark.parametrize(
    ("spec", "kind", "message"),
    [
        (
            with_variable(secretKeyRef=KEY),
            "Secret",
            "Error: couldn't find key k in Secret default/x",
        ),
        (
            with_volume(secret={"secretName": "x", "items": ITEMS}),
            "Secret",
            f"{MOUNT}references non-existent secret key: k",
        ),
        (
            with_volume(configMap={"name": "x", "items": ITEMS}),
            "ConfigMap",
            f"{MOUNT}configmap references non-existent config key: k",
        ),
    ],
)
async def test_a_pod_waits_for_a_key(node, spec, kind, message):
    obj = await node.submit(named_x(kind))
    created = await node.submit(pod(**spec))
    await node.patch(obj, {"data": {"other": "aGk="}})
    assert [event["message"] for event in node.events(created)] == [message]
    await node.patch(obj, {"data": {"k": "aGk="}})
    assert status(node)["phase"] == "Running"


@pytest.mark.parametrize(
    "spec",
    [
        with_variable(secretKeyRef=KEY | {"optional": True}),
        pod_spec(container(envFrom=[{"configMapRef": {"name": "x", "optional": True}}])),
        with_volume(secret={"secretName": "x", "items": ITEMS, "optional": True}),
        pod_spec(volumes=[{"name": "unused", "secret": {"secretName": "x"}}]),
        pod_spec(imagePullSecrets=[{"name": "x"}]),
    ],
)
async def test_what_a_pod_can_do_without(node, spec):
    await node.submit(pod(**spec))
    assert status(node)["phase"] == "Running"


async def test_a_pod_has_no_sandbox_until_its_volumes_are_mounted(node):
    created = await node.submit(pod(**with_volume(secret={"secretName": "x"})))
    assert digest(node.pods()[0]) == (
        "Pending +Initialized -Sandbox -Ready/ContainersNotReady [main#0 waiting ContainerCreating]"
    )
    assert status(node).keys() & {"podIP", "hostIP"} == {"hostIP"}
    await node.delete(created)
    await node.submit(SECRET)
    assert (node.pods(), [code for _, _, code in exits(node) if code != 137]) == ([], [])


async def test_the_image_is_pulled_first_and_a_waiting_container_takes_no_step(node):
    node.script(ImageError(lasts=10))
    await node.submit(pod(**with_variable(secretKeyRef=KEY)))
    assert state(node)["waiting"]["reason"] == "ImagePullBackOff"
    await node.run_until_idle()
    assert state(node)["waiting"]["reason"] == "CreateContainerConfigError"
    node.script(3)
    await node.submit(SECRET)
    await node.run_until_idle()
    assert exits(node) == [(11, "main", 3)]
