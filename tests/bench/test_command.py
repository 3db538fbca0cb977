"""`jobcore bench` on the fake. Counts and simulated time are asserted, and never real time."""

import json
import pstats
from pathlib import Path

import pytest
import yaml
from attrs import evolve

from jobcore.model.batch_job import DEFINITION
from jobcore_bench import BenchReport, Workload, bench
from tests.bench import controllers
from tests.bench.controllers import BUILDS

JOBS = Path(__file__).parents[2] / "examples" / "jobs"
MINE = "tests.bench.controllers"


def pods_run(result):
    return round(result["pods_per_second"] * result["seconds"])


def test_progress_and_then_a_table(run):
    result = run("--workload=2x3x2", "--runs=2")
    assert result.err.splitlines() == [f"Run {n} of 2: jobcore on 2x3x2" for n in (1, 2)]
    assert result.out.startswith("2x3x2 on the fake: median of 2 runs")
    assert "Fake's CPU per pod" in result.out


def test_the_json_has_every_figure(figures):
    result = figures("--workload=2x3x2")
    assert pods_run(result) == 6
    assert result["writes_per_pod"] > 2  # A create and a release, and the Jobs' statuses.
    assert 0 < result["sync_p50_ms"] <= result["sync_p99_ms"]
    for name in ("reconciles_per_second", "cpu_ms_per_pod", "fake_cpu_ms_per_pod"):
        assert result["spread"][name] == [result[name]] * 2
        assert result[name] > 0
    assert {"queue_delay_p50_ms", "queue_delay_p99_ms", "peak_memory_mib"} <= result.keys()


def test_durations_latency_and_failures_count_as_time(figures):
    assert figures("--workload=1x3x1", "--pod-duration=10m")["seconds"] >= 1800
    assert figures("--workload=1x3x1", "--latency=5s")["seconds"] >= 3 * 5
    assert pods_run(figures("--workload=1x10x5", "--failure-rate=50%")) > 10


@pytest.mark.parametrize(
    "name", ["completed-indexes", "failure-policy", "nightly", "retry", "shards"]
)
@pytest.mark.parametrize("rate", [0, 0.9])
def test_a_manifest(figures, name, rate):
    manifest = JOBS / f"{name}.yaml"
    assert pods_run(figures("--manifest", manifest, f"--failure-rate={rate}")) >= 1


def test_a_manifest_may_name_what_does_not_exist(figures, tmp_path):
    manifest = yaml.safe_load((JOBS / "retry.yaml").read_text())
    pod = manifest["spec"]["template"]["spec"]
    pod |= {"serviceAccountName": "absent", "priorityClassName": "absent"}
    pod["containers"][0]["envFrom"] = [{"secretRef": {"name": "absent"}}]
    (path := tmp_path / "job.yaml").write_text(yaml.safe_dump(manifest))
    assert pods_run(figures("--manifest", path)) == 1


def test_only_the_flags_say_what_a_pod_does(figures, tmp_path):
    manifest = yaml.safe_load((JOBS / "retry.yaml").read_text())
    template, container = manifest["spec"]["template"], {"name": "extra", "image": "busybox"}
    template["metadata"] = {"annotations": {"fake.jobcore.dev/script": "1"}}
    template["spec"] |= {"restartPolicy": "OnFailure", "initContainers": [container]}
    template["spec"]["containers"].append(container | {"name": "second"})
    (path := tmp_path / "job.yaml").write_text(yaml.safe_dump(manifest))
    assert 600 <= figures("--manifest", path, "--pod-duration=10m")["seconds"] < 1200
    assert pods_run(figures("--manifest", path, "--failure-rate=0.99")) > 1


@pytest.mark.parametrize("name", ["chatty", "one_at_a_time", "marker"])
def test_a_controller_is_measured_beside_jobcore(figures, name):
    result = figures("--workload=2x2x1", f"--controller={MINE}:{name}")
    assert (result["controller"], pods_run(result), pods_run(result["jobcore"])) == (name, 4, 4)


def test_an_operator_is_measured_on_its_own_resource(figures, tmp_path):
    spec = {"group": BUILDS.group, "names": {"kind": BUILDS.kind, "plural": BUILDS.plural}}
    definition = DEFINITION | {"metadata": {"name": str(BUILDS)}, "spec": DEFINITION["spec"] | spec}
    builds = [
        {"apiVersion": BUILDS.api_version, "kind": BUILDS.kind, "metadata": {"name": name}}
        for name in "abc"
    ]
    (manifest := tmp_path / "builds.yaml").write_text(yaml.safe_dump_all([definition, *builds]))
    assert pods_run(figures("--manifest", manifest, f"--controller={MINE}:builder")) == 3


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("idle", "1 of 1 Jobs did not end"),
        ("never_releases", "never_releases: "),
        ("raises", "ZeroDivisionError('division by zero') at "),
        ("has_a_typo", f"KeyError('sepc') at {controllers.__file__}:"),
        ("exits", "it called sys.exit(0)"),
        ("returns_nothing", "returns actions, not None"),
        ("claims_success", "is Complete, but 0 of its pods succeeded"),
        ("runs_away", "and needs at most 3"),
    ],
)
def test_a_wrong_run_gives_no_figure(run, name, words):
    result = run("--workload=1x2x1", f"--controller={MINE}:{name}")
    assert (result.status, result.out) == (1, "")
    assert words in result.err


