"""What the cluster does about the objects that it stores, or says that it does not do."""

import ssl

import pytest

from jobcore import CONFIG_MAPS, EVENTS, NAMESPACES, PODS, SERVICE_ACCOUNTS, SERVICES, ApiError
from jobcore_fake import SyncFakeCluster, VirtualClock
from jobcore_fake.api import (
    CLAIMS,
    LIMIT_RANGES,
    PRIORITY_CLASSES,
    QUOTAS,
    STORAGE_CLASSES,
    VOLUMES,
    ApiServer,
)
from jobcore_fake.api.served import BUILT_IN
from jobcore_fake.system import start_system
from tests.fake.kinds.samples import NAMESPACE, SAMPLES

NEW_EVENTS = BUILT_IN["events.k8s.io/v1 events"].resource
V1, V2 = (BUILT_IN[f"autoscaling/{v} horizontalpodautoscalers"].resource for v in ("v1", "v2"))
ONCE = {"accessModes": ["ReadWriteOnce"]}


@pytest.fixture
def caveats():
    return []


@pytest.fixture
def api(caveats):
    start_system(api := ApiServer(VirtualClock()), caveats.append)
    api.create(NAMESPACES, None, {"metadata": {"name": NAMESPACE}})
    return api


def create(api, resource, name="a", metadata=(), **fields):
    return api.create(resource, NAMESPACE, {"metadata": {"name": name, **dict(metadata)}, **fields})


def sample(api, kind, **changes):
    resource, body = next(each for each in SAMPLES if kind in (each[0].kind, each[0]))
    return api.create(resource, NAMESPACE, body | changes)


def names(api, resource, namespace=NAMESPACE):
    return [each["metadata"]["name"] for each in api.objects(resource, namespace)]


def claim(api, name="a", size="1Gi", **spec):
    create(api, CLAIMS, name, spec=ONCE | {"resources": {"requests": {"storage": size}}} | spec)


def phase(api, name="a", resource=CLAIMS):
    return api.get(resource, NAMESPACE, name)["status"]["phase"]


def pod(api, name="a", metadata=(), **spec):
    return create(
        api, PODS, name, metadata, spec={"containers": [{"name": "a", "image": "a"}]} | spec
    )


def test_a_new_cluster_has_its_standard_objects(api):
    assert api.get(SERVICES, "default", "kubernetes")["spec"]["clusterIP"] == "10.96.0.1"
    assert names(api, PRIORITY_CLASSES) == ["system-cluster-critical", "system-node-critical"]
    for namespace in ("default", "kube-system", NAMESPACE):
        assert names(api, SERVICE_ACCOUNTS, namespace) == ["default"]
        authority = api.get(CONFIG_MAPS, namespace, "kube-root-ca.crt")["data"]["ca.crt"]
    assert ssl.create_default_context(cadata=authority).get_ca_certs()


def test_the_standard_objects_do_not_draw_on_the_seed(api):
    bare = ApiServer(VirtualClock())
    bare.create(NAMESPACES, None, {"metadata": {"name": NAMESPACE}})
    assert pod(api)["metadata"]["uid"] == pod(bare)["metadata"]["uid"]


async def test_a_namespaces_own_objects_come_back_until_it_is_deleted(api):
    api.delete(SERVICE_ACCOUNTS, NAMESPACE, "default")
    api.patch(CONFIG_MAPS, NAMESPACE, "kube-root-ca.crt", {"data": {"ca.crt": None}})
    assert names(api, SERVICE_ACCOUNTS) == ["default"]
    assert "ca.crt" in api.get(CONFIG_MAPS, NAMESPACE, "kube-root-ca.crt")["data"]
    api.delete(NAMESPACES, None, NAMESPACE)
    await api.clock.advance(5)
    assert api.peek(NAMESPACES, None, NAMESPACE) is None


def test_both_apis_of_events_show_the_same_objects(api):
    name = sample(api, NEW_EVENTS)["metadata"]["name"]
    assert api.get(EVENTS, NAMESPACE, name)["message"] == "It was there"
    sample(api, EVENTS)
    found = api.list(NEW_EVENTS, NAMESPACE, field_selector="regarding.name=a")["items"]
    assert [each.get("deprecatedCount") for each in found] == [None, 2]
    api.patch(NEW_EVENTS, NAMESPACE, name, {"series": {"count": 3}})
    assert api.get(EVENTS, NAMESPACE, name)["series"]["count"] == 3
    api.delete(NEW_EVENTS, NAMESPACE, name)
    assert name not in names(api, EVENTS)


