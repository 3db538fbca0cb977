"""Requests about CRDs and their objects, whose answers test_answers.py compares with a server's.

Objects are made by apply, since a server delays a create for two seconds while its CRD is new.
"""

import asyncio
from contextlib import suppress

from attrs import evolve

from jobcore import ApiError
from jobcore_fake.api import CRDS
from tests.fake.api.custom_objects import (
    FREE,
    NUMBER,
    STATUS,
    TEXT,
    WHOLE,
    definition,
    fields,
    list_of,
    map_of,
    ruled,
    things,
    version,
)

SHORT = TEXT | {"maxLength": 40}
KEYED = list_of(fields(key=SHORT, value=WHOLE) | {"required": ["key"]}, "map", "key")
EMBEDDED = FREE | {"x-kubernetes-embedded-resource": True}


class Things:
    """One CRD, and requests about its object "a"."""

    def __init__(self, ask, group):
        self.ask, self.resource = ask, things(group)

    async def install(self, *versions, **content):
        await self.ask.given(CRDS, definition(self.resource, *versions))
        await self.ask.until_served(self.resource)
        await self.ask.apply("created", self.resource, {"name": "a"}, content)

    async def upgrade(self, *versions, until):
        """A real server takes a moment to read through the new schemas."""
        change = {"spec": {"versions": list(versions)}}
        await self.ask.backend.patch(CRDS, None, str(self.resource), change)
        await self.wait(until, self.resource, self.ask.namespace, "a")

    async def wait(self, test, *target):
        async with asyncio.timeout(30):
            while True:
                with suppress(ApiError):
                    if test(await self.ask.backend.get(*target)):
                        return
                await asyncio.sleep(0.02)

    async def write(self, label, value, path="/spec", **how):
        change = [{"op": "add", "path": path, "value": value}]
        await self.ask.patch(label, self.resource, "a", change, "json", show=("spec",), **how)

    async def try_each(self, cases):
        """Each case is a field's schema, and then the values to write to that field."""
        schemas = {name: schema for name, (schema, *_) in cases.items()}
        await self.install(version(fields(spec=fields(**schemas))))
        for name, (_, *values) in cases.items():
            for position, value in enumerate(values):
                await self.write(f"{name} {position}", {name: value})


async def custom_values(ask):
    either = [{"required": ["a"]}, {"required": ["b"]}]
    defaults = fields(a=TEXT | {"default": "x"}, b=TEXT | {"default": "x", "nullable": True})
    await Things(ask, "values").try_each(
        {
            "nulls": (defaults, {}, {"a": None, "b": None}),
            "nullItems": (list_of(TEXT), [None]),
            "defaultItems": (list_of(TEXT | {"default": "x"}), [None]),
            "nullableEnum": (TEXT | {"nullable": True, "enum": ["a"]}, None),
            "enum": (WHOLE | {"enum": [1]}, True),
            "anyValues": (map_of(True), {"a": {"b": 1}, "c": 1}),
            "partlyFree": (FREE | fields(a=fields()), {"a": {"b": 1}, "c": {"d": 1}}),
            "embedded": (
                EMBEDDED,
                {"apiVersion": "v1", "kind": "K", "metadata": {"name": "", "other": 1}},
                {"kind": "a b", "metadata": {"name": "a/b"}},
            ),
            "set": (list_of(WHOLE, "set"), [1, 2, 1, 1]),
            "map": (KEYED, [{"key": "a"}, {"key": "b"}, {"key": "a", "value": 1}]),
            "oneOf": (fields(a=TEXT, b=TEXT) | {"oneOf": either}, {}, {"a": "", "b": ""}),
            "anyOf": (fields(a=TEXT, b=TEXT) | {"anyOf": either}, {}, {"b": ""}),
            "allOf": (WHOLE | {"allOf": [{"minimum": 2}], "not": {"enum": [1]}}, 1),
            "cents": (NUMBER | {"multipleOf": 0.01}, 1.1, 19.99),
            "int32": (WHOLE | {"format": "int32"}, 2**31),
            "port": ({"x-kubernetes-int-or-string": True}, "http", 1.5),
            "time": (TEXT | {"format": "date-time"}, "2020-01-01t00:00:00z", "2020-01-01"),
            "duration": (TEXT | {"format": "duration"}, "3 weeks", "1y"),
            "hostname": (TEXT | {"format": "hostname"}, "my-host.local", "my-host"),
            "uri": (TEXT | {"format": "uri"}, "/a", "example.com"),
            "cidr": (TEXT | {"format": "cidr"}, "010.0.0.0/8", "10.0.0.0/33"),
            "byte": (TEXT | {"format": "byte"}, "YQ==", ""),
            "email": (TEXT | {"format": "email"}, "A <a@b>", "a..b@c"),
            "end": (TEXT | {"pattern": "^a$"}, "a\n"),
            "ascii": (TEXT | {"pattern": r"^\w$"}, "é"),
            "classes": (TEXT | {"pattern": r"^[[:alpha:]][^\W_]\Q.\E\z"}, "a1.", "a_."),
            "flags": (TEXT | {"pattern": "a(?i)b"}, "aB", "AB"),
        }
    )


