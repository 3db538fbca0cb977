import copy
import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jobcore import BATCH_JOBS, JOBS, LEASES, PODS, Resource
from jobcore_fake.api.schema import check_schema, prune, shape_of

CONTAINER = "spec.template.spec.containers[0]"


def job(spec=None, pod=None, container=None):
    containers = [{"name": "main", "image": "busybox"} | (container or {})]
    template = {"spec": {"containers": containers} | (pod or {})}
    return {"metadata": {"name": "a"}, "spec": {"template": template} | (spec or {})}


def complaints(obj, resource=JOBS):
    return [str(error) for error in check_schema(resource, obj)]


def test_a_clean_object_passes_and_is_not_copied():
    clean = job(container={"resources": {"limits": {"cpu": 0.5, "memory": "1Gi", "a/b": 1}}})
    assert complaints(clean) == []
    assert prune(JOBS, clean) is clean


@pytest.mark.parametrize(
    ("obj", "field", "meant"),
    [
        (job({"backofLimit": 1}), "spec.backofLimit", "backoffLimit"),
        (job({"backoff_limit": 1}), "spec.backoff_limit", "backoffLimit"),
        (job({"Completions": 1}), "spec.Completions", "completions"),
        (job(container={"commands": []}), f"{CONTAINER}.commands", "command"),
        (job({"restartPolicy": "Never"}), "spec.restartPolicy", "spec.template.spec.restartPolicy"),
        (job(pod={"backoffLimit": 1}), "spec.template.spec.backoffLimit", "spec.backoffLimit"),
        (job(pod={"env": []}), "spec.template.spec.env", "spec.template.spec.containers[].env"),
    ],
)
def test_an_unknown_field_is_given_its_likely_meaning(obj, field, meant):
    [complaint] = complaints(obj)
    assert complaint.startswith(f'unknown field "{field}": did you mean "{meant}"?')


def test_an_unknown_field_like_no_other_lists_the_known_ones():
    [complaint] = complaints(job({"zzz": 1}))
    assert "allowed here: activeDeadlineSeconds, backoffLimit," in complaint


@pytest.mark.parametrize(
    ("value", "advice"),
    [
        (8080, "8080: must be a string; put it in quotes"),
        (True, "true: must be a string; put it in quotes (YAML reads yes"),
        (datetime.date(2026, 1, 2), '"2026-01-02": must be a string; put it in quotes'),
    ],
)
def test_an_unquoted_value_in_env(value, advice):
    [complaint] = complaints(job(container={"env": [{"name": "A", "value": value}]}))
    assert complaint.startswith(f"{CONTAINER}.env[0].value: Invalid value: {advice}")


@pytest.mark.parametrize(
    ("obj", "allowed"),
    [
        (job({"backoffLimit": "3"}), "whole number up to 2147483647; remove the quotes"),
        (job({"backoffLimit": 2**31}), "whole number up to 2147483647"),
        (job({"backoffLimit": 1.5}), "whole number up to 2147483647"),
        (job({"backoffLimit": True}), "whole number up to 2147483647"),
        (job({"suspend": "true"}), "true or false; remove the quotes"),
        (job(container={"command": "ls -l"}), "a list, and each item a string"),
        (job(container={"env": {"A": "b"}}), "a list, and each item a mapping of EnvVar fields"),
        (job(container={"resources": {"limits": {"memory": "1GB"}}}), "500m, 1G or 256Mi"),
        ({"metadata": {"labels": {1: "a"}}}, "a mapping of names, each to a string"),
        ({"status": {"startTime": "2026-13-01T00:00:00Z"}}, "such as 2026-01-02T15:04:05Z"),
    ],
)
def test_a_wrong_type_says_what_is_allowed(obj, allowed):
    [error] = check_schema(JOBS, obj)
    assert error.type == "TypeInvalid"
    assert error.detail.endswith(allowed)


def test_a_lease_needs_microseconds():
    assert complaints({"spec": {"renewTime": "2026-01-01T00:00:00.000000Z"}}, LEASES) == []
    assert len(complaints({"spec": {"renewTime": "2026-01-01T00:00:00Z"}}, LEASES)) == 1


def test_a_secret_holds_base64_and_is_not_quoted():
    secrets = Resource("", "v1", "secrets", "Secret")
    assert complaints({"data": {"a": "aGk=", "b": "hi!"}}, secrets) == [
        "data[b]: Invalid value: must be base64 text"
    ]


def test_many_unknown_fields_do_not_hide_a_wrong_type():
    errors = check_schema(JOBS, {f"x{n}": 1 for n in range(500)} | {"spec": 1})
    assert [error.type for error in errors] == ["TypeInvalid"] + ["Unknown"] * 100


def test_pruning_drops_unknown_and_null_fields_and_zeroes_null_items():
    given = job({"typo": 1, "completions": None}, {"nodeSelector": {"a": None}}, {"args": [None]})
    before = copy.deepcopy(given)
    assert prune(JOBS, given) == job({}, {"nodeSelector": {"a": ""}}, {"args": [""]})
    assert given == before


def test_a_batch_job_is_a_job_with_a_ledger():
    with_ledger = job() | {"status": {"ledger": "x", "failed": 1}}
    assert complaints(with_ledger, BATCH_JOBS) == []
    assert len(complaints(with_ledger, JOBS)) == 1
    assert len(complaints(job({"typo": 1}), BATCH_JOBS)) == 1


def test_an_unknown_kind_allows_anything():
    widgets, widget = Resource("example.com", "v1", "widgets", "Widget"), {"spec": {"a": None}}
    assert complaints(widget, widgets) == []
    assert prune(widgets, widget) is widget


def test_merge_keys():
    pod = shape_of(PODS)
    containers = pod.child("spec").child("containers")
    lists = [
        containers,
        containers.items.child("ports"),
        containers.items.child("args"),
        pod.child("metadata").child("ownerReferences"),
        pod.child("metadata").child("finalizers"),
    ]
    assert [(shape.merges, shape.merge_key) for shape in lists] == [
        (True, "name"),
        (True, "containerPort"),
        (False, None),
        (True, "uid"),
        (True, None),
    ]


KEYS = st.sampled_from(["metadata", "labels", "spec", "template", "containers", "name", "x"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=8,
)


@settings(derandomize=True, deadline=None, database=None)
@given(st.dictionaries(KEYS, VALUES, max_size=3))
def test_pruning_removes_exactly_the_unknown_fields(obj):
    wrong = [error.field for error in check_schema(JOBS, obj) if error.type == "TypeInvalid"]
    assert [error.field for error in check_schema(JOBS, prune(JOBS, obj))] == wrong
