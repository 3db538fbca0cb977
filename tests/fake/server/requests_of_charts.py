"""Scenarios for the differential test: the kinds that a chart brings, which are only stored."""

from tests.fake.server.harness import TABLE, pod_spec
from tests.fake.server.requests_of_any_kind import named

RBAC = "/apis/rbac.authorization.k8s.io/v1"
ROLE = {"kind": "Role", "name": "reader"}
CRON_JOBS = "/apis/batch/v1/~/cronjobs"


def without(*keys):
    """Leaves out what a real cluster allocates, or adds by admission."""

    def keep(value):
        if not isinstance(value, dict):
            return value
        return {key: keep(child) for key, child in value.items() if key not in keys}

    return keep


def table(page):
    names = [each["name"] for each in page["columnDefinitions"] if not each["priority"]]
    return [dict(zip(names, row["cells"], strict=False)) | {"Age": ""} for row in page["rows"]]


def chart_discovery(api):
    def kinds(*wanted):
        keep = without("storageVersionHash")
        return lambda page: {e["name"]: keep(e) for e in page["resources"] if e["name"] in wanted}

    api.get("/api/v1", keep=kinds("nodes", "persistentvolumeclaims", "serviceaccounts"))
    api.get("/apis/batch/v1", keep=kinds("cronjobs", "cronjobs/status"))
    api.get(RBAC, keep=kinds("roles", "rolebindings", "clusterroles", "clusterrolebindings"))
    api.get("/apis/apps/v1", keep=kinds("daemonsets", "deployments", "statefulsets"))
    api.get("/apis/networking.k8s.io/v1", keep=kinds("ingresses", "networkpolicies"))
    api.get("/apis/authorization.k8s.io/v1", keep=kinds("selfsubjectaccessreviews"))
    asking = {"spec": {"resourceAttributes": {"verb": "create", "resource": "jobs"}}}
    api.post("/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", asking)


def access(api):
    accounts, roles = "/api/v1/~/serviceaccounts", f"{RBAC}/~/roles"
    api.post(accounts, named("runner", automountServiceAccountToken=False))
    api.post(accounts, named("Runner"))
    api.get(accounts, headers=TABLE, keep=table)
    api.delete(f"{accounts}/runner")
    rule = {"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}
    api.post(roles, named("system:reader", rules=[rule]))
    api.post(roles, named("empty"))
    api.post(roles, named("bad", rules=[{}, rule | {"nonResourceURLs": ["/"]}]))
    api.post(roles, named("a%b"))
    api.delete(f"{roles}/empty")
    bindings, account = f"{RBAC}/~/rolebindings", {"kind": "ServiceAccount", "name": "runner"}
    api.post(bindings, named("a", roleRef=ROLE, subjects=[account, {"kind": "User", "name": "u"}]))
    api.patch(f"{bindings}/a", {"roleRef": {"name": "writer"}})
    api.post(bindings, named("b", subjects=[{"kind": "Pod"}, account | {"apiGroup": "v1"}]))
    api.post(f"{RBAC}/clusterrolebindings", named("b", roleRef=ROLE, subjects=[account]))
    api.get(bindings, headers=TABLE, keep=table)


def services(api):
    path, keep = "/api/v1/~/services", without("clusterIP", "clusterIPs")
    api.post(path, named("web", spec={"selector": {"a": "b"}, "ports": [{"port": 80}]}), keep=keep)
    api.patch(
        f"{path}/web", {"spec": {"ports": [{"port": 80, "name": "a"}]}}, "strategic", keep=keep
    )
    api.patch(f"{path}/web", {"spec": {"clusterIP": "None", "clusterIPs": ["None"]}})
    api.delete(f"{path}/web", keep=keep)
    api.post(path, named("peers", spec={"clusterIP": "None", "selector": {"a": "b"}}))
    api.post(path, named("alias", spec={"type": "ExternalName", "externalName": "example.com"}))
    api.post(path, named("1st", spec={"type": "Door"}))
    ports = [{"port": 0}, {"name": "a", "port": 1, "protocol": "tcp"}, {"name": "a", "port": 2}]
    api.post(path, named("bad", spec={"ports": ports}))
    api.get(path, headers=TABLE, keep=table)


def claims_and_nodes(api):
    path, keep = "/api/v1/~/persistentvolumeclaims", without("finalizers")
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    api.post(path, named("data", spec=spec), keep=keep)
    api.patch(f"{path}/data", {"spec": {"accessModes": ["ReadWriteMany"]}})
    api.post(path, named("empty"))
    api.post(path, named("bad", spec=spec | {"accessModes": ["RWO"], "volumeMode": "Tape"}))
    api.get(path, headers=TABLE, keep=table)
    node, ready = f"/api/v1/nodes/{api.namespace}", {"type": "Ready", "status": "True"}
    api.post("/api/v1/nodes", named(api.namespace, status={"conditions": [ready]}), keep=bool)
    api.patch(node, {"spec": {"unschedulable": True}}, keep=bool)
    api.get(node, headers=TABLE, keep=table)
    api.delete(node)


def cron_jobs(api):
    def cron_job(name="nightly", job=(), **spec):
        template = {"spec": {"template": {"spec": pod_spec()}, **dict(job)}}
        return named(name, spec={"schedule": "0 3 * * *", "jobTemplate": template} | spec)

    api.post(CRON_JOBS, cron_job())
    api.patch(f"{CRON_JOBS}/nightly", {"spec": {"suspend": True}})
    api.get(CRON_JOBS, headers=TABLE, keep=table)
    good = ("*/5 1-3,7 ? JAN-mar sun", "@daily", "@every 1h30m", "5/10 * * * *")
    bad = ("", "daily", "60 * * * *", "* * 0 * *", "* * * * 7", "3-1 * * * *", "*/0 * * * *")
    for schedule in (*good, *bad, "@often", "TZ=UTC * * * * *", "* * * * * *"):
        api.post(CRON_JOBS, cron_job("other", schedule=schedule), dryRun="All", keep=bool)
    api.post(CRON_JOBS, cron_job("n" * 53, concurrencyPolicy="Queue", failedJobsHistoryLimit=-1))
    api.post(CRON_JOBS, cron_job("bad", job={"parallelism": -1}))
    api.delete(f"{CRON_JOBS}/nightly")


SCENARIOS = [chart_discovery, access, services, claims_and_nodes, cron_jobs]
