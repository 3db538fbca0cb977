"""The pytest fixtures. pytest loads this for every run, so the cluster is imported only on use."""

from __future__ import annotations

import inspect
import sys
import threading
import warnings
from collections.abc import AsyncIterator, Generator, Iterator
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from jobcore_fake import FakeCluster, SyncFakeCluster
    from jobcore_fake.real import ControlPlane, RealCluster

_PLANE: pytest.StashKey[ControlPlane] = pytest.StashKey()
_REAL: pytest.StashKey[RealCluster] = pytest.StashKey()
_WATCHDOG = pytest.StashKey[threading.Event]()
_CLUSTERS = pytest.StashKey[list["FakeCluster | SyncFakeCluster"]]()
_REPORTED_LINES = 200
_CAVEATS = "jobcore caveats"


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("jobcore")
    group.addoption(
        "--jobcore-real",
        action="store_true",
        help="give jobcore's fixtures a real etcd and kube-apiserver, and not the fake",
    )
    group.addoption(
        "--jobcore-longest-wait",
        type=float,
        metavar="SECONDS",
        help="on a real control plane, skip a test that would wait for longer (default: 120)",
    )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers", "jobcore(real=..., **options): which cluster the test gets, and its arguments"
    )
    # In its strict mode, pytest-asyncio runs only the fixtures that were declared through it.
    declare = sys.modules.get("pytest_asyncio", pytest).fixture

    class AsyncFixture:
        @declare  # type: ignore[untyped-decorator]
        async def jobcore_cluster(
            self, request: pytest.FixtureRequest, _jobcore_async_test: None
        ) -> AsyncIterator[Any]:
            """A running FakeCluster, or with --jobcore-real a RealCluster, for an async test."""
            import asyncio

            tasks_before = asyncio.all_tasks()
            async with _new_cluster(request, is_async=True) as cluster:
                _report_on_failure(request, cluster)
                yield cluster
                await _end_interrupted_test(request)
            await _warn_of_leaks(tasks_before)

    config.pluginmanager.register(AsyncFixture(), "jobcore-async")


@pytest.fixture
def jobcore_sync_cluster(request: pytest.FixtureRequest) -> Iterator[Any]:
    """A running SyncFakeCluster, or with --jobcore-real a SyncRealCluster, for a plain test."""
    with _new_cluster(request, is_async=False) as cluster:
        _report_on_failure(request, cluster)
        yield cluster


# The older style of wrapper, since the newer would stop pytest 7 from starting at all.
@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, Any, None]:
    report = (yield).get_result()
    clusters = item.stash.get(_CLUSTERS, [])
    real = item.stash.get(_REAL, None)
    if real and real.needed_fake and report.when != "teardown":
        # Whatever came of the test, since the code under test may have caught the error.
        report.outcome = "skipped"
        report.longrepr = (str(item.path), (item.location[1] or 0) + 1, f"{real.needed_fake}")
    for cluster in clusters if report.failed else ():
        requests = None if real else cluster.api.requests
        for title, log in (("timeline", cluster.timeline), ("requests", requests)):
            if log:
                report.sections.append((f"jobcore {title}", "\n".join(log.lines(_REPORTED_LINES))))
    if report.when == "teardown":
        if caveats := [each for cluster in clusters for each in cluster.timeline.caveats]:
            report.sections.append((_CAVEATS, "\n".join(caveats)))
        clusters.clear()


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Iterator[None]:
    if (real := item.stash.get(_REAL, None)) is None:
        yield
        return
    from jobcore_fake.real.watchdog import interrupting

    called_off = item.config.stash[_WATCHDOG] = threading.Event()
    # pytest.fail raises what `except Exception` does not catch.
    with interrupting(real, lambda error: pytest.fail(str(error)), called_off):
        yield


def pytest_enter_pdb(config: pytest.Config) -> None:
    config.stash.get(_WATCHDOG, threading.Event()).set()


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


def _new_cluster(request: pytest.FixtureRequest, *, is_async: bool) -> Any:
    options = _options(request)
    all_real = request.config.getoption("jobcore_real")
    if options.pop("real", all_real):
        return _new_real_cluster(request, options, is_async=is_async)
    if all_real:
        pytest.skip("it is marked jobcore(real=False)")
    from jobcore_fake import FakeCluster, SyncFakeCluster

    options.pop("longest_wait", None)
    return (FakeCluster if is_async else SyncFakeCluster)(**options)


def _new_real_cluster(
    request: pytest.FixtureRequest, options: dict[str, Any], *, is_async: bool
) -> Any:
    config = request.config
    try:
        from jobcore_fake import real
    except ModuleNotFoundError as error:
        pytest.fail(f"{error}: pip install 'jobcore[real]'", pytrace=False)
    if (longest := config.getoption("jobcore_longest_wait")) is not None:
        options.setdefault("longest_wait", longest)
    try:
        if _PLANE not in config.stash:  # Each worker of pytest-xdist has its own.
            plane = config.stash[_PLANE] = real.ControlPlane().__enter__()
            config.add_cleanup(plane.__exit__)
        kind = real.RealCluster if is_async else real.SyncRealCluster
        cluster: Any = kind(config.stash[_PLANE], **options)
    except real.MissingBinaries as error:
        raise pytest.fail.Exception(str(error), pytrace=False) from None
    except real.NeedsFake as error:
        pytest.skip(str(error))
    request.node.stash[_REAL] = cluster if is_async else cluster._cluster
    return cluster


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


async def _end_interrupted_test(request: pytest.FixtureRequest) -> None:
    """The watchdog interrupts the event loop, which leaves the test's own task waiting."""
    import asyncio

    code = getattr(inspect.unwrap(request.function), "__code__", False)
    for task in asyncio.all_tasks():
        if getattr(task.get_coro(), "cr_code", None) is code and task.cancel():
            await asyncio.wait([task], timeout=10)


async def _warn_of_leaks(tasks_before: set[Any]) -> None:
    import asyncio

    for _ in range(10):  # A task that was cancelled needs a few turns to end.
        if not (leaked := asyncio.all_tasks() - tasks_before - {asyncio.current_task()}):
            return
        await asyncio.sleep(0)
    names = sorted(getattr(task.get_coro(), "__qualname__", task.get_name()) for task in leaked)
    warnings.warn(f"the test left tasks running: {', '.join(names)}", RuntimeWarning, stacklevel=1)
