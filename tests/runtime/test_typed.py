"""Typed objects: the CRD of a class, and what a reconciler reads and writes through one."""

import enum
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path
from types import new_class
from typing import Annotated, Any, Literal

import pytest
from attrs import Factory, define, evolve, field, frozen, make_class
from kubernetes_asyncio.client import (
    V1ConfigMap,
    V1Container,
    V1Deployment,
    V1Job,
    V1JobSpec,
    V1ObjectMeta,
    V1PodSpec,
    V1PodTemplateSpec,
    V1ResourceRequirements,
)

from jobcore import CONFIG_MAPS, DEPLOYMENTS, JOBS, ApiError, how_job_ended
from jobcore.conversion import with_unknown_fields
from jobcore.runtime import Finalizer, Manager, Reconciler, Watched, find_condition
from jobcore.typed import CustomResource, Misfit, ObjectMeta, Schema, StatusCondition

ROOT = Path(__file__).parents[2]


class Tier(enum.StrEnum):
    FREE = "free"
    PAID = "paid"


@define
class Port:
    name: str
    number: Annotated[int, Schema(minimum=1, maximum=65535)] = 80


@define
class Spec:
    """What to serve."""

    host_name: Annotated[str, Schema(max_length=20, rules={"self == oldSelf": "is fixed"})]
    """Where clients find it."""
    tier: Annotated[Tier, Schema(column="Tier")] = Tier.FREE
    mode: Literal["a", "b"] | None = None
    ports: Annotated[list[Port], Schema(keys=["name"])] = Factory(list)
    tags: set[str] = Factory(set)
    weights: dict[str, float] = Factory(dict)
    share: int | str | None = None
    since: datetime | None = None
    key: bytes | None = None
    extra: dict[str, Any] | None = None
    cluster_ip: Annotated[str | None, Schema(name="clusterIP")] = None
    resources: V1ResourceRequirements | None = None


@define
class Status:
    phase: str = "New"
    visits: int | None = None
    conditions: list[StatusCondition] = Factory(list)


class Site(CustomResource[Spec, Status], api_version="example.com/v1", conditions=["Ready"]):
    """A web site."""


def schema_in(crd):
    return crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]


def loose_crd():
    """As if the cluster had a newer CRD than the operator's class."""
    crd = Site.crd()
    free = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    schema_in(crd)["properties"] = {"spec": free, "status": free}
    return crd


def site(name, **spec):
    return {
        "apiVersion": "example.com/v1",
        "kind": "Site",
        "metadata": {"name": name},
        "spec": spec,
    }


def test_the_crd_says_what_the_class_says():
    crd = Site.crd()
    spec = schema_in(crd)["properties"]["spec"]
    fields = spec["properties"]
    assert (schema_in(crd)["description"], spec["description"]) == ("A web site.", "What to serve.")
    assert (schema_in(crd)["required"], spec["required"]) == (["spec"], ["hostName"])
    assert fields["hostName"] == {
        "type": "string",
        "description": "Where clients find it.",
        "maxLength": 20,
        "x-kubernetes-validations": [{"rule": "self == oldSelf", "message": "is fixed"}],
    }
    assert fields["tier"] == {"type": "string", "enum": ["free", "paid"], "default": "free"}
    assert fields["ports"]["x-kubernetes-list-map-keys"] == ["name"]
    assert fields["ports"]["items"]["properties"]["number"]["maximum"] == 65535
    assert fields["tags"]["x-kubernetes-list-type"] == "set"
    assert fields["share"] == {"x-kubernetes-int-or-string": True}
    columns = crd["spec"]["versions"][0]["additionalPrinterColumns"]
    assert [each["name"] for each in columns] == ["Ready", "Tier", "Age"]


@pytest.mark.parametrize(
    "where",
    ["fake", pytest.param("real", marks=[pytest.mark.cluster, pytest.mark.jobcore(real=True)])],
)
def test_every_type_comes_back_from_a_server_as_it_went(jobcore_sync_cluster, where):
    spec = Spec(
        *("a.example", Tier.PAID, "b", [Port("web")], {"y", "x"}, {"eu": 1.0}, "5%"),
        *(datetime(2026, 1, 2, tzinfo=UTC), b"\xff", {"any": [1, {"x": "y"}]}, "10.0.0.1"),
        V1ResourceRequirements(limits={"cpu": "1"}),
    )
    stored = jobcore_sync_cluster.submit(Site(ObjectMeta(name="a"), spec))
    assert stored["spec"]["clusterIP"] == "10.0.0.1"
    back = jobcore_sync_cluster.get(Site, "a")
    assert (back.spec, back.status, type(back.spec.tier)) == (spec, Status(), Tier)
    with pytest.raises(ApiError, match="is fixed"):
        jobcore_sync_cluster.patch(stored, {"spec": {"hostName": "b.example"}})


@define
class Tree:
    children: list["Tree"] = Factory(list)


