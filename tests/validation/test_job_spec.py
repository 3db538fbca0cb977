"""What the controller relies on. The wording is compared with a real server's in fake/api."""

from copy import deepcopy
from fractions import Fraction

import pytest
from hypothesis import given, settings

from jobcore.model.quantities import parse_quantity
from jobcore.validation.job_defaults import default_job_spec
from jobcore.validation.job_spec import validate_job_spec
from tests.validation.damage import FULL_JOB_SPEC, damaged, replaced

WHOLE = "must be a whole number up to 2147483647"
POD = ("template", "spec")


def complaints(spec, name="a"):
    return [str(error) for error in validate_job_spec(spec, name)]


def test_a_spec_is_valid_with_or_without_its_defaults():
    assert complaints(FULL_JOB_SPEC) == complaints(default_job_spec(FULL_JOB_SPEC)) == []


@pytest.mark.parametrize(
    ("spec", "defaults"),
    [
        ({}, {"parallelism": 1, "completions": 1, "backoffLimit": 6}),
        ({"parallelism": 0, "backoffLimit": None}, {"parallelism": 0, "completions": None}),
        ({"backoffLimitPerIndex": 0}, {"backoffLimit": 2**31 - 1}),
        ({"podFailurePolicy": {}}, {"podReplacementPolicy": "Failed"}),
    ],
)
def test_defaults(spec, defaults):
    filled = default_job_spec(spec)
    assert {field: filled.get(field) for field in defaults} == defaults


@pytest.mark.parametrize(
    ("place", "value", "complaint"),
    [
        ((), None, "spec: Invalid value: null: must be a mapping of JobSpec fields"),
        (
            ("parallelism",),
            "2",
            'spec.parallelism: Invalid value: "2": ' + WHOLE + "; remove the quotes",
        ),
        (("parallelism",), True, "spec.parallelism: Invalid value: true: " + WHOLE),
        (
            ("completions",),
            2**31,
            "spec.completions: Invalid value: 2147483648: " + WHOLE,
        ),
        (
            (*POD, "containers"),
            {},
            "spec.template.spec.containers: Invalid value: {}: "
            "must be a list, and each item a mapping of Container fields",
        ),
    ],
)
def test_a_wrong_type_is_reported(place, value, complaint):
    assert complaints(replaced(FULL_JOB_SPEC, place, value)) == [complaint]


def test_unknown_template_fields_pass():
    pod = FULL_JOB_SPEC["template"]["spec"] | {"fromTheFuture": [1]}
    assert complaints(replaced(FULL_JOB_SPEC, POD, pod)) == []


def test_a_name_must_fit_in_a_label():
    [complaint] = complaints({"template": FULL_JOB_SPEC["template"]}, "x" * 64)
    assert complaint.startswith("metadata.name: ")
    assert complaint.endswith("must be no more than 63 characters")


@settings(max_examples=500, derandomize=True, deadline=None, database=None)
@given(damaged(FULL_JOB_SPEC))
def test_no_json_makes_them_raise_or_is_changed(spec):
    before = deepcopy(spec)
    assert complaints(default_job_spec(spec)) == complaints(spec)
    assert spec == before


def test_quantities():
    amounts = ("500m", "1.5Ki", "2e3", "1E", 0.25)
    assert [*map(parse_quantity, amounts)] == [0.5, 1536, 2000, 10**18, Fraction(1, 4)]
    assert parse_quantity(1e300) == parse_quantity("9" * 5000) == 2**63 - 1
    for text in ("", "1 Gi", "1gb", "1e9999", "nan"):
        with pytest.raises(ValueError, match="must be a quantity"):
            parse_quantity(text)
