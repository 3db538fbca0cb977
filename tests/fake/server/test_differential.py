"""The same requests to the fake and to a real kube-apiserver must get the same replies."""

import asyncio

import pytest

from jobcore_fake import FakeCluster
from jobcore_fake.api import ApiServer
from jobcore_fake.server import serve
from tests.fake.server import requests_of_any_kind, requests_of_charts, requests_of_jobs
from tests.fake.server.transcript import Transcript, differences

SCENARIOS = [
    *requests_of_jobs.SCENARIOS,
    *requests_of_any_kind.SCENARIOS,
    *requests_of_charts.SCENARIOS,
]


def play(scenario, kubeconfig):
    api = Transcript(kubeconfig, "differential-" + scenario.__name__.replace("_", "-"))
    with api.http:
        api.post("/api/v1/namespaces", {"metadata": {"name": api.namespace}})
        scenario(api)
    return api.entries


@pytest.mark.cluster
@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda scenario: scenario.__name__)
async def test_the_fake_answers_as_a_real_server_does(scenario, control_plane):
    # An API server alone, as the real one is: no controller reacts to the requests.
    bare = FakeCluster(controller=False, kubelet=False)
    bare.api = ApiServer(bare.clock)
    async with bare, serve(bare, skip_time=False) as server:
        real, fake = await asyncio.gather(
            asyncio.to_thread(play, scenario, control_plane.kubeconfig),
            asyncio.to_thread(play, scenario, server.kubeconfig),
        )
    report = [
        "\n    ".join([request, *lines])
        for (request, theirs), (_, ours) in zip(real, fake, strict=True)
        if (lines := list(differences(theirs, ours)))
    ]
    if report:
        pytest.fail("\n".join(report), pytrace=False)
