"""How a reconciler's errors are logged, and how the fake hears of them."""

import logging

import pytest

from jobcore import ApiError, BackendWrapper, MissingVerb
from jobcore.runtime import Manager, NeverRests, Reconciler
from jobcore_fake import FakeCluster, VirtualClock
from tests.runtime.support import WIDGETS, install_widgets, widget


def running(backend, function, **options):
    return Manager(backend, Reconciler(WIDGETS, function, **options))


def raising(error):
    async def reconcile(obj, client):
        raise error

    return reconcile


async def rests(obj, client):
    pass


async def counts_for_ever(obj, client):
    await client.set_status(runs=obj.get("status", {}).get("runs", 0) + 1)


@pytest.fixture
def widgets(api):
    """One Widget, on an API server that no FakeCluster listens for."""
    install_widgets(api)
    widget(api)


@pytest.mark.parametrize(
    ("function", "options", "level"),
    [
        (raising(KeyError("bug")), {}, "ERROR"),
        (raising(KeyError("bug")), {"expected_errors": (KeyError,)}, "WARNING"),
        (raising(ApiError(503, "ServiceUnavailable", "down")), {}, "WARNING"),
        (raising(ApiError(409, "Conflict", "stale")), {}, "INFO"),
        (rests, {"when": lambda old, new: old["spec"]}, "ERROR"),
        (rests, {"indexes": {WIDGETS: {"size": lambda obj: (1 / 0 for _ in "a")}}}, "ERROR"),
    ],
)
async def test_a_failure_is_logged_once(widgets, tap, clock, caplog, function, options, level):
    caplog.set_level("INFO", "jobcore")
    async with running(tap, function, **options):
        await clock.settle()
    (record,) = caplog.records
    assert record.levelname == level
    if level == "ERROR":
        assert (record.name, record.backend.clock) == ("jobcore.runtime.errors", clock)
        assert isinstance(record.exc_info[1], KeyError | TypeError | ZeroDivisionError)


@pytest.mark.parametrize(("expected", "level"), [((), "ERROR"), ((NeverRests,), "WARNING")])
async def test_a_loop_that_never_rests_is_logged_once_and_slowed(
    widgets, api, tap, clock, caplog, expected, level
):
    async with running(tap, counts_for_ever, expected_errors=expected):
        await clock.advance(10)
    assert api.get(WIDGETS, "default", "w")["status"] == {"runs": 510}
    (record,) = caplog.records
    assert record.levelname == level
    line = counts_for_ever.__code__.co_firstlineno + 1
    assert f"a write to Widget default/w, from {__file__}:{line}" in record.message


async def test_a_logged_error_ends_a_long_advance_at_once(cluster):
    widget(cluster.api)
    with pytest.raises(NeverRests):
        async with running(cluster.backend, counts_for_ever):
            await cluster.advance(86400)
    assert cluster.clock.monotonic() == 0


async def test_a_cluster_takes_only_its_own_errors_through_any_wrapper(cluster):
    async with FakeCluster(controller=False) as other:
        widget(cluster.api)
        skewed = BackendWrapper(cluster.backend, clock=VirtualClock())
        async with running(skewed, raising(KeyError("bug"))):
            await other.run_until_idle()
    with pytest.raises(KeyError, match="bug"):
        await cluster.advance(0)


async def test_a_method_that_the_backend_lacks_is_a_bug_at_once(cluster):
    widget(cluster.api)
    with pytest.raises(MissingVerb):
        async with running(cluster.backend, raising(MissingVerb("no replace()"))):
            await cluster.advance(0)


@pytest.fixture
def restored_logging(monkeypatch):
    logging.getLogger("jobcore")  # Until it is asked for, it is a placeholder with no settings.
    for name, logger in logging.root.manager.loggerDict.items():
        if name.startswith("jobcore") and isinstance(logger, logging.Logger):
            for setting in ("level", "disabled", "propagate", "handlers", "filters"):
                value = getattr(logger, setting)
                monkeypatch.setattr(logger, setting, [*value] if type(value) is list else value)
    yield
    monkeypatch.undo()
    logging.disable(logging.NOTSET)  # This also clears each logger's cached levels.


@pytest.mark.parametrize(
    "quieten",
    [
        lambda _: logging.getLogger("jobcore").setLevel("CRITICAL"),
        lambda _: logging.disable(),
        lambda logger: logger.setLevel("CRITICAL"),
        lambda logger: setattr(logger, "disabled", True),
        lambda logger: logger.addFilter(lambda record: False),
    ],
)
async def test_a_quiet_log_stays_quiet_and_still_fails_the_test(
    restored_logging, cluster, caplog, quieten
):
    quieten(logging.getLogger("jobcore.runtime.errors"))
    widget(cluster.api)
    with pytest.raises(KeyError, match="bug"):
        async with running(cluster.backend, raising(KeyError("bug"))):
            await cluster.advance(1)
    assert caplog.records == []
