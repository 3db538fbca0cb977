"""Whatever a user sends, the answer is an object or an ApiError, and a refusal stores nothing."""

from contextlib import suppress
from copy import deepcopy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jobcore import CONFIG_MAPS, EVENTS, JOBS, LEASES, NAMESPACES, PODS, SECRETS, ApiError
from jobcore_fake.api import CRDS, QUOTAS, ApiServer
from jobcore_fake.system import start_system
from jobcore_fake.time.clock import VirtualClock
from tests.fake.api.objects import WIDGETS, widget, widget_definition
from tests.validation.damage import FULL_JOB_SPEC, damaged

METADATA = {
    "name": "a",
    "generateName": "a-",
    "labels": {"a": "b"},
    "finalizers": ["x/a"],
    "ownerReferences": [{"apiVersion": "v1", "kind": "X", "name": "a", "uid": "a"}],
}
CONDITIONS = [{"type": "A", "status": "True", "lastTransitionTime": "2020-01-01T00:00:00Z"}]
JOB_STATUS = {
    "conditions": CONDITIONS,
    "startTime": "2020-01-01T00:00:00Z",
    "completedIndexes": "0",
    "failedIndexes": "1",
    "uncountedTerminatedPods": {"failed": ["a"]},
}
SCOPES = {"matchExpressions": [{"scopeName": "PriorityClass", "operator": "In", "values": ["a"]}]}
BODIES = {
    JOBS: {"spec": FULL_JOB_SPEC, "status": JOB_STATUS},
    PODS: {"spec": FULL_JOB_SPEC["template"]["spec"], "status": {"conditions": CONDITIONS}},
    CONFIG_MAPS: {"data": {"a": "b"}, "binaryData": {"b": "eA=="}},
    SECRETS: {"data": {"a": "eA=="}, "stringData": {"b": "c"}, "type": "Opaque"},
    EVENTS: {"involvedObject": {"namespace": "default"}, "count": 1},
    LEASES: {"spec": {"leaseDurationSeconds": 1}},
    NAMESPACES: {"spec": {"finalizers": ["x/a"]}, "status": {"phase": "Active"}},
    QUOTAS: {"spec": {"hard": {"cpu": 1}, "scopeSelector": SCOPES}, "status": {"used": {"cpu": 1}}},
    CRDS: widget_definition() | {"status": {"conditions": CONDITIONS, "storedVersions": ["v1"]}},
    WIDGETS: widget(tags=["a"], code="a", notes={"a": "b"}) | {"status": {"seen": 1}},
}
VERBS = ("create", "update", "merge", "strategic", "status", "apply")


def valid(resource):
    kind = {"apiVersion": resource.api_version, "kind": resource.kind}
    return kind | BODIES[resource] | {"metadata": METADATA | BODIES[resource].get("metadata", {})}


def send(resource, verb, body):
    api = ApiServer(VirtualClock())
    start_system(api)
    if resource == WIDGETS:
        api.create(CRDS, None, widget_definition())
    target = resource, "default", valid(resource)["metadata"]["name"]
    options = {"field_validation": "Warn"}
    if verb != "create":
        api.apply(*target, valid(resource), manager="me")
    version, before = api.resource_version, deepcopy(body)
    try:
        match verb:
            case "create":
                api.create(resource, "default", body, **options)
            case "update":
                api.update(*target, body, **options)
            case "status":
                api.patch(*target, body, subresource="status", **options)
            case "apply":
                api.apply(*target, body, manager="me", **options)
            case _:
                api.patch(*target, body, patch_type=verb, **options)
    except ApiError:
        assert api.resource_version == version
    assert body == before
    # What was accepted must not break a later request.
    for later in (WIDGETS, PODS):
        with suppress(ApiError):
            api.create(later, "default", valid(later))
    with suppress(ApiError):
        api.delete(*target)


@pytest.mark.parametrize("resource", BODIES, ids=str)
def test_a_damaged_body(resource):
    @settings(max_examples=100, derandomize=True, deadline=None, database=None)
    @given(st.sampled_from(VERBS), damaged(valid(resource)))
    def check(verb, body):
        send(resource, verb, body)

    check()


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(
    damaged(
        [
            {"op": "copy", "from": "/metadata/name", "path": "/metadata/finalizers/0"},
            {"op": "test", "path": "/spec/parallelism", "value": 2},
            {"op": "replace", "path": "/metadata/finalizers/0", "value": "x/b"},
        ]
    )
)
def test_a_damaged_json_patch(operations):
    send(JOBS, "json", operations)
