"""Requests about the other kinds, whose answers test_answers.py compares with a real server's."""

from jobcore import CONFIG_MAPS, EVENTS, LEASES, NAMESPACES, PODS, SECRETS, SERVICES
from jobcore_fake.api import CLAIMS, CRDS, LIMIT_RANGES, QUOTAS
from tests.fake.api.objects import WIDGETS, container, pod, widget, widget_definition


def named(name="a", **fields):
    return {"metadata": {"name": name}, **fields}


async def records(ask):
    await ask.create("config map", CONFIG_MAPS, named(data={"a": "1"}, immutable=True))
    await ask.patch("immutable", CONFIG_MAPS, "a", {"data": {"a": "2"}})
    await ask.delete("deleted", CONFIG_MAPS, "a")
    await ask.create("keys", CONFIG_MAPS, named(data={"a b": "", "..": ""}))
    await ask.create("large", CONFIG_MAPS, named(data={"a": "x" * (2**20 + 1)}))
    await ask.create("secret", SECRETS, named(data={"a": "eA=="}, stringData={"b": "é"}))
    await ask.patch("secret type", SECRETS, "a", {"type": "kubernetes.io/tls"})
    await ask.create("not base64", SECRETS, named("b", data={"a": "!"}), wording=False)
    await ask.create("event", EVENTS, named(involvedObject={"namespace": ask.namespace}, count=0))
    await ask.create("stray event", EVENTS, named("b", involvedObject={"namespace": "x"}))
    await ask.create("lease", LEASES, named())
    await ask.patch("lease times", LEASES, "a", {"spec": {"leaseDurationSeconds": 0}})
    await ask.create("quota names", QUOTAS, named(spec={"hard": {"pod": 1}}))


async def applies(ask):
    name, uid = {"name": "a"}, {"uid": "11111111-1111-1111-1111-111111111111"}
    version = {"resourceVersion": str(2**63 - 1)}
    await ask.apply("gone, by UID", CONFIG_MAPS, name | uid)
    await ask.apply("gone, by version", CONFIG_MAPS, name | version)
    await ask.apply("another UID", CONFIG_MAPS, name | uid)
    await ask.apply("another version", CONFIG_MAPS, name | version)
    await ask.apply("another of both", CONFIG_MAPS, name | uid | version)
    await ask.apply("misspelt", CONFIG_MAPS, name, {"dat": {}})
    await ask.apply("misspelt metadata", CONFIG_MAPS, name | {"lables": {}})
    await ask.apply("mistyped", CONFIG_MAPS, name, {"data": {"port": 80}}, wording=False)


async def strict_creates(ask):
    await ask.create("misspelt", CONFIG_MAPS, named(dat={}), strict=True)
    await ask.create("misspelt and null", CONFIG_MAPS, named(dat=None), strict=True)
    await ask.create("null", CONFIG_MAPS, named(data=None), strict=True)
    nested = pod("a", {"containers": [container(imag="a")]})
    await ask.create("in a list", PODS, nested, strict=True)


async def namespaces(ask):
    await ask.create("name", NAMESPACES, named("a.b"))
    await ask.delete("default", NAMESPACES, "default")
    await ask.delete("first", NAMESPACES, ask.namespace)
    await ask.delete("second", NAMESPACES, ask.namespace)
    await ask.create("terminating", PODS, pod())
    ask.namespace = "missing"
    await ask.create("missing", PODS, pod())


async def quotas(ask):
    def needing(name, **requests):
        return pod(name, {"containers": [container(resources={"limits": requests})]})

    hard = {"pods": 2, "requests.cpu": 1, "limits.memory": "1Gi", "count/secrets": 0}
    await ask.create("quota", QUOTAS, named(spec={"hard": hard}))
    await ask.until_counted("a")
    await ask.create("unstated", PODS, pod())
    await ask.create("fits", PODS, needing("a", cpu=0.6, memory="512Mi"), show=("kind",))
    await ask.create("too much", PODS, needing("b", cpu=0.6, memory="600Mi"))
    await ask.create("fills", PODS, needing("b", cpu=0.4, memory="1Mi"), show=("kind",))
    await ask.create("too many, and taken", PODS, needing("b", cpu=0, memory=0))
    await ask.create("count", SECRETS, named())
    await ask.get("used", QUOTAS, "a", show=("status",))


