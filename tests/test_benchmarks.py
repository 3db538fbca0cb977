"""The manual's benchmarks run. Their timings are not judged here."""

from unittest.mock import Mock

import pytest

from benchmarks import __main__ as rows
from benchmarks import growth, idle, in_memory, scaling
from jobcore_bench import BadRun, BenchReport, Workload

ROUND = BenchReport({}, rows.BUILTIN, [{"seconds": 3}], [{"seconds": 2}], [{"seconds": 1}])
MISCOUNT = BadRun(f"{rows.BUILTIN}: Job job-0 has too many pods")


async def test_the_runs_in_memory_end_correctly():
    assert await in_memory.pods_a_second(Workload.parse("2x3x2")) > 0
    assert await in_memory.ms_for_six_retries() > 0
    assert await in_memory.queue_cycles_a_second(3, 2) > 0


def test_a_comparison_in_memory_has_a_ratio_for_each_template(monkeypatch, capsys):
    def rates_of(checkout, names):
        speed = 3 if checkout == in_memory.HERE else 2
        return dict.fromkeys(in_memory.warm_rates(names), speed)

    monkeypatch.setattr(in_memory, "rates_of", rates_of)
    monkeypatch.setattr(in_memory.gc, "collect", lambda: None)
    in_memory.compare(in_memory.HERE.parent, ["1x1x1"], rounds=1)
    assert capsys.readouterr().out.splitlines() == [
        f"{name}, pods a second: 3 against 2, 1.50x (1.50 to 1.50)"
        for name in ("1x1x1", "1x1x1, large template")
    ]


def test_a_comparison_in_memory_needs_a_checkout(tmp_path, capsys):
    with pytest.raises(SystemExit):
        in_memory.main(["--against", str(tmp_path)])
    assert "is not a checkout" in capsys.readouterr().err


def test_the_jobs_that_growth_is_measured_on_end_correctly(capsys):
    growth.main(pods=2, runs=1)
    assert capsys.readouterr().out.count(" s |") == 2 * 4


async def test_the_runs_for_idle_time_and_scaling_end_correctly():
    assert await idle.idle_seconds(days=1) >= 0
    for work in ("apply_objects", "apply_items", "rollout", "cron_job", "typed_operator"):
        await getattr(scaling, work)(2)  # Each asserts its own outcome.


def test_a_round_that_the_builtin_controller_miscounts_is_repeated(monkeypatch):
    monkeypatch.setattr(rows, "bench", Mock(side_effect=[ROUND, MISCOUNT, ROUND]))
    result = rows.measure("burst", runs=2).to_json()
    assert (result["runs"], result["jobcore"]["seconds"], result["floor"]["seconds"]) == (2, 2, 1)


@pytest.mark.parametrize("errors", [[BadRun("jobcore: wrong")], [MISCOUNT] * (rows.RETRIES + 1)])
def test_jobcore_gets_no_second_try_and_the_builtin_controller_a_few(monkeypatch, errors):
    monkeypatch.setattr(rows, "bench", Mock(side_effect=[*errors, ROUND]))
    with pytest.raises(BadRun):
        rows.measure("burst", runs=1)
