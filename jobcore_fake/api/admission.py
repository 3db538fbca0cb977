"""The admission plugins that look up what a new pod names, and write what they find into it."""

from __future__ import annotations

from collections.abc import Callable

from attrs import frozen

from jobcore import PODS, SERVICE_ACCOUNTS, ApiError, Json, Resource
from jobcore_fake.api.errors import forbidden
from jobcore_fake.api.kinds.rules.scheduling import SYSTEM_PRIORITIES
from jobcore_fake.api.pod_defaults import CONTAINER_LISTS, DEFAULT_PRIORITY
from jobcore_fake.api.protocols import Objects
from jobcore_fake.api.served import PRIORITY_CLASSES
from jobcore_fake.api.template_cache import once_per_stored

TOKEN_PATH = "/var/run/secrets/kubernetes.io/serviceaccount"
ROOT_CA = "kube-root-ca.crt"

_RUNTIME_CLASSES = Resource("node.k8s.io", "v1", "runtimeclasses", "RuntimeClass", namespaced=False)
_TOKEN_VOLUME_PREFIX = "kube-api-access-"
_NAMESPACE_FIELD = {"apiVersion": "v1", "fieldPath": "metadata.namespace"}
_TOKEN_VOLUME: Json = {
    "name": f"{_TOKEN_VOLUME_PREFIX}fk8s2",
    "projected": {
        "sources": [
            {"serviceAccountToken": {"expirationSeconds": 3607, "path": "token"}},
            {"configMap": {"name": ROOT_CA, "items": [{"key": "ca.crt", "path": "ca.crt"}]}},
            {"downwardAPI": {"items": [{"path": "namespace", "fieldRef": _NAMESPACE_FIELD}]}},
        ],
        "defaultMode": 0o644,
    },
}


