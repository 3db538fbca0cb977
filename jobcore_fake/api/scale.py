"""The scale subresource: an autoscaling/v1 Scale that stands for one field of its object."""

from __future__ import annotations

from typing import Any, NamedTuple, Unpack

from jobcore import Json, Resource
from jobcore.model.selector import Selector
from jobcore.model.wire import PatchType
from jobcore_fake.api import errors
from jobcore_fake.api.kinds.kind import Kind
from jobcore_fake.api.patches import patched
from jobcore_fake.api.patches.merge import merge_patch
from jobcore_fake.api.schema_table import RESOURCES
from jobcore_fake.api.served import Served
from jobcore_fake.api.server import ApiServer
from jobcore_fake.api.store import Table
from jobcore_fake.api.writes import WriteOptions, check_target, decode

_SCALES = Resource("autoscaling", "v1", "scales", "Scale")
_SHOWN = ("name", "namespace", "uid", "resourceVersion", "creationTimestamp")
_BUILT_IN = {
    "specReplicasPath": ".spec.replicas",
    "statusReplicasPath": ".status.replicas",
    "labelSelectorPath": ".spec.selector",
}


class _ScaleKind(Kind):
    served = Served(_SCALES, "scale")


_KIND = _ScaleKind(Table(_SCALES))


def scale_paths(served: Served) -> Json | None:
    """Where a resource keeps what a Scale shows, or None if it cannot be scaled."""
    if served.definition:
        paths: Json | None = (served.definition.get("subresources") or {}).get("scale")
        return paths
    listed = RESOURCES.get(f"{served.resource.api_version} {served.resource.plural}", {})
    return _BUILT_IN if "scale" in listed.get("subresources", ()) else None


class ScaleOf(NamedTuple):
    """The Scale of one object. Each method returns the Scale as it then is."""

    api: ApiServer
    resource: Resource
    namespace: str | None
    name: str
    paths: Json

    def get(self) -> Json:
        obj = self.api.get(self.resource, self.namespace, self.name)
        if _at(obj, self.paths["specReplicasPath"]) is None:
            path = self.paths["specReplicasPath"]
            message = f'Internal error occurred: the spec replicas field "{path}" does not exist'
            raise errors.internal(message)
        return self._shown(obj)

    def update(self, body: object, **options: Unpack[WriteOptions]) -> Json:
        scale = decode(_KIND, body, None, options)
        check_target(scale["metadata"], self.namespace or "", self.name)
        old = self.api.get(self.resource, self.namespace, self.name)
        new: Any = merge_patch(old, self._as_change(scale))
        options["field_validation"] = "Ignore"
        where = self.resource, self.namespace, self.name
        return self._shown(self.api.update(*where, new, subresource="scale", **options))

    def patch(self, body: object, patch_type: PatchType, **options: Unpack[WriteOptions]) -> Json:
        current = self._shown(self.api.get(self.resource, self.namespace, self.name))
        return self.update(patched(_KIND, current, body, patch_type), **options)

    def apply(self, body: Json, *, force: bool, **options: Unpack[WriteOptions]) -> Json:
        change = self._as_change(decode(_KIND, body, None, options))
        change |= {"apiVersion": self.resource.api_version, "kind": self.resource.kind}
        where = self.resource, self.namespace, self.name
        obj, _ = self.api.apply(*where, change, force=force, subresource="scale", **options)
        return self._shown(obj)

    def _as_change(self, scale: Json) -> Json:
        change = scale.get("spec", {}).get("replicas", 0)
        for key in reversed(self.paths["specReplicasPath"].split(".")[1:]):
            change = {key: change}
        meta = scale["metadata"]
        given = {key: meta[key] for key in ("name", "uid", "resourceVersion") if key in meta}
        return {**change, "metadata": given}

    def _shown(self, obj: Json) -> Json:
        wanted, actual, selector = (_at(obj, self.paths.get(name)) for name in _BUILT_IN)
        if isinstance(selector, dict):
            is_plain = self.resource.plural == "replicationcontrollers"
            selector = str(Selector.from_json({"matchLabels": selector} if is_plain else selector))
        return _KIND.type_meta | {
            "metadata": {key: obj["metadata"][key] for key in _SHOWN if key in obj["metadata"]},
            "spec": {"replicas": wanted} if wanted else {},
            "status": {"replicas": actual or 0} | ({"selector": selector} if selector else {}),
        }


def _at(obj: Any, path: str | None) -> Any:
    if not path:
        return None
    for key in path.split(".")[1:]:
        obj = obj.get(key) if isinstance(obj, dict) else None
    return obj
