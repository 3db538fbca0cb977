"""When a schedule is due. The story `schedules` checks the surprising cases with Kubernetes."""

from zoneinfo import ZoneInfo

import pytest

from jobcore.model.wire import format_time, parse_time
from jobcore_fake.api.kinds.workloads.schedules import parse_schedule


@pytest.mark.parametrize(
    ("schedule", "zone", "after", "runs"),
    [
        ("*/20 1 * * *", "UTC", "01-01T01:20", ["01-01T01:40", "01-02T01:00"]),
        ("50/5 * * * *", "UTC", "01-01T00:00", ["01-01T00:50", "01-01T00:55", "01-01T01:50"]),
        ("@weekly", "UTC", "01-01T00:00", ["01-04T00:00", "01-11T00:00"]),
        ("@every 90m", "UTC", "01-01T00:07", ["01-01T01:37", "01-01T03:07"]),
        ("0 0 31 FEB-may ?", "UTC", "01-01T00:00", ["03-31T00:00", "05-31T00:00"]),
        # With both kinds of day given, either will do. A step counts as giving the day.
        ("0 0 3 * mon", "UTC", "01-01T00:00", ["01-03T00:00", "01-05T00:00"]),
        ("0 0 */10 * mon", "UTC", "01-01T00:00", ["01-05T00:00", "01-11T00:00"]),
        ("0 9 * * *", "Asia/Kathmandu", "01-01T00:00", ["01-01T03:15"]),
        # Daylight saving skips a time, repeats a time, and makes a day short.
        ("30 2 * * *", "Europe/Berlin", "03-28T00:00", ["03-28T01:30", "03-30T00:30"]),
        ("30 2 * * *", "Europe/Berlin", "10-25T00:00", ["10-25T00:30", "10-25T01:30"]),
        ("0 0 30 3 *", "Europe/Berlin", "01-01T00:00", ["03-29T22:00"]),
    ],
)
def test_the_next_runs(schedule, zone, after, runs):
    first_after, time = parse_schedule(schedule, ZoneInfo(zone)), parse_time(f"2026-{after}Z")
    assert [format_time(time := first_after(time))[5:16] for _ in runs] == runs