@frozen
class PodAdmission:
    """The ServiceAccount, Priority and RuntimeClass plugins, for `ApiServer.add_admission`.

    With `assume`, a missing object is described to that function, and the pod is let in.
    """

    _api: Objects
    _assume: Callable[[str], object] | None = None

    def __call__(self, resource: Resource, obj: Json) -> None:
        if resource.plural == "pods" and not resource.group:
            spec = obj["spec"] | self._of_account(obj)
            spec |= self._of_priority(obj)
            obj["spec"] = spec
            if "runtimeClassName" in obj["spec"]:
                obj["spec"] |= self._of_runtime(obj)

    def missing_for(self, spec: Json, namespace: str) -> list[str]:
        return [describe(kind, namespace, name) for kind, name in self.missing(spec, namespace)]

    def missing(self, spec: Json, namespace: str) -> list[tuple[Resource, str]]:
        """The objects for want of which a pod of this template is refused."""
        named = (
            (SERVICE_ACCOUNTS, spec.get("serviceAccountName") or spec.get("serviceAccount")),
            (PRIORITY_CLASSES, spec.get("priorityClassName")),
            (_RUNTIME_CLASSES, spec.get("runtimeClassName")),
        )
        return [
            (resource, name)
            for resource, name in named
            if name and not self._assume and self._find(resource, namespace, name) is None
        ]

    def _of_account(self, pod: Json) -> Json:
        spec, namespace = pod["spec"], pod["metadata"]["namespace"]
        name = spec.get("serviceAccountName", "default")
        account = self._find(SERVICE_ACCOUNTS, namespace, name)
        if account is None:
            why = f'error looking up service account {namespace}/{name}: serviceaccount "{name}"'
            account = self._assumed(SERVICE_ACCOUNTS, name, pod, f"{why} not found")
        fields: Json = {"serviceAccountName": name, "serviceAccount": name}
        if "imagePullSecrets" not in spec and account.get("imagePullSecrets"):
            fields["imagePullSecrets"] = account["imagePullSecrets"]
        automount = "automountServiceAccountToken"
        return (
            fields | _with_token(spec)
            if spec.get(automount, account.get(automount, True))
            else fields
        )

    def _of_priority(self, pod: Json) -> Json:
        spec = pod["spec"]
        if name := spec.get("priorityClassName"):
            found = self._find(PRIORITY_CLASSES, "", name)
            if found is None:
                why = f"no PriorityClass with name {name} was found"
                self._assumed(PRIORITY_CLASSES, name, pod, why)
                return {key: spec.get(key, value) for key, value in DEFAULT_PRIORITY.items()}
            given, fields = spec, {}
        else:
            defaults = [c for c in self._api.objects(PRIORITY_CLASSES) if c.get("globalDefault")]
            if not defaults and DEFAULT_PRIORITY.items() <= spec.items():
                return {}
            found = min(defaults, key=lambda each: each.get("value", 0)) if defaults else {}
            given = {
                key: spec[key] for key, usual in DEFAULT_PRIORITY.items() if spec[key] != usual
            }
            fields = {"priorityClassName": found["metadata"]["name"]} if found else {}
        value = found.get("value", 0)
        policy = found.get("preemptionPolicy") or DEFAULT_PRIORITY["preemptionPolicy"]
        if given.get("priority", value) != value:
            raise _computed_otherwise(pod, f"integer value of priority ({spec['priority']})", value)
        if (stated := given.get("preemptionPolicy", policy)) != policy:
            raise _computed_otherwise(pod, f"string value of PreemptionPolicy ({stated})", policy)
        return fields | {"priority": value, "preemptionPolicy": policy}

    def _of_runtime(self, pod: Json) -> Json:
        spec = pod["spec"]
        name = spec["runtimeClassName"]
        found = self._find(_RUNTIME_CLASSES, "", name)
        if found is None:
            why = f'pod rejected: RuntimeClass "{name}" not found'
            found = self._assumed(_RUNTIME_CLASSES, name, pod, why)
        scheduling = found.get("scheduling") or {}
        extra = [t for t in scheduling.get("tolerations") or () if t not in spec["tolerations"]]
        fields = {
            "overhead": (found.get("overhead") or {}).get("podFixed"),
            "nodeSelector": spec.get("nodeSelector", {}) | (scheduling.get("nodeSelector") or {}),
            "tolerations": spec["tolerations"] + extra,
        }
        return {key: value for key, value in fields.items() if value}

    def _find(self, resource: Resource, namespace: str, name: str) -> Json | None:
        """What a cluster's controllers would make again at once counts as existing."""
        if found := self._api.peek(resource, namespace, name):
            return found
        if resource is PRIORITY_CLASSES and name in SYSTEM_PRIORITIES:
            return {"value": SYSTEM_PRIORITIES[name]}
        return {} if (resource, name) == (SERVICE_ACCOUNTS, "default") else None

    def _assumed(self, resource: Resource, name: str, pod: Json, refusal: str) -> Json:
        if not self._assume:
            raise forbidden(PODS, pod["metadata"]["name"], refusal)
        self._assume(describe(resource, pod["metadata"]["namespace"], name))
        return {}


def describe(resource: Resource, namespace: str, name: str) -> str:
    return f"the {resource.kind} {f'{namespace}/' if resource.namespaced else ''}{name}"


def mounts_token(container: Json) -> bool:
    return any(each.get("mountPath") == TOKEN_PATH for each in container.get("volumeMounts", ()))


@once_per_stored("volumes", *CONTAINER_LISTS)
def _with_token(spec: Json) -> Json:
    """The fields that change when each container gets the account's token."""
    if all(mounts_token(each) for field in CONTAINER_LISTS for each in spec.get(field, ())):
        return {}
    volumes = spec.get("volumes", [])
    own = next((each for each in volumes if each["name"].startswith(_TOKEN_VOLUME_PREFIX)), None)
    mount = {"name": (own or _TOKEN_VOLUME)["name"], "readOnly": True, "mountPath": TOKEN_PATH}

    def mounting(container: Json) -> Json:
        if mounts_token(container):
            return container
        return container | {"volumeMounts": [*container.get("volumeMounts", ()), mount]}

    containers = {
        field: [*map(mounting, spec[field])] for field in CONTAINER_LISTS if field in spec
    }
    return containers | {"volumes": volumes if own else [*volumes, _TOKEN_VOLUME]}


def _computed_otherwise(pod: Json, given: str, computed: object) -> ApiError:
    why = (
        f"the {given} must not be provided in pod spec; priority admission controller computed "
        f"{computed} from the given PriorityClass name"
    )
    return forbidden(PODS, pod["metadata"]["name"], why)
