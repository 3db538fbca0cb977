"""Finds and stores objects by the names and manifests that a test has at hand."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Any, TypeAlias

import orjson

from jobcore import JOBS, NAMESPACES, PODS, ApiError, Json, Resource
from jobcore.conversion import as_json
from jobcore_fake.api import ClusterApi
from jobcore_fake.jobs import JobKinds
from jobcore_fake.node.container import owner_of
from jobcore_fake.timeline import Timeline

Manifest: TypeAlias = Json | str | os.PathLike[str] | object
Reference: TypeAlias = Json | str

_REMEMBERED_JOBS = 10_000


def copied(obj: Json) -> Json:
    copy: Json = orjson.loads(orjson.dumps(obj))
    return copy


class Lookup:
    """It remembers the latest deleted Jobs, since a TTL may take one before a test has looked."""

    def __init__(self, api: ClusterApi, kinds: JobKinds, timeline: Timeline) -> None:
        self._api = api
        self._kinds = kinds
        self._timeline = timeline
        self._job_resources = list(kinds.by_resource)
        self._deleted: dict[str, Json] = {}
        for resource in self._job_resources:
            api.subscribe(resource, self._on_job)

    def create(self, manifest: Manifest, namespace: str | None) -> Json:
        """Create every object of a manifest. The result is its last Job, or else last object."""
        objects = self._typed(manifest) or _read(manifest)
        if not objects:
            raise ValueError("the manifest is empty")
        has_job = any(map(self._kinds.is_job, objects))
        created = []
        for obj in objects:
            if has_job and self._is_foreign(obj):
                self._timeline.note(f"skipped a {obj['kind']}: it plays no part in a Job here")
            else:
                created.append(self._create(self.resource_of(obj), obj, namespace))
        return next(filter(self._kinds.is_job, reversed(created)), created[-1])

    def resource_of(self, obj: Json) -> Resource:
        wanted = obj.get("apiVersion"), obj.get("kind")
        if wanted == (JOBS.api_version, JOBS.kind):  # Tests submit thousands, and it never goes.
            return JOBS
        for served in self._api.served():
            if served.resource.kind == wanted[1] and served.resource.api_version == wanted[0]:
                return served.resource
        raise ValueError(f"this cluster serves no kind {wanted[1]!r} in apiVersion {wanted[0]!r}")

    def job(self, reference: Reference, namespace: str | None) -> Json:
        """A Job as it is now, or as it was when it was deleted."""
        name, namespace, uid = _identify(reference, namespace)
        found = self._find(self._job_resources, name, namespace, uid)
        if not found and uid:
            found = self._deleted.get(uid)
        elif not found:
            latest_first = reversed(self._deleted.values())
            found = next((job for job in latest_first if _is_named(job, name, namespace)), None)
        return found or _not_found(JOBS, name)

    def job_or_other(self, reference: Reference, namespace: str | None) -> Json:
        """A name is a Job's. JSON may be of any kind, and of an object that has been deleted."""
        name, namespace, uid = _identify(reference, namespace)
        if isinstance(reference, str) or "kind" not in reference or self._kinds.is_job(reference):
            return self.job(reference, namespace)
        if uid:
            return reference
        return self._api.get(self.resource_of(reference), namespace or "default", name)

    def exists(self, job: Json) -> bool:
        return job["metadata"]["uid"] not in self._deleted

    def pod(self, reference: Reference, namespace: str | None) -> Json:
        name, namespace, uid = _identify(reference, namespace)
        return self._find([PODS], name, namespace, uid) or _not_found(PODS, name)

    def pods(self, job: Json | None, namespace: str | None) -> list[Json]:
        """The oldest first."""
        pods = self._api.objects(PODS, job["metadata"].get("namespace") if job else namespace)
        if job:
            pods = [p for p in pods if (owner_of(p) or {}).get("uid") == job["metadata"]["uid"]]
        return pods

    def unfinished_jobs(self) -> list[Json]:
        kinds = self._kinds
        return [
            kinds.as_job(j) for j in self._all(self._job_resources) if not kinds.final_condition(j)
        ]

    def _typed(self, manifest: Any) -> list[Json]:
        """A CustomResource class is its CRD. An instance brings that along, if it is missing."""
        if hasattr(manifest, "openapi_types"):
            obj, kind = as_json(manifest), re.sub(r"^\D*V\d+", "", type(manifest).__name__)
            kinds = (each.resource for each in self._api.served() if each.resource.kind == kind)
            version = next((each.api_version for each in kinds), "")
            return [{"apiVersion": version, "kind": kind} | obj]
        if not hasattr(manifest, "crd"):
            return []
        if isinstance(manifest, type):
            return [manifest.crd()]  # type: ignore[attr-defined]
        return [
            *([] if self._is_served(manifest.resource) else [manifest.crd()]),
            as_json(manifest),
        ]

    def _is_foreign(self, obj: Json) -> bool:
        """Whether its CRD is absent. A mistake in a built-in kind must still be refused."""
        group = obj["apiVersion"].partition("/")[0]
        if self._kinds.is_job(obj) or "." not in group:
            return False
        return all(each.resource.group != group for each in self._api.served())

    def _create(self, resource: Resource, obj: Json, namespace: str | None) -> Json:
        metadata = obj.get("metadata")
        stated = metadata.get("namespace") if isinstance(metadata, dict) else None
        home = str(namespace or stated or "default") if resource.namespaced else None
        if home and not self._api.peek(NAMESPACES, None, home):
            body = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": home}}
            self._api.create(NAMESPACES, None, body)
        return self._api.create(resource, home, obj, field_validation="Strict")

    def _all(self, resources: list[Resource]) -> list[Json]:
        return [obj for r in resources if self._is_served(r) for obj in self._api.objects(r)]

    def _is_served(self, resource: Resource) -> bool:
        return self._api.find(resource.group, resource.version, resource.plural) is not None

    def _find(
        self, resources: list[Resource], name: str, namespace: str | None, uid: str | None
    ) -> Json | None:
        for resource in filter(self._is_served, resources):
            obj = self._api.peek(resource, namespace or "default", name)
            if obj and uid in (None, obj["metadata"]["uid"]):
                return obj
        if namespace:
            return None
        named = [obj for obj in self._all(resources) if obj["metadata"]["name"] == name]
        if len(named) > 1:
            homes = ", ".join(obj["metadata"]["namespace"] for obj in named)
            raise ValueError(f"{name!r} is in several namespaces ({homes}): say which")
        return named[0] if named else None

    def _on_job(self, _: str, __: Resource, old: Json | None, new: Json | None) -> None:
        if old and new is None:
            self._deleted[old["metadata"]["uid"]] = old
            if len(self._deleted) > _REMEMBERED_JOBS:
                del self._deleted[next(iter(self._deleted))]


