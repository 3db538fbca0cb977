from pathlib import Path

import pytest
import yaml

from jobcore_fake import FakeCluster
from tests.parity.player import Player


def load(name):
    return yaml.safe_load(Path(__file__).with_name(name).read_text())


def each_scenario(name):
    return pytest.mark.parametrize("scenario", load(name), ids=lambda scenario: scenario["name"])


RECORDED = load("recorded.yaml")


async def play(scenario):
    async with FakeCluster() as cluster:
        return await Player(cluster.api, cluster.script, scenario).play()


@each_scenario("scenarios.yaml")
async def test_a_job_ends_as_under_the_built_in_controller(scenario):
    assert await play(scenario) == RECORDED[scenario["name"]] | scenario.get("departs", {})


@each_scenario("policies.yaml")
async def test_a_policy_has_its_effect(scenario):
    seen = await play(scenario)
    for name, expected in scenario["expect"].items():
        if isinstance(expected, dict):
            assert {key: seen[name].get(key, 0) for key in expected} == expected
        else:
            assert seen[name] == expected