def test_a_write_through_autoscaling_v1_keeps_what_only_v2_can_say(api):
    before = sample(api, V2)
    name = before["metadata"]["name"]
    assert api.get(V1, NAMESPACE, name)["spec"]["targetCPUUtilizationPercentage"] == 50
    api.patch(V1, NAMESPACE, name, {"spec": {"targetCPUUtilizationPercentage": 60}})
    after = api.get(V2, NAMESPACE, name)
    assert "annotations" not in after["metadata"]
    assert after["spec"]["behavior"] == before["spec"]["behavior"]
    *others, cpu = after["spec"]["metrics"]
    assert others == before["spec"]["metrics"][1:]
    assert cpu["resource"]["target"]["averageUtilization"] == 60


def test_a_claim_gets_a_volume_of_the_default_class_which_grows_and_goes_with_it(api):
    claim(api)
    api.patch(CLAIMS, NAMESPACE, "a", {"spec": {"resources": {"requests": {"storage": "2Gi"}}}})
    bound = api.get(CLAIMS, NAMESPACE, "a")
    assert bound["spec"]["storageClassName"] == "standard"
    assert bound["status"] == ONCE | {"phase": "Bound", "capacity": {"storage": "2Gi"}}
    assert names(api, VOLUMES) == [bound["spec"]["volumeName"]]
    api.delete(CLAIMS, NAMESPACE, "a")
    assert names(api, CLAIMS) == names(api, VOLUMES) == []


def test_a_claim_waits_for_its_class_and_then_for_a_pod_which_holds_it(api):
    claim(api, storageClassName="fast")
    create(api, STORAGE_CLASSES, "fast", provisioner="a", volumeBindingMode="WaitForFirstConsumer")
    reasons = [each["reason"] for each in api.objects(EVENTS)]
    assert (phase(api), reasons) == ("Pending", ["ProvisioningFailed", "WaitForFirstConsumer"])
    pod(api, nodeName="a", volumes=[{"name": "a", "persistentVolumeClaim": {"claimName": "a"}}])
    with pytest.raises(ApiError, match="must support resize"):
        api.patch(CLAIMS, NAMESPACE, "a", {"spec": {"resources": {"requests": {"storage": "2Gi"}}}})
    api.delete(CLAIMS, NAMESPACE, "a")
    assert phase(api) == "Bound"
    api.delete(PODS, NAMESPACE, "a", {"gracePeriodSeconds": 0})
    assert names(api, CLAIMS) == []


def test_a_claim_with_no_class_takes_the_smallest_volume_that_fits(api):
    for name, size in (("small", "1Gi"), ("large", "9Gi"), ("right", "3Gi")):
        spec = ONCE | {"capacity": {"storage": size}, "hostPath": {"path": "/a"}}
        create(api, VOLUMES, name, spec=spec)
    claim(api, size="2Gi", storageClassName="")
    assert api.get(CLAIMS, NAMESPACE, "a")["spec"]["volumeName"] == "right"
    api.delete(CLAIMS, NAMESPACE, "a")
    phases = [phase(api, name, VOLUMES) for name in ("small", "large", "right")]
    assert phases == ["Available", "Available", "Released"]


def test_quotas_count_storage_and_node_ports(api):
    hard = {"standard.storageclass.storage.k8s.io/requests.storage": "3Gi", "services.nodeports": 1}
    create(api, QUOTAS, spec={"hard": hard})
    claim(api, size="2Gi")
    with pytest.raises(ApiError, match="exceeded quota: a, requested: standard"):
        claim(api, "b", size="2Gi")
    ports = [{"name": "a", "port": 1}, {"name": "b", "port": 2}]
    with pytest.raises(ApiError, match=r"requested: services\.nodeports=2"):
        create(api, SERVICES, spec={"type": "NodePort", "ports": ports})


