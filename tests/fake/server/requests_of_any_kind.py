"""Scenarios for the differential test: the protocol itself, and kinds other than Job and Pod."""

from tests.fake.server.harness import TABLE, eventually, job
from tests.fake.server.requests_of_jobs import JOBS, PODS, THEN, WORK, pod

MAPS, SECRETS, EVENTS = "/api/v1/~/configmaps", "/api/v1/~/secrets", "/api/v1/~/events"
CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"


def named(name, **fields):
    return {"metadata": {"name": name}, **fields}


def names(page):
    return [item["metadata"]["name"] for item in page["items"]]


def discovery(api):
    def only(*wanted):
        return lambda page: [
            {key: value for key, value in entry.items() if key != "storageVersionHash"}
            for entry in sorted(page["resources"], key=lambda entry: entry["name"])
            if entry["name"] in wanted
        ]

    api.get("/version/", keep=lambda version: (version["major"], version["minor"]))
    api.get("/api", keep=lambda page: page["versions"])
    api.get("/apis/", keep=lambda page: [g for g in page["groups"] if g["name"] == "batch"])
    api.get("/apis/batch")
    api.get("/apis/batch/v1", keep=only("jobs", "jobs/status"))
    api.get("/apis/coordination.k8s.io/v1", keep=only("leases"))
    api.get("/apis/apiextensions.k8s.io/v1", keep=only("customresourcedefinitions"))
    core = ("configmaps", "events", "namespaces", "pods", "resourcequotas", "secrets")
    api.get("/api/v1", keep=only(*core, "pods/log", "pods/status", "pods/eviction", "pods/binding"))
    api.get("/readyz")


def malformed_requests(api):
    for body in (b"", b"{", b"[]", b"null", b"{}", b"\xff", b" " * 2**22):
        api.post(JOBS, body)
    api.post(JOBS, job() | {"kind": "Pod"})
    api.post(JOBS, job() | {"apiVersion": "batch/v9"})
    api.post(JOBS, job() | {"metadata": "work"})
    api.post(JOBS, job(), headers={"Content-Type": "text/plain"})
    api.post(JOBS, job(), headers={"Content-Type": "application/yaml"}, dryRun="All")
    for validation in ("", "Ignore", "Warn", "Strict", "Loose"):
        api.post(JOBS, job(misspelt=1), fieldValidation=validation, dryRun="All")
    api.post(JOBS, job(), dryRun="Some")
    api.post(JOBS, job(), fieldManager="m" * 129)
    api.post(JOBS, job())
    for method, path in (
        ("POST", WORK),
        ("PUT", JOBS),
        ("POST", "/apis/batch/v1/jobs"),
        ("DELETE", f"{WORK}/status"),
        ("POST", "/api"),
        ("GET", f"{WORK}/other"),
        ("GET", f"{JOBS}/missing"),
        ("GET", f"{MAPS}/a/status"),
        ("GET", "/apis/batch/v1/others"),
        ("GET", "/apis/batch/v1/jobs/work"),
        ("GET", "/api/v1/~/namespaces"),
    ):
        api.send(method, path)
    api.get(JOBS, headers={"Authorization": "Bearer wrong"})
    api.get(JOBS, headers={"Accept": "text/html"})


