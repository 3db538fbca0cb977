"""Short ways to write schemas, and CRDs of the kind Thing."""

from jobcore import Resource

TEXT, WHOLE, NUMBER = {"type": "string"}, {"type": "integer"}, {"type": "number"}
FREE = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
STATUS = {"subresources": {"status": {}}}


def fields(**properties):
    return {"type": "object", "properties": properties}


def list_of(items, kind=None, *keys):
    schema = {"type": "array", "items": items, "maxItems": 5}
    schema |= {"x-kubernetes-list-type": kind} if kind else {}
    return schema | ({"x-kubernetes-list-map-keys": list(keys)} if keys else {})


def map_of(values):
    return {"type": "object", "additionalProperties": values}


def ruled(schema, *rules, **options):
    return schema | {"x-kubernetes-validations": [{"rule": rule} | options for rule in rules]}


def version(schema, name="v1", storage=True, **more):
    usual = {"name": name, "served": True, "storage": storage}
    return usual | {"schema": {"openAPIV3Schema": schema}} | more


def things(group, version="v1"):
    return Resource(f"{group}.example.com", version, "things", "Thing")


def definition(resource, *versions, names=None, **more):
    names = {"plural": resource.plural, "kind": resource.kind} | (names or {})
    spec = {"group": resource.group, "scope": "Namespaced", "names": names}
    return {
        "metadata": {"name": f"{names['plural']}.{resource.group}"},
        "spec": spec | {"versions": list(versions)} | more,
    }


def thing(resource, name="a", **content):
    head = {"apiVersion": resource.api_version, "kind": resource.kind}
    return head | {"metadata": {"name": name}} | content
