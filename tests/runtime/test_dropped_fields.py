"""A field that the server would drop is an error, unless the reconciler did not write it."""

import pytest

from jobcore import JOBS, SECRETS, ApiError, Controller
from jobcore.runtime import Finalizer, Manager, Reconciler, find_condition
from jobcore_fake.api import CRDS
from jobcore_fake.faults import Chaos
from tests.runtime.support import MAPS, WIDGETS, widget, widget_definition
from tests.support.deployment import job
from tests.support.tap import Tap

TEXT = {"type": "string"}


def fields(**properties):
    return {"type": "object", "properties": properties}


def declare(api, **spec):
    condition = fields(type=TEXT, status=TEXT, reason=TEXT)
    status = fields(lastRun=TEXT, conditions={"type": "array", "items": condition})
    schema = fields(spec=fields(**spec), status=status)
    api.patch(CRDS, None, str(WIDGETS), widget_definition(schema))


def named(name="m", **content):
    return {"metadata": {"name": name}, **content}


MISTAKES = {
    'unknown field "status.last_run"': lambda _, client: client.set_status(last_run="today"),
    'unknown field "dat"': lambda _, client: client.create(MAPS, named(dat={})),
    'unknown field "spec.sise"': lambda w, client: client.patch(WIDGETS, w, {"spec": {"sise": 1}}),
    'unknown field "sepc"': lambda w, client: client.replace(WIDGETS, w | {"sepc": {}}),
    ".dat: field not declared": lambda _, client: client.apply(MAPS, named(dat={})),
    ".data[port]": lambda _, client: client.apply(MAPS, named(data={"port": 80})),
    "data[size]": lambda _, client: client.create(MAPS, named(data={"size": 1})),
    "conditions[0].message": lambda _, client: client.set_condition("A", True, "B", "words"),
}
LOST_STATUSES = {
    "patch": lambda w, client: client.patch(WIDGETS, w, {"status": {"lastRun": "today"}}),
    "replace": lambda w, client: client.replace(WIDGETS, w | {"status": {"lastRun": "today"}}),
    "apply": lambda _, client: client.apply(WIDGETS, named("w", status={"lastRun": "today"})),
}


@pytest.mark.parametrize("says", MISTAKES)
async def test_a_malformed_write_fails_the_test_at_once_and_is_an_event(cluster, says):
    declare(cluster.api)
    obj = widget(cluster.api)
    reconciler = Reconciler(WIDGETS, MISTAKES[says], owns=[MAPS])
    async with Manager(cluster.backend, reconciler, lease=("default", "operator")):
        with pytest.raises(ApiError) as caught:
            await cluster.advance(0)
    assert says in str(caught.value)
    assert [each["message"] for each in cluster.events(obj)] == [f"ApiError: {caught.value}"]


async def test_a_write_is_strict_under_faults_too(cluster):
    async def main(backend):
        async with Manager(backend, Reconciler(WIDGETS, MISTAKES['unknown field "dat"'])):
            await backend.clock.sleep(1)

    widget(cluster.api)
    async with Chaos(cluster) as chaos:
        chaos.start(main)
        with pytest.raises(ApiError, match="unknown field"):
            await cluster.advance(0)


@pytest.mark.parametrize("verb", LOST_STATUSES)
async def test_a_status_that_goes_to_the_wrong_endpoint_is_an_error(cluster, verb):
    widget(cluster.api)
    with pytest.raises(ValueError, match=r"ignored status.lastRun.*use client.set_status"):
        async with Manager(cluster.backend, Reconciler(WIDGETS, LOST_STATUSES[verb])):
            await cluster.advance(0)