def lists(api):
    for name, labels in ("a", {"tier": "1"}), ("b", {"tier": "2", "x": ""}), ("c", {}):
        last = api.post(PODS, pod(name, labels, nodeName=f"node-{name}"))
    api.get(PODS)
    api.get(
        PODS, headers={"Accept": "application/json;as=PartialObjectMetadataList;v=v1;g=meta.k8s.io"}
    )
    for selector in (
        *("tier=1", "tier==2", "tier!=1", "tier", "!tier", "x=", "tier>1", "tier<2"),
        *("tier in (1, 2),!x", "tier notin (1)", "tier in ()", " tier = 1 "),
        *("tier in 1", "=1", "tier=1,", "a b", "tier=a b", "tier>x"),
    ):
        api.get(PODS, labelSelector=selector, keep=names)
    for selector in (
        *("metadata.name=a", "metadata.name!=a,status.phase==Pending", "spec.nodeName=node-b"),
        *("spec.nodeName=", "spec.other=1", "metadata.name", "metadata.name in (a)"),
    ):
        api.get(PODS, fieldSelector=selector, keep=names)
    api.get("/api/v1/pods", fieldSelector=f"metadata.namespace={api.namespace}", keep=names)
    api.get(JOBS, fieldSelector="status.successful=0")
    api.get("/api/v1/namespaces/missing/pods")
    page = api.get(PODS, limit=2)
    api.post(PODS, pod("d"))
    token, version = page["metadata"]["continue"], last["metadata"]["resourceVersion"]
    api.get(PODS, limit=2, **{"continue": token})
    api.get(PODS, resourceVersion=version, resourceVersionMatch="Exact", keep=names)
    api.get(PODS, resourceVersion=version, **{"continue": token})
    for query in (
        *("limit=x", "limit=-1", "continue=x", "resourceVersion=x", "watch=false"),
        *("resourceVersionMatch=Exact", "resourceVersionMatch=Near&resourceVersion=1"),
        *("sendInitialEvents=true", "resourceVersionMatch=Exact&resourceVersion=0"),
    ):
        api.get(f"{PODS}?{query}", keep=names)


def watches(api):
    version = api.post(MAPS, named("a"))["metadata"]["resourceVersion"]
    api.patch(f"{MAPS}/a", {"metadata": {"labels": {"on": "yes"}}})
    api.patch(f"{MAPS}/a", {"data": {"a": "b"}})
    api.patch(f"{MAPS}/a", {"metadata": {"labels": None}})
    api.post(MAPS, named("b"))
    api.delete(f"{MAPS}/a")
    api.get(MAPS, watch="True", timeoutSeconds=1, resourceVersion=version)
    api.get(MAPS, watch=1, timeoutSeconds=1, resourceVersion=version, labelSelector="on")
    api.get("/api/v1/watch/~/configmaps/b", timeoutSeconds=1)
    api.get(MAPS, watch=1, timeoutSeconds=1, headers=TABLE)
    api.get(MAPS, watch=1, timeoutSeconds="soon")
    api.get(MAPS, watch=1, labelSelector="a b")
    api.get(MAPS, watch=1, sendInitialEvents="true")


def configuration(api):
    api.post(MAPS, named("a", data={"a": "1"}, binaryData={"b": "Yg=="}))
    api.post(MAPS, named("key", data={"a/b": "1"}))
    api.post(MAPS, named("number", data={"a": 1}))
    api.post(MAPS, named("large", data={"a": "a" * (2**20 + 1)}))
    api.put(f"{MAPS}/a", named("a", data={"c": "1"}, immutable=True))
    api.patch(f"{MAPS}/a", {"data": {"c": "2"}})
    api.post(SECRETS, named("a", stringData={"a": "text"}, data={"b": "Yg=="}))
    api.post(SECRETS, named("b", data={"b": "not base64"}))
    api.patch(f"{SECRETS}/a", {"type": "example.com/other"})
    for path in (MAPS, SECRETS):
        api.get(path, headers=TABLE)
        api.delete(f"{path}/a")