async def custom_resources(ask):
    await ask.create("misnamed", CRDS, widget_definition(group="other", scope="Local"))
    untyped = {"name": "v1", "served": True, "storage": True}
    await ask.create("no schema", CRDS, widget_definition(versions=[untyped]))
    untyped["schema"] = {"openAPIV3Schema": {"properties": {"a": {}}}}
    await ask.create("untyped", CRDS, widget_definition(versions=[untyped]))
    await ask.create("definition", CRDS, widget_definition(), show=("status",))
    await ask.until_served(WIDGETS)
    await ask.get("established", CRDS, str(WIDGETS), show=("status",))
    body = widget(other=1, code=None, free={"any": {"thing": 1}}, notes={"a": "b"})
    await ask.create("pruned", WIDGETS, body | {"status": {"seen": 1}, "extra": 1})
    for label, spec in {
        "types": {"size": "1", "tags": [1], "notes": {"a": True}},
        "missing": {"size": None},
        "bounds": {"size": 10, "colour": "green", "code": "A", "tags": [*"abc"]},
        "long": {"size": 0, "code": "abcde"},
    }.items():
        await ask.create(label, WIDGETS, widget("b", **spec))
    await ask.create("no kind", WIDGETS, named("b", spec={"size": 1}), wording=False)
    await ask.update_status("status", WIDGETS, "a", {"seen": 1, "other": 2}, show=())
    await ask.update_status("bad status", WIDGETS, "a", {"seen": "x"})
    await ask.patch("spec", WIDGETS, "a", {"spec": {"size": 2}, "status": {"seen": 5}})
    await ask.patch("finalizer", WIDGETS, "a", {"metadata": {"finalizers": ["mine"]}})
    await ask.patch("strategic", WIDGETS, "a", {}, "strategic")
    await ask.delete("held", WIDGETS, "a", show=("metadata",))
    await ask.delete("definition deleted", CRDS, str(WIDGETS), show=("metadata",))


async def services(ask):
    async def create(label, name, show=("kind",), **spec):
        body = named(name, spec={"ports": [{"port": 80}]} | spec)
        await ask.create(label, SERVICES, body, show=show, wording=label != "out of range")

    fixed = {"type": "NodePort", "ports": [{"port": 80, "nodePort": 30007}]}
    await create("chosen", "a", ("spec",), clusterIP="10.96.0.7", **fixed)
    await create("address taken", "b", clusterIP="10.96.0.7")
    await create("out of range", "b", clusterIP="192.0.2.1")
    await create("port taken", "b", **fixed)
    await create("low port", "b", type="NodePort", ports=[{"port": 80, "nodePort": 80}])
    await create("stray node port", "b", ports=fixed["ports"])
    await create("dual stack", "b", ipFamilyPolicy="RequireDualStack")
    await create("headless balancer", "b", type="LoadBalancer", clusterIP="None")
    await create("local", "b", externalTrafficPolicy="Local")
    await ask.patch("moved", SERVICES, "a", {"spec": {"clusterIP": "10.96.0.8"}})
    await ask.patch("kept", SERVICES, "a", {"spec": {"ports": [{"port": 81}]}}, show=("spec",))
    await ask.patch("inside", SERVICES, "a", {"spec": {"type": "ClusterIP"}}, show=("spec",))
    alias = {"spec": {"type": "ExternalName", "externalName": "example.com"}}
    await ask.patch("alias", SERVICES, "a", alias, show=("spec",))
    await create("freed", "b", clusterIP="10.96.0.7", **fixed)
    await ask.delete("deleted", SERVICES, "b", show=("kind",))


async def typed_secrets(ask):
    for kind in ("basic-auth", "dockerconfigjson", "service-account-token", "ssh-auth", "tls"):
        await ask.create(kind, SECRETS, named(type=f"kubernetes.io/{kind}"))
    garbled = named(type="kubernetes.io/dockerconfigjson", stringData={".dockerconfigjson": "{"})
    await ask.create("not JSON", SECRETS, garbled, wording=False)


async def limit_ranges(ask):
    def needing(**resources):
        return pod("b", {"containers": [container(resources=resources)]})

    limits = [
        {"type": "Container", "min": {"cpu": 0.1}, "max": {"cpu": 2}, "default": {"cpu": 1}},
        {"type": "PersistentVolumeClaim", "max": {"storage": "1Gi"}},
    ]
    await ask.create("range", LIMIT_RANGES, named(spec={"limits": limits}), show=("spec",))
    await ask.create("defaulted", PODS, pod("a"), show=("metadata", "annotations"))
    await ask.get("class", PODS, "a", show=("status", "qosClass"))
    await ask.create("too much", PODS, needing(limits={"cpu": 3}))
    await ask.create("too little", PODS, needing(requests={"cpu": 0.05}))
    await ask.create("above the default", PODS, needing(requests={"cpu": 1.5}))
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "2Gi"}}}
    await ask.create("large claim", CLAIMS, named(spec=spec))