async def custom_rules(ask):
    content = fields(
        text=SHORT,
        absent=SHORT,
        null=SHORT | {"nullable": True},
        ratio=NUMBER,
        start=TEXT | {"format": "date-time"},
        period=TEXT | {"format": "duration"},
        numbers=list_of(WHOLE),
        labels=map_of(SHORT),
        namespace=SHORT,
        **{"a-b": WHOLE},
    )
    value = {
        "text": "abc",
        "null": None,
        "ratio": 2,
        "start": "2020-01-01T10:00:00+02:00",
        "period": "1d",
        "numbers": [1, 2, 2],
        "namespace": "n",
        "a-b": 1,
    }
    holding = (
        "self.ratio / 4.0 == 0.5 && self.ratio > 1",
        "self.start + self.period == timestamp('2020-01-02T08:00:00Z')",
        "self.a__dash__b == 1 && self.namespace == self.__namespace__",
        "!has(self.__null__) && self.?absent.orValue('a') == 'a'",
        "self.numbers.isSorted() && self.numbers.sum() == 5 && self.numbers.max() == 2",
        "self.numbers.lastIndexOf(2) == 2 && self.text.indexOf('c') == 2",
        "self.text.find('[b-z]+') == 'bc' && self.text.findAll('b*').size() == 3",
        "isIP('::1') && !isIP('01.2.3.4') && ip('::1') == ip('0::1')",
        "cidr('10.0.0.0/8').containsIP('10.1.1.1') && !isCIDR('10.0.0.1')",
        "url('https://[::1]:80/a?x=1').getHostname() == '::1' && !isURL('a')",
        "quantity('1k') == quantity('1000') && quantity('1Gi').isGreaterThan(quantity('1G'))",
        "sets.contains(self.numbers, [1]) && self.numbers.all(i, n, n >= i)",
    )
    forbidden = {"reason": "FieldValueForbidden", "fieldPath": ".labels['a.b']", "message": "no"}
    rising = "oldSelf.orValue(5) < self"
    await Things(ask, "rules").try_each(
        {
            "holding": (ruled(content, *holding), value),
            "failing": (
                ruled(content, "self.absent == ''", "self.numbers[7] == 1", "false"),
                value,
            ),
            "computed": (ruled(content, "false", messageExpression="'is ' + self.text"), value),
            "fallback": (ruled(content, "false", messageExpression="self.absent"), value),
            "forbidden": (ruled(content, "false", **forbidden), value),
            "blocked": (ruled(SHORT, "false"), "a" * 41),
            "inMap": (map_of(ruled(WHOLE, "self > 1")), {"a": 1}),
            "optional": (ruled(WHOLE, rising, optionalOldSelf=True), 1, 6, 6),
            "fixed": (ruled(list_of(SHORT, "set"), "self == oldSelf"), [*"ab"], [*"ba"], ["a"]),
            "byKey": (
                KEYED | {"items": ruled(KEYED["items"], "self.value >= oldSelf.value")},
                [{"key": "a", "value": 2}],
                [{"key": "b", "value": 0}, {"key": "a", "value": 1}],
            ),
        }
    )


async def custom_ratcheting(ask):
    stored = {"text": "long", "atomic": [1], "keyed": [{"key": "a", "value": 1}], "ruled": 1}
    crd = Things(ask, "ratcheting")
    await crd.install(version(fields(spec=FREE)), spec=stored)
    large = WHOLE | {"minimum": 5}
    strict = fields(
        text=TEXT | {"maxLength": 2},
        atomic=list_of(large),
        keyed=KEYED | {"items": KEYED["items"] | fields(key=SHORT, value=large)},
        ruled=ruled(WHOLE, "self > 5"),
        new=WHOLE | {"default": 1},
    )
    await crd.upgrade(version(fields(spec=strict)), until=lambda obj: "new" in obj["spec"])
    await crd.write("another field", 2, "/spec/new")
    await crd.write("the field itself", "longer", "/spec/text")
    await crd.write("beside a keyed item", {"key": "b", "value": 5}, "/spec/keyed/0")
    await crd.write("beside an atomic item", 5, "/spec/atomic/0")
    await crd.write("under a rule", 2, "/spec/ruled")


