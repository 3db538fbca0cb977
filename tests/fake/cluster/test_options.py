"""Ways in that need no private name."""

import inspect

import pytest

from jobcore import JOBS, Controller
from jobcore_fake import FakeBackend, FakeCluster
from jobcore_fake.cluster.options import ClusterOptions, ControllerOptions, MountOptions
from jobcore_fake.server import mount_respx
from tests.fake.node.specs import job, pod_spec


def keywords(function):
    parameters = inspect.signature(function).parameters.values()
    return {each.name for each in parameters if each.kind is each.KEYWORD_ONLY}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (ControllerOptions, keywords(Controller) - {"kind"}),
        (ClusterOptions, keywords(FakeCluster) | keywords(Controller)),
        (MountOptions, keywords(mount_respx)),
    ],
)
def test_the_typed_options_are_the_real_keywords(options, expected):
    assert options.__optional_keys__ == expected


async def test_a_backend_works_without_a_cluster():
    backend = FakeBackend()
    assert (await backend.create(JOBS, "default", job()))["spec"]["backoffLimit"] == 6
    await backend.clock.advance(90)
    assert await backend.server_time() == 1_767_225_690


async def test_a_test_can_stand_in_for_a_scheduler(cluster):
    await cluster.submit(job(template=pod_spec(schedulerName="mine")))
    await cluster.bind(cluster.pods()[0], "fake-node")
    assert (await cluster.run_until_finished("job")).outcome == "Complete"