@pytest.mark.parametrize(
    ("annotation", "words"),
    [
        (complex, "the type complex"),
        (dict[int, str], "the type dict"),
        (tuple[int, str], "the type tuple"),
        (int | list[int], "the type int | list"),
        (Literal["a", 1], "a choice among"),
        (set[Port], "a set only of"),
        (list[str | None], "cannot be None"),
        (str | None, "the default None"),
        (Annotated[str, Schema(minimum=1)], "cannot have a minimum"),
        (Tree, "Tree, which contains itself"),
    ],
)
def test_what_kubernetes_cannot_express_is_refused_by_name(annotation, words):
    odd = make_class("Odd", {"field": field(type=annotation)})
    with pytest.raises(TypeError, match=r"^(Odd\.field|Tree\.children): ") as refusal:

        class Kind(CustomResource[odd, None], api_version="example.com/v1"):
            pass

    assert words in str(refusal.value)


def kind_of(spec, status=None, name="Kind", **keywords):
    keywords["api_version"] = "example.com/v1"
    return new_class(name, (CustomResource[spec, status],), keywords)


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"a": field(type=list[str], default=[])}, "would share this default"),
        ({"a": field(type=Port, default=Port("web"))}, "would share this default"),
        ({"a": field(type=int, default=1, init=False)}, "init=False"),
        ({"a_b": field(type=int), "aB": field(type=int)}, "also called aB"),
    ],
)
def test_a_field_that_would_be_read_wrongly_is_refused(fields, words):
    with pytest.raises(TypeError, match=words):
        kind_of(make_class("Odd", fields))


def test_a_field_beside_the_spec_is_refused():
    with pytest.raises(TypeError, match=r"Kind\.data would not be stored"):

        class Kind(CustomResource[Port, None], api_version="example.com/v1"):
            data: str = ""


def test_the_default_plural_is_english():
    kinds = (kind_of(Port, name=name) for name in ("Policy", "Gateway", "Class", "Batch"))
    assert [each.resource.plural for each in kinds] == [
        *("policies", "gateways", "classes", "batches")
    ]


def test_a_time_with_no_zone_is_not_taken_for_local_time():
    with pytest.raises(ValueError, match="has no zone"):
        Site(ObjectMeta(name="a"), Spec("a", since=datetime.fromisoformat("2026-01-02"))).to_json()


@frozen
class Base:
    size: "int" = 1


@frozen(kw_only=True)
class Derived(Base):
    _key: "str"


async def test_a_cluster_scoped_kind_with_no_status_and_an_unusual_spec(jobcore_cluster):
    kind, seen = kind_of(Derived, namespaced=False), []

    async def reconcile(each, client):
        seen.append((each.spec, each.status))
        await client.replace(kind, evolve(each, spec=Derived(size=2, key="k")))

    await jobcore_cluster.submit(kind(ObjectMeta(name="a"), Derived(key="k")))
    async with Manager(jobcore_cluster.backend, Reconciler(kind, reconcile)):
        await jobcore_cluster.run_until_idle()
    assert seen == [(Derived(size=1, key="k"), None), (Derived(size=2, key="k"), None)]


async def test_an_apply_of_the_instance_that_was_read_writes_no_status(jobcore_cluster):
    async def reconcile(each, client):
        each.metadata.labels["seen"] = "yes"
        await client.apply(Site, each)
        each.status.visits = 1
        with pytest.raises(ValueError, match="ignored status"):
            await client.apply(Site, each)

    await jobcore_cluster.submit(Site(ObjectMeta(name="a"), Spec("a")))
    async with Manager(jobcore_cluster.backend, Reconciler(Site, reconcile)):
        await jobcore_cluster.run_until_idle()
    assert jobcore_cluster.get(Site, "a").metadata.labels == {"seen": "yes"}


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ({"hostName": "a", "since": "2026-01-02T00:00:00"}, "spec.since: must be a time with a"),
        ({}, "spec.hostName: is missing"),
        ({"hostName": 7}, "spec.hostName: must be a string, not int"),
        ({"hostName": "a", "tier": "gold"}, "spec.tier: 'gold' is not"),
        ({"hostName": "a", "mode": "c"}, "spec.mode: "),
        ({"hostName": "a", "tags": "xy"}, "spec.tags: must be a list"),
        ({"hostName": "a", "weights": {"eu": "1"}}, "spec.weights[eu]: must be a number"),
        ({"hostName": "a", "ports": [{"name": "p", "number": True}]}, "spec.ports[0].number: "),
        ({"hostName": "a", "ports": [7]}, "spec.ports[0]: must be an object"),
    ],
)
def test_a_misfit_names_its_field(spec, words):
    with pytest.raises(Misfit) as misfit:
        Site.from_json(site("a", **spec))
    assert words in str(misfit.value)


