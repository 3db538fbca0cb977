"""When a wait on real time takes the cluster for idle."""

from types import SimpleNamespace

from jobcore_fake.real.waiting import RealDriver
from jobcore_fake.time.driver import Goal


def test_the_quiet_begins_only_when_a_slow_write_has_ended():
    writes = ["slow"]
    clock = SimpleNamespace(monotonic=lambda: 60, next_timer=lambda: None)
    outlook = SimpleNamespace(changed_at=0, pending=lambda schedules: [])
    driver = RealDriver(clock, outlook, 120, lambda: bool(writes), None)
    assert not any(driver.is_idle() for _ in range(100))

    writes.clear()
    assert not any(driver.is_idle() for _ in range(10))
    outlook.changed_at = 59  # The watch has shown the write.
    assert not any(driver.is_idle() for _ in range(10))
    assert any(driver.is_idle() for _ in range(10))


async def test_a_late_timer_that_writes_nothing_ends_in_idleness(monkeypatch):
    async def sleep(seconds):
        clock.now += seconds

    async def is_idle():
        return driver.is_idle()

    monkeypatch.setattr("jobcore_fake.real.waiting.asyncio", SimpleNamespace(sleep=sleep))
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    clock.next_timer = lambda: 10 - clock.now if clock.now < 10 else None
    outlook = SimpleNamespace(changed_at=0, pending=lambda schedules: [])
    driver = RealDriver(clock, outlook, 120, lambda: False, None)
    await driver.run(Goal(is_idle, str, lambda: False), None)
    assert 10.4 < clock.now < 11