@pytest.mark.parametrize(
    "write",
    [
        lambda w, client: client.patch(WIDGETS, w, {"status": {"steps": None}}),
        lambda w, client: client.patch(WIDGETS, w, {"status": {"steps": []}}),
        lambda w, client: client.replace(WIDGETS, w | {"status": {"phase": "A"}}),
    ],
)
async def test_a_removal_from_the_status_that_is_ignored_is_an_error(cluster, write):
    status = {"phase": "A", "steps": ["a"]}
    cluster.api.update_status(WIDGETS, "default", "w", widget(cluster.api) | {"status": status})
    with pytest.raises(ValueError, match=r"ignored status\.steps"):
        async with Manager(cluster.backend, Reconciler(WIDGETS, write)):
            await cluster.advance(0)


async def test_a_status_may_be_patched_where_it_is_no_subresource(cluster):
    async def patch(obj, client):
        await client.patch(WIDGETS, obj, {"status": {"steps": ("a", "b"), "old": None}})

    cluster.api.patch(CRDS, None, str(WIDGETS), widget_definition(status=False))
    widget(cluster.api)
    async with Manager(cluster.backend, Reconciler(WIDGETS, patch)):
        await cluster.run_until_idle()
    assert cluster.api.get(WIDGETS, "default", "w")["status"] == {"steps": ["a", "b"]}


async def test_a_refused_patch_does_not_quote_the_secret(cluster, caplog):
    cluster.api.create(SECRETS, "default", named(data={"key": "c2VjcmV0" * 500}))
    reconciler = Reconciler(
        SECRETS,
        lambda obj, client: client.patch(SECRETS, obj, {"dat": {}}),
        expected_errors=(ApiError,),
    )
    async with Manager(cluster.backend, reconciler):
        await cluster.advance(0)
    assert [each["message"] for each in cluster.events()] == [
        'ApiError: Secret default/m is invalid: patch: strict decoding error: unknown field "dat"'
    ]
    assert "c2VjcmV0" not in caplog.text


@pytest.mark.parametrize("resource", [WIDGETS, JOBS])
async def test_a_condition_is_stored_without_the_fields_that_its_kind_lacks(
    cluster, caplog, resource
):
    declare(cluster.api)
    widget(cluster.api)
    cluster.api.create(JOBS, "default", job("w"))
    reconciler = Reconciler(resource, lambda _, client: client.set_condition("Seen", True, "Yes"))
    async with Manager(cluster.backend, reconciler):
        await cluster.run_until_idle()
    assert find_condition(cluster.api.get(resource, "default", "w"), "Seen")["status"] == "True"
    assert caplog.text.count("has no field status.conditions[0].observedGeneration") == 1


@pytest.mark.parametrize("write", ["finalizer", "status", "replace"])
async def test_a_field_that_has_left_the_crd_blocks_no_write(cluster, write):
    async def reconcile(obj, client):
        if write == "status":
            await client.set_status(lastRun="today")
        elif write == "replace":
            await client.replace(WIDGETS, obj | {"spec": obj["spec"] | {"new": "1"}})

    before = widget(cluster.api, old="1")
    declare(cluster.api, new=TEXT)
    finalizer = Finalizer("example.com/mine", reconcile) if write == "finalizer" else None
    async with Manager(cluster.backend, Reconciler(WIDGETS, reconcile, finalizer=finalizer)):
        await cluster.run_until_idle()
    assert cluster.api.get(WIDGETS, "default", "w") != before
    assert cluster.events() == []


async def test_the_job_controller_its_events_and_its_lease_need_no_strict_keyword(cluster):
    def without_strict(write):
        def call(*arguments, patch_type=None):
            return write(*arguments, **({"patch_type": patch_type} if patch_type else {}))

        return call

    backend, manifest = Tap(cluster.api), job("j")
    del manifest["spec"]["template"]["spec"]["nodeName"]
    for verb in ("create", "patch", "update_status"):
        setattr(backend, verb, without_strict(getattr(backend, verb)))
    async with Manager(backend, Controller(backend), lease=("default", "operator")):
        assert (await cluster.run(manifest)).outcome == "Complete"
    assert cluster.events("j")
