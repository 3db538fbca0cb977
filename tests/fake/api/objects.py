"""Small valid objects, which a test amends by keyword."""

from jobcore import Resource

WIDGETS = Resource("answers.example.com", "v1", "widgets", "Widget")


def container(**fields):
    return {"name": "main", "image": "busybox:1"} | fields


def pod_spec(**fields):
    return {"restartPolicy": "Never", "containers": [container()]} | fields


def pod(name="a", spec=None, **metadata):
    return {"metadata": {"name": name, **metadata}, "spec": pod_spec(**spec or {})}


def job(name="a", metadata=None, **spec):
    spec = {"template": {"spec": pod_spec()}} | spec
    return {"metadata": {"name": name} | (metadata or {}), "spec": spec}


def owned_by(owner, *, blocking=True):
    meta = owner["metadata"]
    reference = {"apiVersion": owner["apiVersion"], "kind": owner["kind"]}
    return [reference | {"name": meta["name"], "uid": meta["uid"], "blockOwnerDeletion": blocking}]


def widget(name="a", **spec):
    kind = {"apiVersion": WIDGETS.api_version, "kind": "Widget"}
    return kind | {"metadata": {"name": name}, "spec": {"size": 1} | spec}


def widget_definition(**spec):
    fields = {
        "size": {"type": "integer", "minimum": 1, "maximum": 9},
        "colour": {"type": "string", "enum": ["red", "blue"], "default": "red"},
        "code": {"type": "string", "pattern": "^[a-z]+$", "maxLength": 4},
        "tags": {"type": "array", "maxItems": 2, "items": {"type": "string"}},
        "notes": {"type": "object", "additionalProperties": {"type": "string"}},
        "free": {"type": "object", "x-kubernetes-preserve-unknown-fields": True},
    }
    parts = {
        "spec": {"type": "object", "required": ["size"], "properties": fields},
        "status": {"type": "object", "properties": {"seen": {"type": "integer"}}},
    }
    version = {
        "name": "v1",
        "served": True,
        "storage": True,
        "subresources": {"status": {}},
        "schema": {"openAPIV3Schema": {"type": "object", "properties": parts}},
    }
    names = {"plural": "widgets", "kind": "Widget"}
    usual = {"group": WIDGETS.group, "scope": "Namespaced", "names": names, "versions": [version]}
    return {"metadata": {"name": str(WIDGETS)}, "spec": usual | spec}