async def test_a_misfit_harms_only_itself_and_recovers(jobcore_cluster):
    cluster, seen = jobcore_cluster, []

    async def reconcile(each, client):
        seen.append([each.metadata.name, *(other.metadata.name for other in client.list(Site))])

    async def clean_up(each, client):
        seen.append(each.spec.host_name)

    await cluster.submit(loose_crd())
    bad = await cluster.submit(site("bad", hostName=7))
    await cluster.submit(site("good", hostName="a"))
    watched = Watched(CONFIG_MAPS, named_by=lambda each: each.spec.host_name)
    finalizer = Finalizer("example.com/site", clean_up)
    async with Manager(
        cluster.backend, Reconciler(Site, reconcile, watches=[watched], finalizer=finalizer)
    ):
        await cluster.run_until_idle()
        assert {*map(tuple, seen)} == {("good", "good")}
        (event,) = cluster.events(bad)
        assert (event["reason"], event["count"]) == ("InvalidObject", 1)
        assert "spec.hostName" in event["message"]
        await cluster.patch(bad, {"spec": {"hostName": "b"}})
        await cluster.delete(bad)
        assert seen[-2:] == [["bad", "bad", "good"], "b"]


async def test_fields_that_the_class_does_not_know_survive_its_writes(jobcore_cluster):
    cluster = jobcore_cluster

    async def reconcile(each, client):
        if len(each.spec.ports) == 2:
            each.spec.ports = [Port("new"), *each.spec.ports[:1], Port("last")]
            each.spec.ports[1].number, each.spec.mode = 81, None
            await client.replace(Site, each)
        await client.set_condition("Ready", True, "Fine")
        await client.set_status(each.status if each.status.visits else Status(visits=1))

    await cluster.submit(loose_crd())
    ports = [{"name": "web", "tls": True}, {"name": "old", "tls": False}]
    stored = await cluster.submit(site("a", hostName="a", mode="a", newer=1, ports=ports))
    await cluster.backend.update_status(
        Site.resource, "default", "a", stored | {"status": {"x": 1}}
    )
    async with Manager(cluster.backend, Reconciler(Site, reconcile)):
        await cluster.run_until_idle()
    stored = await cluster.backend.get(Site.resource, "default", "a")
    assert (stored["spec"]["newer"], "mode" in stored["spec"]) == (1, False)
    assert [each.get("tls") for each in stored["spec"]["ports"]] == [None, True, None]
    assert stored["status"] | {"conditions": 0} == {
        "x": 1,
        "phase": "New",
        "visits": 1,
        "conditions": 0,
    }
    assert find_condition(stored, "Ready")["status"] == "True"


def test_an_item_with_no_name_keeps_its_unknown_fields_by_its_value_or_its_place():
    known, stored = [{"n": 1}, {"n": 2}], [{"n": 1, "x": "a"}, {"n": 2, "x": "b"}]
    assert with_unknown_fields([{"n": 2}], known, stored) == [{"n": 2, "x": "b"}]
    assert with_unknown_fields([{"n": 1}, {"n": 3}], known, stored)[1] == {"n": 3, "x": "b"}


async def test_a_client_librarys_models_go_in_and_come_out(jobcore_cluster):
    cluster, jobs, endings = jobcore_cluster, JOBS.typed(V1Job), []
    pod = V1PodSpec(restart_policy="Never", containers=[V1Container(name="main", image="app")])

    async def reconcile(settings, client):
        if settings.data.get("run") and not client.owned(jobs):
            spec = V1JobSpec(template=V1PodTemplateSpec(spec=pod))
            made = await client.create(jobs, V1Job(metadata=V1ObjectMeta(name="work"), spec=spec))
            assert made.spec.backoff_limit == 6
        for job in client.owned(jobs).values():
            if ending := how_job_ended(job):
                endings.append((ending.succeeded, type(job.status.completion_time)))
                settings.data = {"run": ""}
                await client.replace(CONFIG_MAPS, settings)
                await client.delete(jobs, job, foreground=True)

    await cluster.submit(V1ConfigMap(metadata=V1ObjectMeta(name="settings"), data={"run": "1"}))
    typed = CONFIG_MAPS.typed(V1ConfigMap)
    async with Manager(cluster.backend, Reconciler(typed, reconcile, owns=[jobs])):
        await cluster.run_until_idle()
    assert ({*endings}, cluster.pods()) == ({(True, datetime)}, [])
    assert cluster.get(DEPLOYMENTS.typed(V1Deployment), "none") is None


def test_mypy_passes_the_examples_and_catches_a_misspelt_field_and_a_wrong_status(tmp_path):
    good = (ROOT / "examples/webapp_operator.py").read_text()
    assert len(good.splitlines()) <= 90
    bad = good.replace("app: app.spec.secret", "app: app.spec.secert")
    (tmp_path / "bad.py").write_text(bad.replace("now.ready_replicas or 0", '"two"'))
    programs = [*ROOT.glob("examples/[pw]*_operator.py"), tmp_path / "bad.py"]
    command = [sys.executable, "-m", "mypy", "--strict", "--no-error-summary", *programs]
    errors = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout.splitlines()
    assert len(errors) == 2, errors
    assert '"ready_replicas" to "Status" has incompatible type "str"' in errors[0]
    assert '"Spec" has no attribute "secert"' in errors[1]