def test_a_quota_refuses_an_update_only_if_it_costs_more(api):
    pod(api)
    create(api, SERVICES, spec={"ports": [{"port": 1}]})
    create(api, QUOTAS, spec={"hard": {"services": 0, "services.loadbalancers": 0, "cpu": 1}})
    create(api, QUOTAS, "b", spec={"hard": {"pods": 0}, "scopes": ["Terminating"]})
    for resource in (PODS, SERVICES):
        api.patch(resource, NAMESPACE, "a", {"metadata": {"labels": {"a": "b"}}})
    with pytest.raises(ApiError, match=r"quota: a, requested: services\.loadbalancers=1,"):
        api.patch(SERVICES, NAMESPACE, "a", {"spec": {"type": "LoadBalancer"}})
    with pytest.raises(ApiError, match="quota: b, requested: pods=1,"):
        api.patch(PODS, NAMESPACE, "a", {"spec": {"activeDeadlineSeconds": 5}})


def test_a_limit_range_judges_an_update_of_a_claim_but_not_of_a_pod(api):
    pod(api)
    claim(api)
    limits = [{"type": CLAIMS.kind, "max": {"storage": "2Gi"}}, {"type": "Pod", "max": {"cpu": 1}}]
    create(api, LIMIT_RANGES, spec={"limits": limits})
    api.patch(PODS, NAMESPACE, "a", {"metadata": {"labels": {"a": "b"}}})
    with pytest.raises(ApiError, match="PersistentVolumeClaim is 2Gi, but request is 3Gi"):
        api.patch(CLAIMS, NAMESPACE, "a", {"spec": {"resources": {"requests": {"storage": "3Gi"}}}})


def test_a_write_to_a_namespaces_status_keeps_the_label_with_its_name(api):
    unlabel = {"metadata": {"labels": None}}
    stored = api.patch(NAMESPACES, None, NAMESPACE, unlabel, subresource="status")
    assert stored["metadata"]["labels"] == {"kubernetes.io/metadata.name": NAMESPACE}


def test_a_create_that_meets_a_webhook_or_a_policy_is_refused_in_words(api):
    rules = [{"operations": ["*"], "apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"]}]
    [webhook] = sample(api, "MutatingWebhookConfiguration")["webhooks"]
    webhook = webhook | {"rules": rules, "objectSelector": {"matchLabels": {"a": "b"}}}
    sample(api, "ValidatingWebhookConfiguration", webhooks=[webhook | {"reinvocationPolicy": None}])
    pod(api)
    with pytest.raises(ApiError, match="calls no webhooks"):
        pod(api, "b", {"labels": {"a": "b"}})
    policy = {"matchConstraints": {"resourceRules": rules}, "validations": [{"expression": "true"}]}
    sample(api, "ValidatingAdmissionPolicy", metadata={"name": "a"}, spec=policy)
    pod(api, "b")
    sample(api, "ValidatingAdmissionPolicyBinding")
    with pytest.raises(ApiError, match='cannot evaluate ValidatingAdmissionPolicy "a"'):
        pod(api, "c")


def test_what_has_no_effect_here_is_said_once(api, caveats):
    for name in "ab":
        sample(api, V1, metadata={"name": name})
    labels = {"pod-security.kubernetes.io/enforce": "restricted"}
    api.patch(NAMESPACES, None, NAMESPACE, {"metadata": {"labels": labels}})
    owner = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "a", "uid": "1"}
    create(api, CONFIG_MAPS, metadata={"ownerReferences": [owner]})
    assert caveats == [
        'HorizontalPodAutoscaler "a" scales nothing',
        'Namespace "samples" does not enforce Pod Security (restricted)',
        'Deployment "a" is an owner that never existed. A cluster would delete its dependents',
    ]


@pytest.mark.parametrize(
    "kind",
    """
    CertificateSigningRequest ClusterRoleBinding DeviceClass FlowSchema Ingress NetworkPolicy
    MutatingWebhookConfiguration PriorityLevelConfiguration ReplicationController ResourceClaim
    ResourceClaimTemplate ResourceSlice RoleBinding ServiceCIDR ValidatingAdmissionPolicy
    ValidatingWebhookConfiguration VolumeAttachment
    """.split(),  # noqa: SIM905
)
def test_a_cluster_has_a_caveat_for_a_kind_that_is_only_stored(kind):
    body = next(body for resource, body in SAMPLES if resource.kind == kind)
    with SyncFakeCluster() as cluster:
        cluster.submit(body)
    [caveat] = cluster.timeline.caveats
    assert caveat.startswith(f'{kind} "{body["metadata"]["name"]}" ')
