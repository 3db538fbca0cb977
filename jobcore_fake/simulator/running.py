"""Running one Job in a cluster of its own, and passing on each thing that happens."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Callable
from functools import partial

from attrs import frozen

from jobcore import PODS, Json, Policy, Resource
from jobcore.model.keys import CANCEL
from jobcore_fake import Container, Entry, FakeCluster, JobObject, StuckError
from jobcore_fake.simulator.admission import AdmittedJob
from jobcore_fake.simulator.bounds import LONGEST_RUN
from jobcore_fake.simulator.pod_notes import PodNotes

_LONGEST_LINE = 16 * 1024
_LINE = re.compile(rb"([^\n]{0,%d}?)\r?\n|([^\n]{%d})" % (_LONGEST_LINE, _LONGEST_LINE))


@frozen
class Result:
    job: JobObject
    pods: list[Json]
    seconds: float
    unfinished_because: str = ""


class Simulation:
    """Script `cluster`, then `run`. `patience` is for retries that nothing in the spec will end."""

    def __init__(
        self,
        plan: AdmittedJob,
        patience: int,
        *,
        policy: Policy,
        nodes: int,
        cancel_at: float | None,
    ) -> None:
        self.cluster = FakeCluster(
            managed_by=[plan.manager],
            policy=policy,
            nodes=nodes,
            assume_exists=True,
            patience=max(patience, plan.bounds.retries_to_end() + 1),
        )
        self._plan = plan
        self._cancel_at = cancel_at
        self._job_name = ""  # The server may generate it.
        self._entries: asyncio.Queue[Entry | None] = asyncio.Queue()
        self._partial_lines: dict[tuple[str | None, str], tuple[Container, bytes]] = {}
        self.cluster.timeline.subscribe(self._on_entry)
        self._pod_notes = PodNotes(several_nodes=nodes > 1)
        self.cluster.api.subscribe(PODS, self._on_pod)
        self.cluster.kubelet.play_every_scheduler()

    async def run(self, show: Callable[[Entry], object]) -> Result:
        async with self.cluster as cluster:
            # `show` is called from here, since an error in it must not reach the API server.
            wait = asyncio.create_task(self._finish())
            wait.add_done_callback(lambda _: self._entries.put_nowait(None))
            try:
                why = await self._relay(show) or wait.result()
            finally:
                wait.cancel()
                await asyncio.wait([wait])
            self._show_the_rest(show)
            job = cluster.job(self._job_name, self._plan.namespace)
            why = "" if job.outcome else why
            result = Result(job, cluster.pods(job), cluster.clock.monotonic(), why)
            await self._let_ttl_pass(job)
            self._show_the_rest(show)
            return result

    def echo(self, container: Container, data: bytes) -> None:
        """Take output from a real process, which may end in the middle of a line."""
        key = container.pod["metadata"]["name"], container.name
        text, end = self._partial_lines.pop(key, (container, b""))[1] + data, 0
        while line := _LINE.match(text, end):
            self._add_output(container, line[2] or line[1])
            end = line.end()
        if end < len(text):
            self._partial_lines[key] = container, text[end:]

    async def _finish(self) -> str:
        job = await self._plan.submit_to(self.cluster)
        if self._cancel_at is not None:
            self.cluster.clock.call_later(self._cancel_at, partial(self._cancel, job))
        try:
            await self.cluster.run_until_finished(job, timeout=LONGEST_RUN)
        except (StuckError, TimeoutError) as error:
            return str(error)
        return ""

    async def _let_ttl_pass(self, job: JobObject) -> None:
        """Go on after the Job's end, to show its deletion, if its policy asks for that."""
        policy = self._plan.bounds.policy
        ttls = {"Complete": policy.ttl_after_success, "Failed": policy.ttl_after_failure}
        if job.outcome and (ttl := ttls[job.outcome]) is not None:
            await self.cluster.advance(min(ttl, LONGEST_RUN))

    def _show_the_rest(self, show: Callable[[Entry], object]) -> None:
        while not self._entries.empty():
            if entry := self._entries.get_nowait():
                show(entry)

    def _cancel(self, job: Json) -> None:
        if self.cluster.job(job).outcome:
            return
        self.cluster.timeline.note("cancelling, as --cancel-at asks")
        name, change = job["metadata"]["name"], {"annotations": {CANCEL: "--cancel-at"}}
        self.cluster.api.patch(
            self._plan.job.resource, self._plan.namespace, name, {"metadata": change}
        )

    async def _relay(self, show: Callable[[Entry], object]) -> str:
        runs, limit = 0, self._plan.bounds.runs
        while entry := await self._entries.get():
            show(entry)
            runs += entry.kind in ("pod-created", "container-restarted")
            if runs > limit:
                return (
                    f"Job {entry.namespace}/{entry.job} has not finished within the limit of "
                    f"{limit:,} pods and restarts; see --max-pods"
                )
        return ""

    def _on_pod(self, _: str, __: Resource, old: Json | None, new: Json | None) -> None:
        metadata, now = (new or old or {})["metadata"], self.cluster.clock.monotonic()
        about = metadata["namespace"], self._job_name, metadata["name"]
        for text in self._pod_notes.on_write(old, new):
            self._entries.put_nowait(Entry(now, "note", *about, {"message": text}))

    def _on_entry(self, entry: Entry) -> None:
        if entry.kind == "job-created" and entry.job:
            self._job_name = entry.job
        elif entry.kind == "container-exited" and (
            unfinished := self._partial_lines.pop((entry.pod, entry.details["container"]), None)
        ):
            self._add_output(*unfinished)
        self._entries.put_nowait(entry)

    def _add_output(self, container: Container, line: bytes) -> None:
        pod, now = container.pod["metadata"], self.cluster.clock.monotonic()
        details = {"container": container.name, "line": line.decode(errors="replace")}
        about = pod["namespace"], container.job, pod["name"]
        self._entries.put_nowait(Entry(now, "container-output", *about, details))
