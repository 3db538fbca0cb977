"""A fault has the same outcome for a process in Python as for an HTTP client."""

import asyncio
import json
import ssl
from contextlib import aclosing, asynccontextmanager, suppress
from typing import get_args

import httpx
import pytest

from jobcore import PODS, ApiError, BackendError, TransportError, WatchEvent
from jobcore.backend_wrapper import BackendWrapper
from jobcore_fake import FakeCluster, Run
from jobcore_fake.faults import Chaos, Faults
from jobcore_fake.faults.values import DISTURBANCES, FAULTS_OF, Fault
from jobcore_fake.server.chaos import PROCESS_FAULTS
from jobcore_fake.time import reactions
from tests.support.jobs import manifest

SHARED_FAULTS = [f for f in get_args(Fault) if f not in (*PROCESS_FAULTS, *DISTURBANCES)]
READS = ("get", "list", "watch", "logs")
REQUESTS = (*FAULTS_OF, "logs")
NAME = "client"


class HttpPods(BackendWrapper):
    """Sends each call for pods as one HTTP request, with no retry to hide a fault."""

    def __init__(self, http, clock):
        self.http, self.clock = http, clock

    async def request(self, call):
        method, suffix, media_type = {
            "create": ("POST", "", "json"),
            "patch": ("PATCH", "", "merge-patch+json"),
            "apply": ("PATCH", "?fieldManager=test", "apply-patch+yaml"),
            "replace": ("PUT", "", "json"),
            "update_status": ("PUT", "/status", "json"),
            "delete": ("DELETE", "", "json"),
        }.get(call.verb, ("GET", "", "json"))
        content = json.dumps(call.body) if call.body else None
        headers = {"Content-Type": f"application/{media_type}"}
        async with self.send(method, call.name + suffix, content=content, headers=headers) as reply:
            return json.loads(await reply.aread())

    async def stream(self, call):
        if call.verb == "logs":
            path = f"{call.name}/log?follow={call.options.get('follow', False)}"
        else:
            path = f"?watch=1&resourceVersion={call.options['resource_version']}"
        async with self.send("GET", path) as reply:
            async for line in reply.aiter_lines():
                if call.verb == "logs":
                    yield f"{line}\n".encode()
                elif (event := json.loads(line))["type"] == "ERROR":
                    raise error_of(event["object"])
                else:
                    yield WatchEvent(event["type"], event["object"])

    @asynccontextmanager
    async def send(self, method, path, **options):
        try:
            url = f"/api/v1/namespaces/default/pods/{path}"
            async with self.http.stream(method, url, **options) as reply:
                if reply.is_error:
                    raise error_of(json.loads(await reply.aread()))
                yield reply
        except httpx.TransportError as error:
            raise TransportError(str(error)) from None


def error_of(status):
    return ApiError(status["code"], status["reason"], status["message"], status.get("details"))


@asynccontextmanager
async def in_python(cluster):
    backends = []

    async def main(backend):
        backends.append(backend)
        await backend.list(PODS)
        await asyncio.Event().wait()

    async with Chaos(cluster) as chaos:
        chaos.start(main, NAME)
        await cluster.advance(0)
        yield chaos, backends[0]


@asynccontextmanager
async def over_http(cluster):
    with cluster.mount_respx(skip_time=False) as mount:
        options = {"base_url": mount.url, "headers": {"User-Agent": NAME}, "timeout": None}
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # The default one is slow to load.
        async with httpx.AsyncClient(verify=tls, **options) as http:
            await cluster.advance(0)
            yield mount.chaos, HttpPods(http, cluster.clock)


def pod(name, **metadata):
    spec = manifest()["spec"]["template"]["spec"]
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, **metadata}, "spec": spec}


def stored(cluster):
    return {
        each["metadata"]["name"]: each["metadata"]["resourceVersion"] for each in cluster.pods()
    }


async def first_of(stream):
    async with aclosing(stream):
        return await anext(stream)


async def make_request(cluster, backend, verb):
    current = cluster.api.get(PODS, "default", "old")
    labelled = current | {"metadata": current["metadata"] | {"labels": {"a": "b"}}}
    match verb:
        case "create":
            return await backend.create(PODS, "default", pod("new"))
        case "patch":
            return await backend.patch(PODS, "default", "old", {"metadata": {"labels": {"a": "b"}}})
        case "apply":
            return await backend.apply(PODS, "default", "new", pod("new"), field_manager="test")
        case "replace":
            return await backend.replace(PODS, "default", "old", labelled)
        case "update_status":
            noted = current | {"status": current["status"] | {"message": "noted"}}
            return await backend.update_status(PODS, "default", "old", noted)
        case "delete":
            return await backend.delete(PODS, "default", "old")
        case "get":
            return await backend.get(PODS, "default", "old")
        case "list":
            return [each["metadata"] for each in (await backend.list(PODS, "default"))["items"]]
        case "watch":
            version = str(int(current["metadata"]["resourceVersion"]) - 1)
            return await first_of(backend.watch(PODS, "default", resource_version=version))
        case "logs":
            return await first_of(backend.logs("default", "old", "main"))


