"""A short run of the generated requests, and each difference that a run has ever found."""

import json
from pathlib import Path

import pytest

from tests.fake.differential.machine import compare
from tests.fake.differential.servers import FakeServer, OneObject

FOUND = [*map(json.loads, Path(__file__).with_name("found.jsonl").read_text().splitlines())]


@pytest.mark.cluster
def test_generated_requests_get_the_same_answers(control_plane):
    codes = compare(control_plane, requests=300, first_seed=0)
    assert {200, 201, 409, 422} <= codes.keys()


@pytest.mark.parametrize("found", FOUND, ids=lambda found: found["about"][1])
def test_the_fake_answers_as_the_real_server_did(found):
    obj = OneObject(FakeServer(), *found["about"])
    for request, answer in found["steps"]:
        assert obj.answer(request) == answer, request