def events_leases_and_quotas(api):
    about = {"kind": "Job", "name": "work", "namespace": api.namespace}
    told = {"reason": "Why", "message": "what\n", "type": "Normal", "source": {"component": "me"}}
    api.post(EVENTS, named("a", involvedObject=about, firstTimestamp=THEN, **told))
    api.post(EVENTS, named("b", involvedObject=about | {"namespace": "other"}))
    api.patch(f"{EVENTS}/a", {"count": 2}, "strategic")
    api.get(EVENTS, fieldSelector="involvedObject.name=work,reason=Why", headers=TABLE)
    leases = "/apis/coordination.k8s.io/v1/~/leases"
    spec = {"holderIdentity": "me", "renewTime": "2001-01-01T00:00:00.000001Z"}
    api.post(leases, named("a", spec=spec))
    api.post(leases, named("b", spec={"leaseDurationSeconds": 0}))
    api.post(leases, named("c", spec={"renewTime": THEN}))
    api.put(f"{leases}/a", named("a"))
    api.put(f"{leases}/new", named("new"))
    api.get(leases, headers=TABLE, includeObject="Object")
    quotas, hard = "/api/v1/~/resourcequotas", {"pods": "1", "limits.cpu": "2"}
    api.post(quotas, named("negative", spec={"hard": {"pods": "-1"}}))
    api.post(quotas, named("a", spec={"hard": hard}))
    api.patch(f"{quotas}/a/status", {"status": {"hard": hard, "used": dict.fromkeys(hard, "0")}})
    api.get(quotas, headers=TABLE)


def namespaces(api):
    api.post("/api/v1/namespaces", named("Not.Valid"))
    api.post("/api/v1/namespaces", named(api.namespace))
    api.get("/api/v1/~", headers=TABLE)
    api.get("/api/v1/~/status")
    api.delete("/api/v1/namespaces/default")
    api.delete("/api/v1/~")
    api.get("/api/v1/~")


def custom_resources(api):
    group = f"{api.namespace}.example.com"
    size = {"type": "integer", "minimum": 1, "default": 3}
    spec = {"type": "object", "properties": {"size": size, "colour": {"type": "string"}}}
    status = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    paths = {
        "integer": ".spec.size",
        "string": '.status.conditions[?(@.type=="Ready")].status',
        "date": ".status.since",
        "boolean": ".status.missing",
        "number": ".status.conditions[-1].weight",
    }
    version = {
        "name": "v1",
        "served": True,
        "storage": True,
        "subresources": {"status": {}},
        "schema": {
            "openAPIV3Schema": {"type": "object", "properties": {"spec": spec, "status": status}}
        },
        "additionalPrinterColumns": [
            {"name": t, "type": t, "jsonPath": p} for t, p in paths.items()
        ],
    }
    kind = {"plural": "widgets", "kind": "Widget", "shortNames": ["wg"]}
    definition = {"group": group, "scope": "Namespaced", "names": kind, "versions": [version]}
    api.post(CRDS, named("wrong", spec=definition))
    api.post(CRDS, named(f"widgets.{group}", spec=definition), keep=lambda crd: crd["spec"])
    eventually(lambda: api.http.get(f"/apis/{group}/v1/widgets").is_success)

    def widget(name, **spec):
        return named(name, apiVersion=f"{group}/v1", kind="Widget", spec=spec)

    widgets = f"/apis/{group}/v1/~/widgets"
    api.post(widgets, widget("a", unknown=1))
    api.post(widgets, widget("b", unknown=1), fieldValidation="Strict")
    api.post(widgets, widget("b", size=0, colour=1))
    api.post(widgets, named("kindless"))
    api.put(f"{widgets}/a", widget("a"))
    api.patch(f"{widgets}/a", {}, "strategic")
    api.patch(f"{widgets}/a", {"spec": {"size": 4}, "status": {"ignored": 1}})
    conditions = [{"type": "Ready", "status": "True"}, {"type": "Other", "weight": 0.5}]
    api.patch(f"{widgets}/a/status", {"status": {"conditions": conditions, "since": THEN}})
    api.patch(f"{widgets}/c", widget("c", colour="red"), "apply", fieldManager="me")
    api.get(widgets)
    api.get(widgets, headers=TABLE)
    api.delete(f"{widgets}/a")
    api.delete(f"{CRDS}/widgets.{group}", keep=bool)


SCENARIOS = [
    discovery,
    malformed_requests,
    lists,
    watches,
    configuration,
    events_leases_and_quotas,
    namespaces,
    custom_resources,
]