def test_comparing_with_a_saved_result(run, tmp_path):
    saved = tmp_path / "saved.json"
    assert run("--workload=1x2x1", "--save", saved).status == 0
    assert run("--workload=1x2x1", "--compare", saved, "--threshold=10000000").status == 0
    assert "its workload is '1x2x1'" in run("--workload=1x3x1", "--compare", saved).err
    saved.write_text(json.dumps({"writes_per_pod": 1}), encoding="utf-16")
    result = run("--workload=1x2x1", "--compare", saved)
    assert result.status == 1
    assert "writes_per_pod went from 1 to " in result.err


def test_a_result_that_the_last_release_saved(run):
    saved = Path(__file__).parent / "data" / "saved-by-dfb3753.json"
    words = ["--workload=2x3x2", "--pod-duration=1m", "--latency=20ms", "--compare", saved]
    assert "it measured chatty: give --controller" in run(*words).err
    assert run(*words, f"--controller={MINE}:chatty", "--threshold=10000000").status == 0
    slower = run(*words, f"--controller={MINE}:one_at_a_time")
    assert (slower.status, "pods_per_second went from 0.05 to " in slower.err) == (1, True)


def test_a_manifest_that_has_changed_is_not_compared(run, tmp_path):
    manifest, saved = tmp_path / "job.yaml", tmp_path / "saved.json"
    manifest.write_text(text := (JOBS / "retry.yaml").read_text())
    assert run("--manifest", manifest, "--save", saved).status == 0
    manifest.write_text(f"# A comment changes nothing.\n{text}")
    assert run("--manifest", manifest, "--compare", saved, "--threshold=10000000").status == 0
    manifest.write_text(text.replace("\nspec:", "\nspec:\n  completions: 2"))
    result = run("--manifest", manifest, "--compare", saved)
    assert (result.status, "the objects in job.yaml have changed" in result.err) == (2, True)


def test_a_comparison_says_when_it_leaves_out_throughput(run, tmp_path):
    flags, saved = ("--workload=1x2x1", "--failure-rate=0.1"), tmp_path / "saved.json"
    run(*flags, "--save", saved)
    assert "Throughput is not compared" in run(*flags, "--compare", saved).err


def test_another_setup_is_refused_before_anything_runs(run, tmp_path):
    (saved := tmp_path / "saved.json").write_text('{"workload": "wide", "writes_per_pod": 1}')
    result = run("--workload=1x2x1", "--compare", saved, "--save", saved)
    assert (result.status, result.out) == (2, "")
    assert json.loads(saved.read_text())["workload"] == "wide"


def test_a_regression_does_not_become_the_baseline(run, tmp_path):
    (saved := tmp_path / "saved.json").write_text('{"writes_per_pod": 1}')
    for target in (saved, tmp_path / "other.json"):
        result = run("--workload=1x2x1", "--compare", saved, "--save", target, "--threshold=0.5")
        assert result.status == 1
        assert "more than 0.5% worse" in result.err
    assert json.loads(target.read_text())["writes_per_pod"] > 1


def test_a_module_that_exits_is_no_success(run, tmp_path, monkeypatch):
    (tmp_path / "a_script.py").write_text("raise SystemExit(0)")
    monkeypatch.syspath_prepend(tmp_path)
    assert run("--controller=a_script:sync").status == 2


def test_the_benchmark_sleeps_while_a_pod_runs(tmp_path):
    workload = evolve(Workload.parse("1x1x1"), pod_seconds=600)
    bench(workload, runs=1, profile=tmp_path / "profile")
    stats = pstats.Stats(str(tmp_path / "profile")).stats
    assert 0 < sum(calls for key, (calls, *_) in stats.items() if key[2] == "_pause") < 50


def test_one_slow_run_is_no_regression():
    def regressions(*speeds):
        runs = [{"pods_per_second": speed} for speed in speeds]
        return BenchReport({}, "jobcore", runs).regressions({"pods_per_second": 100})

    assert regressions(50, 60, 81) == regressions(500) == []
    assert regressions(50, 60, 79) == ["pods_per_second went from 100 to 60 (-40%)"]


def test_a_profile(tmp_path):
    bench("1x2x1", runs=1, profile=tmp_path / "profile")
    assert "sync_job" in {name for _, _, name in pstats.Stats(str(tmp_path / "profile")).stats}


@pytest.mark.parametrize(
    ("argument", "words"),
    [
        ("--workload=0x1x1", "is not a workload: give mixed,"),
        ("--workload=999999999x9x1", "limit of 1,000,000 pods"),
        ("--failure-rate=1", "a share below 1"),
        ("--failure-rate=nan", "a share below 1"),
        ("--latency=20", "with its unit"),
        ("--latency=5m", "from 0 to 10 s"),
        ("--pod-duration=8s-1s", "the lower end first"),
        ("--runs=0", "at least 1"),
        ("--manifest=absent.yaml", "No such file"),
        (f"--manifest={JOBS.parent / 'suite.yaml'}", "has no Job to submit"),
        ("--controller=mine.py", "give MODULE:NAME"),
        ("--controller=mine.py:sync", "give MODULE:NAME"),
        ("--compare=", "cannot read '': No such file"),
        ("--controller=absent_module:f", "No module named 'absent_module'"),
        (f"--controller={MINE}:NOON", "a controller is a function"),
        (f"--controller={MINE}:add_pod", "has the wrong parameters"),
        (f"--compare={__file__}", "--compare "),
        ("--threshold=5", "needs --compare"),
        ("--save=absent/result.json", "cannot write"),
        ("--kubeconfig=config", "only by name"),
    ],
)
def test_a_bad_argument(run, argument, words):
    result = run(argument)
    assert (result.status, result.out) == (2, "")
    assert words in result.err
