"""The ConfigMaps, Secrets and claims that a pod needs, and the words for a missing one."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import ClassVar

from attrs import evolve, frozen

from jobcore import CONFIG_MAPS, SECRETS
from jobcore.model.resources import PODS, Resource
from jobcore.model.wire import Json
from jobcore_fake.api import CLAIMS, Objects
from jobcore_fake.api.admission import ROOT_CA, describe
from jobcore_fake.api.pod_defaults import CONTAINER_LISTS
from jobcore_fake.api.template_cache import once_per_stored


@frozen
class Missing:
    """An object that does not exist, or only its `key`. `message` is Kubernetes' own."""

    resource: Resource
    namespace: str
    name: str
    message: str
    key: str = ""
    can_be_assumed: ClassVar[bool] = True

    def __str__(self) -> str:
        whole = describe(self.resource, self.namespace, self.name)
        return f"the key {self.key} in {whole}" if self.key else whole

    @property
    def cure(self) -> str:
        return f"create {self}"


@frozen
class Unbound(Missing):
    """A claim that exists, but has no volume to give."""

    def __str__(self) -> str:
        return f"a volume for {describe(self.resource, self.namespace, self.name)}"

    @property
    def cure(self) -> str:
        return f"provide {self}, through a StorageClass or a PersistentVolume"


@frozen
class NoSuchContainer(Missing):
    """A resourceFieldRef names a container that the pod lacks."""

    can_be_assumed = False

    @property
    def cure(self) -> str:
        return "correct the containerName of its resourceFieldRef"


def missing_from_environment(api: Objects, pod: Json, container: Json) -> Iterator[Missing]:
    namespace = pod["metadata"]["namespace"]
    for source in container.get("envFrom", ()):
        for field, resource in (("configMapRef", CONFIG_MAPS), ("secretRef", SECRETS)):
            if reference := source.get(field):
                yield from _missing(api, resource, namespace, reference, keys=())
    for variable in container.get("env", ()):
        if "valueFrom" not in variable:
            continue
        source = variable["valueFrom"]
        for field, resource in (("configMapKeyRef", CONFIG_MAPS), ("secretKeyRef", SECRETS)):
            if reference := source.get(field):
                yield from _missing(api, resource, namespace, reference, [reference["key"]])
        name = source.get("resourceFieldRef", {}).get("containerName")
        if name and all(c["name"] != name for f in CONTAINER_LISTS for c in pod["spec"].get(f, ())):
            message = f"container {name} not found"
            yield NoSuchContainer(PODS, namespace, pod["metadata"]["name"], message)


def missing_from_volumes(api: Objects, pod: Json) -> list[Missing]:
    namespace, found = pod["metadata"]["namespace"], []
    for volume, resource, source in _mounted_sources(pod["spec"]):
        if resource is CLAIMS:
            if problem := claim_problem(api, namespace, source["claimName"]):
                found.append(_as_mount_failure(problem, volume))
            continue
        keys = [item["key"] for item in source.get("items", ())]
        for problem in _missing(api, resource, namespace, source, keys, as_files=True):
            message = f'MountVolume.SetUp failed for volume "{volume}" : {problem.message}'
            found.append(evolve(problem, message=message))
    return found


def missing_pull_secrets(api: Objects, pod: Json) -> list[str]:
    names = (each.get("name") for each in pod["spec"].get("imagePullSecrets", ()))
    return [n for n in names if n and not api.peek(SECRETS, pod["metadata"]["namespace"], n)]


def claim_problem(api: Objects, namespace: str, name: str) -> Missing | None:
    """In the scheduler's words."""
    claim = api.peek(CLAIMS, namespace, name)
    if claim is None:
        return Missing(CLAIMS, namespace, name, f'persistentvolumeclaim "{name}" not found')
    if "deletionTimestamp" in claim["metadata"]:
        return Missing(CLAIMS, namespace, name, f'persistentvolumeclaim "{name}" is being deleted')
    if claim["status"].get("phase") != "Bound":
        return Unbound(CLAIMS, namespace, name, "pod has unbound immediate PersistentVolumeClaims")
    return None


def _as_mount_failure(claim: Missing, volume: str) -> Missing:
    if isinstance(claim, Unbound):
        why = "PVC is not bound"
    elif claim.message.endswith("being deleted"):
        why = "PVC is being deleted"
    else:
        why = (
            f'failed to fetch PVC from API server: persistentvolumeclaims "{claim.name}" not found'
        )
    message = (
        f"Unable to attach or mount volumes: unmounted volumes=[{volume}], unattached volumes=[], "
        f"failed to process volumes=[{volume}]: "
        f"error processing PVC {claim.namespace}/{claim.name}: {why}"
    )
    return evolve(claim, message=message)


def _missing(
    api: Objects,
    resource: Resource,
    namespace: str,
    reference: Json,
    keys: Sequence[str],
    *,
    as_files: bool = False,
) -> Iterator[Missing]:
    if reference.get("optional"):
        return
    name = reference.get("secretName") or reference.get("name", "")
    found = api.peek(resource, namespace, name)
    if found is None:
        yield Missing(resource, namespace, name, f'{resource.kind.lower()} "{name}" not found')
        return
    present = {*found.get("data", ()), *(found.get("binaryData", ()) if as_files else ())}
    for key in keys:
        if key in present:
            continue
        if not as_files:
            message = f"couldn't find key {key} in {resource.kind} {namespace}/{name}"
        elif resource is SECRETS:
            message = f"references non-existent secret key: {key}"
        else:
            message = f"configmap references non-existent config key: {key}"
        yield Missing(resource, namespace, name, message, key)


@once_per_stored("volumes", *CONTAINER_LISTS)
def _mounted_sources(spec: Json) -> list[tuple[str, Resource, Json]]:
    """With each source, its volume's name. The kubelet skips a volume that no container uses."""
    used = {
        use.get("name")
        for field in CONTAINER_LISTS
        for container in spec.get(field, ())
        for use in (*container.get("volumeMounts", ()), *container.get("volumeDevices", ()))
    }
    kinds = ("configMap", CONFIG_MAPS), ("secret", SECRETS), ("persistentVolumeClaim", CLAIMS)
    return [
        (volume["name"], resource, source[field])
        for volume in spec.get("volumes", ())
        if volume["name"] in used
        for source in volume.get("projected", {}).get("sources", [volume])
        for field, resource in kinds
        if field in source and (field, source[field].get("name")) != ("configMap", ROOT_CA)
    ]
