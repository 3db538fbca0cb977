"""Jobs to wait for, and a backend whose connections misbehave."""

import asyncio
from contextlib import aclosing

from jobcore import ApiError, JobKind, Resource, TransportError
from jobcore.waiting import wait_for_job

# A custom resource that keeps neither its spec nor its status where a Job does.
PIPELINE = JobKind(
    Resource("example.com", "v1", "pipelines", "Pipeline"),
    spec=lambda obj: obj["spec"]["run"],
    status_field="job",
)
PIPELINES = """
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: pipelines.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Pipeline, plural: pipelines, singular: pipeline}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
"""


def job(*, pod=None, annotations=None, **spec):
    containers = [{"name": "main", "image": "busybox"}]
    template = {"spec": {"restartPolicy": "Never", "containers": containers, **(pod or {})}}
    return {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"name": "work", "annotations": annotations or {}},
        "spec": {"template": template, **spec},
    }


def batch_job(**spec):
    return job(**spec) | {"apiVersion": "jobcore.dev/v1", "kind": "BatchJob"}


def pipeline(**spec):
    plain = job(**spec)
    return plain | {
        "apiVersion": "example.com/v1",
        "kind": "Pipeline",
        "spec": {"run": plain["spec"]},
    }


def quota(pods):
    body = {"metadata": {"name": "team"}, "spec": {"hard": {"pods": str(pods)}}}
    return {"apiVersion": "v1", "kind": "ResourceQuota", **body}


def start_waiting(backend, **options):
    return asyncio.create_task(wait_for_job(backend, "work", **options))


async def wait(cluster, backend=None, **options):
    return await cluster.run_until(start_waiting(backend or cluster.backend, **options))


def saved(result):
    """The bytes of every run's file, none of which may be reported as incomplete."""
    runs = [run for pod in result.pods for run in pod.runs]
    errors = [run.log_error for run in runs if run.log_error]
    assert not errors, errors
    return [run.log.read_bytes() for run in runs]


class Wrapped:
    """Passes everything on, and counts the logs that are open."""

    def __init__(self, backend):
        self.inner = backend
        self.open_logs = self.most_open_logs = 0

    def __getattr__(self, name):
        return getattr(self.inner, name)

    async def logs(self, *arguments, **options):
        self.open_logs += 1
        self.most_open_logs = max(self.most_open_logs, self.open_logs)
        try:
            async with aclosing(self.inner.logs(*arguments, **options)) as chunks:
                async for chunk in chunks:
                    yield chunk
        finally:
            self.open_logs -= 1


class CutLogs(Wrapped):
    """Logs come in small chunks, and most connections break, close or hang at some byte."""

    def __init__(self, backend, random):
        super().__init__(backend)
        self.random = random
        self.faults = []

    async def logs(self, *arguments, **options):
        # Two clean closes in a row at the same byte cannot be told from the end of the log.
        fault = self.random.choice(["break", "break", "hang", "close", None])
        if not self.faults or (fault == "close" == self.faults[-1]):
            fault = "break"
        left = self.random.randrange(1, 1500)
        async with aclosing(super().logs(*arguments, **options)) as chunks:
            async for chunk in chunks:
                for start in range(0, len(chunk), 7):
                    yield chunk[start : start + 7]
                    left -= 7
                    if fault and left <= 0:
                        self.faults.append(fault)
                        if fault == "break":
                            raise TransportError("the connection was closed")
                        if fault == "hang":
                            await asyncio.Event().wait()
                        return


class Outage(Wrapped):
    """While `down`, every request fails, and a stream breaks instead of delivering."""

    down = False

    def check(self):
        if self.down:
            raise TransportError("connection refused")

    async def get(self, *arguments):
        self.check()
        return await self.inner.get(*arguments)

    async def list(self, *arguments, **options):
        self.check()
        return await self.inner.list(*arguments, **options)

    def watch(self, *arguments, **options):
        return self.guarded(self.inner.watch(*arguments, **options))

    def logs(self, *arguments, **options):
        return self.guarded(self.inner.logs(*arguments, **options))

    async def guarded(self, stream):
        async with aclosing(stream):
            self.check()
            async for item in stream:
                self.check()
                yield item
            self.check()


class FrozenPodWatch(Wrapped):
    """The watch of pods delivers nothing while `flowing` is clear."""

    def __init__(self, backend):
        super().__init__(backend)
        self.flowing = asyncio.Event()

    async def watch(self, resource, *arguments, **options):
        async with aclosing(self.inner.watch(resource, *arguments, **options)) as events:
            async for event in events:
                if resource.plural == "pods":
                    await self.flowing.wait()
                yield event


class RefusedLogs(Wrapped):
    """Every log is answered with `answer`, an ApiError or a body, until that is None."""

    def __init__(self, backend, answer):
        super().__init__(backend)
        self.answer = answer

    async def logs(self, *arguments, **options):
        if isinstance(self.answer, ApiError):
            raise self.answer
        if self.answer:
            yield self.answer
            return
        async with aclosing(super().logs(*arguments, **options)) as chunks:
            async for chunk in chunks:
                yield chunk
