"""Generated CRDs: a random schema, with the tree of fields that requests may set under it."""

import json
from zlib import crc32

from tests.fake.differential.builtin import Rare, Subject

_SCALARS = [
    ({"type": "string"}, ("x", "y", "", Rare(1))),
    ({"type": "string", "enum": ["x", "y"]}, ("x", "y", Rare("z"))),
    ({"type": "string", "maxLength": 2, "pattern": "^[a-z]*$"}, ("x", "y", Rare("abc"), Rare("A"))),
    ({"type": "string", "format": "ipv4"}, ("10.0.0.1", "10.0.0.2", Rare("10.0"))),
    ({"type": "integer", "minimum": 0, "maximum": 5}, (0, 1, 2, Rare(6), Rare("1"))),
    ({"type": "number"}, (0.5, 1.5, 2, Rare(True))),
    ({"type": "boolean"}, (True, False, Rare("no"))),
    ({"x-kubernetes-int-or-string": True}, (1, "x", Rare(False))),
]
_FREE = {"a": ("x", 1, {"b": ("x", "y")}), "b": ["x", "y"]}


def _scalar(random):
    schema, values = random.choice(_SCALARS)
    schema = schema | ({"default": values[0]} if random.random() < 0.25 else {})
    return schema | ({"nullable": True} if random.random() < 0.15 else {}), values


def _struct(random, depth):
    fields = {name: _any(random, depth - 1) for name in random.sample("abcd", random.randint(1, 3))}
    schema = {"type": "object", "properties": {name: each[0] for name, each in fields.items()}}
    tree = {name: each[1] for name, each in fields.items()}
    for keyword, value in [
        ("required", [min(fields)]),
        ("x-kubernetes-map-type", "atomic"),
        ("x-kubernetes-preserve-unknown-fields", True),
    ]:
        schema |= {keyword: value} if random.random() < 0.12 else {}
    if "required" not in schema and random.random() < 0.15:
        schema["default"] = {}
    return schema, tree | ({"unknown": ("x",)} if random.random() < 0.1 else {})


def _map(random, depth):
    values, tree = _any(random, depth - 1)
    atomic = {"x-kubernetes-map-type": "atomic"} if random.random() < 0.3 else {}
    return {"type": "object", "additionalProperties": values, **atomic}, {"k": tree, "l": tree}


def _list(random, depth):
    list_type = random.choice(["atomic", "set", "map", "map"])
    schema = {"type": "array", "x-kubernetes-list-type": list_type}
    if list_type == "set":
        return schema | {"items": {"type": "string"}}, ["x", "y", "z", ("w", Rare("x"))]
    if list_type == "atomic":
        items, tree = _any(random, depth - 1)
        return schema | {"items": items, "maxItems": 2}, [tree] * 3
    value, tree = _any(random, depth - 1)
    properties = {"name": {"type": "string"}, "port": {"type": "integer", "default": 1}}
    items = {"type": "object", "required": ["name"], "properties": properties | {"value": value}}
    schema["x-kubernetes-list-map-keys"] = random.choice([["name"], ["name", "port"]])
    trees = [{"name!": (name, Rare("p")), "port": (1, 2), "value": tree} for name in "pqr"]
    return schema | {"items": items}, trees


def _any(random, depth):
    if depth <= 0 or random.random() < 0.3:
        return _scalar(random)
    if random.random() < 0.1:
        return {"type": "object", "x-kubernetes-preserve-unknown-fields": True}, _FREE
    return random.choice([_struct, _map, _list, _list])(random, depth)


def custom_subject(random):
    (spec, fields), (status, status_fields) = _struct(random, 3), _struct(random, 2)
    version = {"name": "v1", "served": True, "storage": True}
    version["schema"] = {
        "openAPIV3Schema": {"type": "object", "properties": {"spec": spec, "status": status}}
    }
    has_status = random.random() < 0.8
    version |= {"subresources": {"status": {}}} if has_status else {}
    group = f"g{crc32(json.dumps(version).encode()):x}.example.com"
    names = {"kind": "Thing", "plural": "things"}
    definition = {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"things.{group}"},
        "spec": {"group": group, "scope": "Namespaced", "names": names, "versions": [version]},
    }
    trees = {"spec": fields, "status": status_fields}
    in_status = status_fields if has_status else None
    return Subject(f"{group}/v1", "things", "Thing", {}, trees, in_status, definition=definition)