@pytest.fixture(autouse=True)
def _no_pauses(monkeypatch):
    """These clients run on the cluster's loop, and need no real time to react."""
    monkeypatch.setattr(reactions, "_FULL", reactions._Pause(0, 0))


def without_managed_fields(reply):
    """A pod that is created in Python has none until its first apply."""
    text = json.dumps(reply, default=bytes.decode)
    return json.loads(text, object_hook=lambda fields: fields | {"managedFields": None})


async def outcome_of(cluster, request):
    try:
        outcome = without_managed_fields(await cluster.run_until(request))
    except BackendError as error:
        outcome = type(error).__name__, getattr(error, "code", None), str(error)
    return outcome, cluster.clock.monotonic(), stored(cluster)


@asynccontextmanager
async def running_pod():
    async with FakeCluster(controller=False, start=1e9) as cluster:
        cluster.script(Run(duration=10_000, logs="hello"))
        cluster.api.create(PODS, "default", pod("old"))
        await cluster.advance(2)
        yield cluster


async def story(connect, ask, verb):
    """What the client sees and the cluster stores: at once, on a second try, and later."""
    async with running_pod() as cluster, connect(cluster) as (chaos, backend):
        ask(chaos)
        first = await outcome_of(cluster, make_request(cluster, backend, verb))
        chaos.calm()
        retry = make_request(cluster, backend, "watch" if verb == "watch" else "list")
        second = await outcome_of(cluster, retry)
        await cluster.advance(10)
        return list(chaos.injected), first, second, stored(cluster)


def can_strike(fault, verb):
    return fault in FAULTS_OF["get" if verb == "logs" else verb]


@pytest.mark.parametrize("fault", SHARED_FAULTS)
async def test_once_has_the_same_outcome(fault):
    for verb in filter(lambda verb: can_strike(fault, verb), REQUESTS):

        def ask(chaos, verb=verb):
            chaos.once(fault, "get" if verb == "logs" else verb, seconds=5)

        injected, *rest = await story(in_python, ask, verb)
        assert [each.fault for each in injected] == [fault], verb
        assert await story(over_http, ask, verb) == (injected, *rest), verb


@pytest.mark.parametrize("fault", SHARED_FAULTS)
async def test_the_same_faults_have_the_same_outcome(fault):
    def ask(chaos):
        chaos.faults = Faults(**{fault: 1}, longest=0.001)  # Every duration is then the longest.

    for verb in REQUESTS:
        python, http = await story(in_python, ask, verb), await story(over_http, ask, verb)
        assert bool(http[0]) == can_strike(fault, verb), verb
        if fault in ("throttled", "server_error") and verb in READS:
            assert python[0] == []  # docs/faults.md: these strike reads only "over HTTP".
        else:
            assert python == http, verb


@pytest.mark.parametrize("fault", DISTURBANCES)
async def test_the_same_disturbances_have_the_same_outcome(fault):
    async def disturbed(connect):
        async with FakeCluster(start=1e9) as cluster, connect(cluster) as (chaos, _):
            chaos.faults = Faults(**{fault: 0.3}, longest=3)
            await cluster.submit(manifest(completions=3))
            await cluster.advance(5)
            return list(chaos.injected), stored(cluster)

    python = await disturbed(in_python)
    assert {each.fault for each in python[0]} == {fault}
    assert await disturbed(over_http) == python


@pytest.mark.parametrize("connect", [in_python, over_http])
async def test_a_slow_write_lands_after_its_client_stops_waiting(connect):
    async with running_pod() as cluster, connect(cluster) as (chaos, backend):
        chaos.once("slow_write", seconds=5)
        request = asyncio.create_task(make_request(cluster, backend, "create"))
        await cluster.advance(1)
        request.cancel()
        await cluster.advance(3)
        assert [*stored(cluster)] == ["old"]
        await cluster.advance(1)
        assert {*stored(cluster)} == {"old", "new"}


@pytest.mark.parametrize("connect", [in_python, over_http])
async def test_an_outage_breaks_a_followed_log(connect):
    async with running_pod() as cluster, connect(cluster) as (chaos, backend):
        cluster.script(Run(1, duration=5, logs={0: "first", 3: "second"}))
        cluster.api.create(PODS, "default", pod("talker"))
        await cluster.advance(2)
        async with aclosing(backend.logs("default", "talker", "main", follow=True)) as chunks:
            assert await cluster.run_until(anext(chunks)) == b"first\n"
            chaos.once("outage", seconds=30)
            with suppress(TransportError):
                await make_request(cluster, backend, "create")
            with pytest.raises(TransportError):
                await cluster.run_until(anext(chunks))


async def test_each_kind_of_client_in_one_cluster_meets_only_its_own_faults():
    async with (
        running_pod() as cluster,
        in_python(cluster) as (chaos, python),
        over_http(cluster) as (http_chaos, http),
    ):
        chaos.faults, http_chaos.faults = Faults(pause=1, longest=1), Faults(conflict=1)
        with pytest.raises(ApiError, match="has been modified"):
            await make_request(cluster, http, "patch")
        await cluster.run_until(make_request(cluster, python, "patch"))
        assert [each.fault for each in chaos.injected] == ["pause"]
        assert [each.fault for each in http_chaos.injected] == ["conflict"]
