"""The pytest fixtures. pytest loads this for every run, so the cluster is imported only on use."""

from __future__ import annotations

import inspect
import sys
import warnings
from collections.abc import AsyncIterator, Generator, Iterator
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from jobcore_fake import FakeCluster, SyncFakeCluster

_CLUSTERS = pytest.StashKey[list["FakeCluster | SyncFakeCluster"]]()
_REPORTED_LINES = 200
_CAVEATS = "jobcore caveats"


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "jobcore(**options): arguments for the test's fake cluster")
    # In its strict mode, pytest-asyncio runs only the fixtures that were declared through it.
    declare = sys.modules.get("pytest_asyncio", pytest).fixture

    class AsyncFixture:
        @declare  # type: ignore[untyped-decorator]
        async def jobcore_cluster(
            self, request: pytest.FixtureRequest, _jobcore_async_test: None
        ) -> AsyncIterator[Any]:
            """A running jobcore_fake.FakeCluster, for an async test."""
            import asyncio

            from jobcore_fake import FakeCluster

            tasks_before = asyncio.all_tasks()
            async with FakeCluster(**_options(request)) as cluster:
                _report_on_failure(request, cluster)
                yield cluster
            await _warn_of_leaks(tasks_before)

    config.pluginmanager.register(AsyncFixture(), "jobcore-async")


@pytest.fixture
def jobcore_sync_cluster(request: pytest.FixtureRequest) -> Iterator[SyncFakeCluster]:
    """A running jobcore_fake.SyncFakeCluster, for a test that is not async."""
    from jobcore_fake import SyncFakeCluster

    with SyncFakeCluster(**_options(request)) as cluster:
        _report_on_failure(request, cluster)
        yield cluster


# The older style of wrapper, since the newer would stop pytest 7 from starting at all.
@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, Any, None]:
    report = (yield).get_result()
    clusters = item.stash.get(_CLUSTERS, [])
    for cluster in clusters if report.failed else ():
        for title, log in (("timeline", cluster.timeline), ("requests", cluster.api.requests)):
            if log:
                report.sections.append((f"jobcore {title}", "\n".join(log.lines(_REPORTED_LINES))))
    if report.when == "teardown":
        if caveats := [each for cluster in clusters for each in cluster.timeline.caveats]:
            report.sections.append((_CAVEATS, "\n".join(caveats)))
        clusters.clear()


def pytest_terminal_summary(terminalreporter: Any) -> None:
    """A test that passes shows no timeline, but may have relied on what the fake does not do."""
    tests: dict[str, list[str]] = {}
    for reports in terminalreporter.stats.values():
        for report in reports:
            for caveat in dict(getattr(report, "sections", ())).get(_CAVEATS, "").splitlines():
                tests.setdefault(caveat, []).append(report.nodeid)
    if tests:
        terminalreporter.section(_CAVEATS)
    for caveat, (first, *others) in tests.items():
        terminalreporter.line(
            f"{caveat}\n  in {first}" + (f" and {len(others)} more" if others else "")
        )


def _options(request: pytest.FixtureRequest) -> dict[str, Any]:
    options: dict[str, Any] = {}
    for marker in request.node.iter_markers("jobcore"):
        options = {**marker.kwargs, **options}
    return options


def _report_on_failure(
    request: pytest.FixtureRequest, cluster: FakeCluster | SyncFakeCluster
) -> None:
    request.node.stash.setdefault(_CLUSTERS, []).append(cluster)


@pytest.fixture
def _jobcore_async_test(request: pytest.FixtureRequest) -> None:
    """Not async itself, so that it can speak where an async fixture would never be run."""
    test = getattr(getattr(request.function, "hypothesis", None), "inner_test", request.function)
    if not inspect.iscoroutinefunction(test):
        pytest.fail("jobcore_cluster is for async tests: use jobcore_sync_cluster", pytrace=False)
    if "pytest_asyncio" not in sys.modules and "anyio_backend" not in request.fixturenames:
        pytest.fail("jobcore_cluster needs pytest-asyncio: install it", pytrace=False)


async def _warn_of_leaks(tasks_before: set[Any]) -> None:
    import asyncio

    for _ in range(10):  # A task that was cancelled needs a few turns to end.
        if not (leaked := asyncio.all_tasks() - tasks_before - {asyncio.current_task()}):
            return
        await asyncio.sleep(0)
    names = sorted(getattr(task.get_coro(), "__qualname__", task.get_name()) for task in leaked)
    warnings.warn(f"the test left tasks running: {', '.join(names)}", RuntimeWarning, stacklevel=1)
