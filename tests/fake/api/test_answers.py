"""The fake gives the answers that a real kube-apiserver gave to the same requests.

They are kept in answers/. To record them anew: JOBCORE_RECORD=1 pytest -m cluster THIS_FILE
"""

import asyncio
import json
import os
import re
from contextlib import aclosing, asynccontextmanager, suppress
from inspect import getmembers, iscoroutinefunction
from pathlib import Path

import pytest

from jobcore import NAMESPACES, ApiError
from jobcore_fake.api import QUOTAS
from jobcore_fake.backend import FakeBackend
from tests.fake.api import custom_stories, job_stories, other_stories, pod_stories

STORIES = {
    name: story
    for module in (job_stories, pod_stories, other_stories, custom_stories)
    for name, story in getmembers(module, iscoroutinefunction)
}
VARYING = {
    "UID": r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}",
    "NOW": r"(?!2020)\d{4}-\d\d-\d\dT[\d:]{8}Z",
}


class Asker:
    """Sends requests, and keeps the part of each answer that does not vary between servers."""

    def __init__(self, backend, namespace):
        self.backend, self.namespace, self.answers = backend, namespace, {}

    async def given(self, resource, *bodies):
        for body in bodies:
            await self.backend.create(resource, self._home(resource), body)

    async def create(self, label, resource, body, strict=False, **how):
        request = self.backend.create(resource, self._home(resource), body, strict=strict)
        await self._note(label, request, **how)

    async def apply(self, label, resource, metadata, fields=None, **how):
        body = {"apiVersion": resource.api_version, "kind": resource.kind, "metadata": metadata}
        target = resource, self.namespace, metadata["name"]
        request = self.backend.apply(*target, body | (fields or {}), field_manager="test")
        await self._note(label, request, **how)

    async def get(self, label, resource, name, **how):
        await self._note(label, self.backend.get(resource, self._home(resource), name), **how)

    async def list(self, label, resource, wording=True, **query):
        async def names():
            page = await self.backend.list(resource, self.namespace, **query)
            return [item["metadata"]["name"] for item in page["items"]]

        await self._note(label, names(), wording=wording)

    async def patch(self, label, resource, name, body, patch_type="merge", **how):
        request = self.backend.patch(resource, self.namespace, name, body, patch_type=patch_type)
        await self._note(label, request, **how)

    async def update_status(self, label, resource, name, status, show=("status",)):
        body = await self.backend.get(resource, self.namespace, name) | {"status": status}
        body["metadata"]["annotations"] = {"sent": "with status"}
        request = self.backend.update_status(resource, self.namespace, name, body)
        await self._note(label, request, show=show)

    async def delete(self, label, resource, name, options=None, **how):
        request = self.backend.delete(resource, self._home(resource), name, options)
        await self._note(label, request, **how)

    @asynccontextmanager
    async def watching(self, resource):
        """Notes the events from here until the namespace has no such object left."""
        page = await self.backend.list(resource, self.namespace)
        yield
        left, since = len(page["items"]), page["metadata"]["resourceVersion"]
        events = self.answers["events"] = []
        watch = self.backend.watch(resource, self.namespace, resource_version=since)
        async with asyncio.timeout(30), aclosing(watch):
            while left:
                change, obj = await anext(watch)
                if change != "BOOKMARK":
                    fields = ("name", "finalizers", "deletionGracePeriodSeconds", "generation")
                    events.append([change, *map(obj["metadata"].get, fields)])
                    left -= change == "DELETED"

    async def until_served(self, resource):
        async with asyncio.timeout(30):
            while True:
                with suppress(ApiError):
                    return await self.backend.list(resource)
                await asyncio.sleep(0.1)

    async def until_counted(self, quota):
        async with asyncio.timeout(60):
            while True:
                status = (await self.backend.get(QUOTAS, self.namespace, quota))["status"]
                if status and status.get("used", {}).keys() == status["hard"].keys():
                    return
                await asyncio.sleep(0.1)

    def _home(self, resource):
        return self.namespace if resource.namespaced else None

    async def _note(self, label, request, show=(), wording=True):
        assert label not in self.answers
        try:
            answer = await request
        except ApiError as error:
            reason = error.reason if error.code != 500 else "with no reason"
            answer = {"refused": f"{error.code} {reason}"} | (words(error) if wording else {})
        else:
            if "metadata" in answer:
                for varying in ("resourceVersion", "managedFields"):
                    answer["metadata"].pop(varying, None)
                for step in show if answer["kind"] != "Status" else ():
                    answer = answer[step]
        text = json.dumps(answer)
        for name, pattern in VARYING.items():
            text = re.sub(pattern, name, text)
        self.answers[label] = json.loads(text)


def words(error):
    details = dict(error.details)
    causes = sorted({cause_text(cause) for cause in details.pop("causes", ())})
    if error.code == 422 and causes:
        return {"message": error.message.partition(": ")[0], "about": details, "causes": causes}
    return {"message": error.message, "about": details, "causes": causes}


def cause_text(cause):
    # A real server spells a refused structure in Go's field names, and appends a diff of pod specs.
    message = re.sub(r"value: [\[{].*[]}]: ", "value: ...: ", cause["message"].partition("\n")[0])
    return f"{cause['reason']} {cause['field']}: {message}"


async def answers_of(backend, name):
    namespace = "answers-" + name.replace("_", "-")
    await backend.create(NAMESPACES, None, {"metadata": {"name": namespace}})
    await STORIES[name](ask := Asker(backend, namespace))
    return ask.answers


def recording(name):
    return Path(__file__).with_name("answers") / f"{name}.json"


@pytest.mark.parametrize("name", STORIES)
async def test_the_fake_answers_as_recorded(api, name):
    assert await answers_of(FakeBackend(api), name) == json.loads(recording(name).read_text())


@pytest.mark.cluster
@pytest.mark.parametrize("name", STORIES)
async def test_a_real_server_answers_as_recorded(control_plane, k8s_backend, name):
    if name == "quotas":
        control_plane.start_controller_manager("resourcequota")
    try:
        answers = await answers_of(k8s_backend, name)
    finally:
        if name == "quotas":
            control_plane.stop("kube-controller-manager")
    if os.environ.get("JOBCORE_RECORD"):
        lines = (json.dumps({label: answer})[1:-1] for label, answer in answers.items())
        recording(name).write_text("{\n" + ",\n".join(lines) + "\n}\n")
    assert answers == json.loads(recording(name).read_text())