def _read(manifest: Manifest) -> list[Json]:
    if isinstance(manifest, dict):
        return [copied(manifest)]
    from jobcore_fake.manifests import read_documents

    if isinstance(manifest, os.PathLike):
        return read_documents(Path(manifest).read_bytes())
    if not isinstance(manifest, str):
        raise TypeError(f"a manifest is a dict, YAML text or a Path, not {type(manifest).__name__}")
    if "\n" not in manifest and manifest.endswith((".yaml", ".yml", ".json")):
        return read_documents(Path(manifest).read_bytes())
    return read_documents(manifest)


def _identify(reference: Reference, namespace: str | None) -> tuple[str, str | None, str | None]:
    if isinstance(reference, str):
        return reference, namespace, None
    if not isinstance(reference, dict) or "name" not in reference.get("metadata", ()):
        raise TypeError(f"give a name, or an object's JSON, not {type(reference).__name__}")
    metadata = reference["metadata"]
    return metadata["name"], metadata.get("namespace", namespace), metadata.get("uid")


def _is_named(obj: Json, name: str, namespace: str | None) -> bool:
    metadata = obj["metadata"]
    return bool(metadata["name"] == name and namespace in (None, metadata.get("namespace")))


def _not_found(resource: Resource, name: str) -> Json:
    raise ApiError(404, "NotFound", f'{resource} "{name}" not found')