async def custom_versions(ask):
    def schema(*plain, **defaults):
        spec = {name: TEXT | {"default": value} for name, value in defaults.items()}
        status = fields(phase=TEXT | {"default": "Pending"}) | {"default": {}}
        return fields(spec=fields(**dict.fromkeys(plain, TEXT), **spec), status=status)

    crd = Things(ask, "versions")
    v1, v2, name = crd.resource, evolve(crd.resource, version="v2"), str(crd.resource)
    second = version(schema("kept", "both", only2="2"), "v2", False, **STATUS)
    first = version(schema("kept", "old", both="1"), **STATUS)
    await crd.install(first, second, spec={"kept": "a", "old": "a"})
    await ask.get("read as v2", v2, "a", show=("spec",))
    await ask.apply("written as v2", v2, {"name": "b"}, {"spec": {"only2": "lost"}})

    first = version(schema("kept", "both", added="1"), storage=False, **STATUS)
    await crd.upgrade(first, second | {"storage": True}, until=lambda obj: "added" in obj["spec"])
    await ask.get("upgraded", v1, "a", show=("spec",))
    await ask.get("still stored as v1", v2, "a", show=("spec",))
    await ask.patch("rewritten", v1, "a", {"spec": {"kept": "b"}}, show=("spec",))
    await ask.get("now stored as v2", v2, "a", show=("spec",))
    await ask.get("stored versions", CRDS, name, show=("status", "storedVersions"))
    await ask.patch("v1 dropped", CRDS, name, {"spec": {"versions": [second | {"storage": True}]}})

    rival = f"rivals.{v1.group}"
    await ask.given(CRDS, definition(v1, version(FREE), names={"plural": "rivals"}))
    await crd.wait(lambda obj: len(obj["status"]["conditions"] or ()) == 2, CRDS, None, rival)
    await ask.get("name conflict", CRDS, rival, show=("status",))
    await ask.list("not served", evolve(v1, plural="rivals"), wording=False)


async def invalid_definitions(ask):
    resource = things("invalid")
    for label, schema in {
        "untyped items": list_of({}),
        "type in a branch": TEXT | {"anyOf": [TEXT | {"description": "a"}]},
        "fields and values": fields(a=TEXT) | map_of(TEXT),
        "reference": {"$ref": "#/a"},
        "unique items": list_of(TEXT) | {"uniqueItems": True},
        "lookahead": TEXT | {"pattern": "(?!a)"},
        "backreference": TEXT | {"pattern": r"(a)\1"},
        "set of objects": list_of(fields(), "set"),
        "optional key": list_of(fields(a=TEXT | {"nullable": True}), "map", "a", "b"),
        "map type": TEXT | {"x-kubernetes-map-type": "whole"},
        "empty embedded": {"type": "object", "x-kubernetes-embedded-resource": True},
        "invalid default": WHOLE | {"minimum": 1, "default": 0},
        "unpruned default": fields(a=TEXT) | {"default": {"b": 1}},
        "default against a rule": ruled(WHOLE, "self > 0") | {"default": 0},
        "misspelt in a rule": ruled(fields(a=TEXT), "self.b == ''"),
        "mistyped in a rule": ruled(fields(a=TEXT), "self.a == 1", "self.a"),
        "unknown function": ruled(TEXT, "nope(self)"),
        "no old item": list_of(ruled(WHOLE, "self == oldSelf")),
        "needless option": ruled(WHOLE, "true", optionalOldSelf=True),
        "rule's fields": ruled(fields(a=TEXT), "true", reason="Bad", fieldPath=".b"),
    }.items():
        await ask.create(label, CRDS, definition(resource, version(fields(spec=schema))))
    plain = fields(spec=fields(a=fields()))
    for label, each in {
        "metadata": version(fields(metadata=fields(labels=map_of(TEXT)))),
        "root branch": version(plain | {"oneOf": [{"properties": {"b": {}}}]}, **STATUS),
        "column": version(plain, additionalPrinterColumns=[{"type": "text", "jsonPath": "a"}]),
        "scale": version(plain, subresources={"scale": {"specReplicasPath": ".status.a"}}),
        "selectable": version(plain, selectableFields=[{"jsonPath": ".spec.a"}]),
        "warning": version(plain, deprecationWarning="old"),
        "version name": version(plain, "1.0"),
    }.items():
        await ask.create(label, CRDS, definition(resource, each))
    for label, spec in {
        "names": {"names": {"shortNames": ["T"], "listKind": "Thing"}},
        "unpruned": {"preserveUnknownFields": True},
        "webhook": {"conversion": {"strategy": "Webhook"}},
    }.items():
        await ask.create(label, CRDS, definition(resource, version(plain), **spec))
    protected = evolve(resource, group="invalid.k8s.io")
    await ask.create("protected group", CRDS, definition(protected, version(plain)))
    misspelt = definition(resource, version(fields(spec=TEXT | {"readOnly": True})))
    await ask.create("unknown keyword", CRDS, misspelt, strict=True)
