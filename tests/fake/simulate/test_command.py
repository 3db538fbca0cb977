import json
import subprocess
import sys
from pathlib import Path

import pytest

DATA = Path(__file__).parent / "data"
EXAMPLES = Path(__file__).parents[3] / "examples" / "jobs"
ENDLESS = 2**31 - 1


def job(name="a", *, metadata=None, pod=None, container=None, **spec):
    containers = [{"name": "main", "image": "busybox"} | (container or {})]
    template = {"spec": {"restartPolicy": "Never", "containers": containers} | (pod or {})}
    return {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"name": name} | (metadata or {}),
        "spec": {"template": template} | spec,
    }


def batch_job(**fields):
    return job(**fields) | {"apiVersion": "jobcore.dev/v1", "kind": "BatchJob"}


def annotated(**values):
    return {"annotations": {f"jobcore.dev/{k.replace('_', '-')}": v for k, v in values.items()}}


def python(script):
    return {"command": [sys.executable, "-S", "-c", script]}


def values(result, kind, key):
    return [entry[key] for entry in result.timeline if entry["kind"] == kind]


def test_a_script_file_mixes_with_real_commands(simulate, tmp_path):
    script = tmp_path / "script.yaml"
    script.write_text("- {attempt: 1, steps: outOfMemory}\n- {job: b, steps: 1}")
    real = job(container=python("raise SystemExit(5)"), backoffLimit=1)
    result = simulate(real, "--exec", "--script", str(script), "-o", "json")
    assert values(result, "container-exited", "exitCode") == [137, 5]
    assert "the script for job b is unused" in result.err


def test_a_bad_script_is_bad_input(simulate, tmp_path, capsys):
    manifest = job()
    manifest["spec"]["template"]["metadata"] = {"annotations": {"fake.jobcore.dev/script": "oom"}}
    result = simulate(manifest)
    assert (result.status, result.out) == (2, "")
    assert "line 1: unknown step 'oom'" in result.err

    (tmp_path / "script.yaml").write_text("- 1\n- oom")
    with pytest.raises(SystemExit, match="2"):
        simulate(job(), "--script", str(tmp_path / "script.yaml"))
    assert "script.yaml: line 2: unknown step 'oom'" in capsys.readouterr().err


def test_policy_flags_are_defaults_that_annotations_override(simulate):
    manifest = job(metadata=annotated(backoff_max="3s"))
    flags = "--backoff-base", "2s", "--backoff-max", "1h", "--exit-codes", "1,1,0", "-o", "json"
    assert values(simulate(manifest, *flags), "retry-delay", "seconds") == [2, 3]


def test_the_timeline_shows_each_pod_each_delay_and_the_outcome(simulate):
    result = simulate(EXAMPLES / "retry.yaml", "--exit-codes", "1,1,0")
    story = [line.split(": ", 1)[-1] for line in result.out.splitlines()]
    assert [line for line in story if "exited" in line or "delay" in line] == [
        "container main exited with 1",
        "retrying after a delay of 10s",
        "container main exited with 1",
        "retrying after a delay of 20s",
        "container main exited with 0",
    ]
    assert story[-2].startswith("Complete with 1 succeeded, 2 failed (CompletionsReached")
    assert story[-1] == "Job retry is Complete after 33s; 3 pods remain"
    assert (result.status, result.err) == (0, "")


def test_json_is_the_job_its_pods_and_the_timeline(simulate):
    result = simulate(job(), "--exit-codes", "7,0", "-o", "json")
    assert result.reports[0].keys() == {"job", "pods", "timeline"}
    assert (result.job["status"]["failed"], result.job["status"]["succeeded"]) == (1, 1)
    assert [pod["status"]["phase"] for pod in result.pods] == ["Failed", "Succeeded"]
    assert values(result, "container-exited", "exitCode") == [7, 0]


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("bad-input", [3]),
        ("crash-loop", [1]),
        ("broken-init", [2]),
        ("nine-test-shards", [9]),
        ("runaway", range(7, 101)),
    ],
)
def test_failed_counts_are_those_of_a_real_cluster(simulate, name, counts):
    result = simulate(DATA / f"{name}.yaml", "--exit-codes", "1", "-o", "json")
    assert result.status == 1
    assert values(result, "job-finished", "reason") == ["BackoffLimitExceeded"]
    assert result.job["status"]["failed"] in counts


@pytest.mark.parametrize(
    ("name", "flags", "status", "words"),
    [
        ("failure-policy", ["--exit-codes", "75,75,65"], 1, "1 failed (PodFailurePolicy"),
        ("nightly", ["--exec"], 0, "report | report for the north"),
        ("shards", ["--exec"], 1, "Failed with 3 succeeded, 1 failed"),
    ],
)
def test_the_examples_do_what_they_say(simulate, name, flags, status, words):
    result = simulate(EXAMPLES / f"{name}.yaml", *flags)
    assert (result.status, result.err) == (status, "")
    assert words in result.out


def test_an_export_runs_again_from_the_start(simulate):
    result = simulate(DATA / "export.yaml", "--exit-codes", "1,0", "-o", "json")
    assert (result.status, result.job["status"]["failed"]) == (0, 1)
    assert {pod["metadata"]["namespace"] for pod in result.pods} == {"team-a"}


@pytest.mark.parametrize("make", [job, batch_job])
def test_its_own_json_runs_again(simulate, make):
    first = simulate(make(), "--exit-codes", "1", "-o", "json")
    again = simulate(first.job, "--exit-codes", "1,0", "-o", "json")
    assert (first.status, again.status, again.err) == (1, 0, "")
    assert values(again, "retry-delay", "seconds") == [10]


def test_pods_need_nothing_else_of_the_cluster(simulate):
    pod = {
        "schedulerName": "volcano",
        "serviceAccountName": "importer",
        "nodeSelector": {"gpu": "true"},
        "volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}],
    }
    assert simulate(job(pod=pod)).status == 0


def test_a_generated_name(simulate):
    result = simulate(job(None, metadata={"generateName": "run-"}), "-o", "json")
    assert result.status == 0
    assert len(result.job["metadata"]["name"].removeprefix("run-")) == 5


@pytest.mark.parametrize("ttl", [0, 100])
def test_a_ttl_does_not_hide_the_final_state(simulate, ttl):
    result = simulate(job(ttlSecondsAfterFinished=ttl), "-o", "json")
    assert (result.status, result.job["status"]["succeeded"]) == (0, 1)
    assert len(result.pods) == (1 if ttl else 0)


@pytest.mark.parametrize(
    ("manager", "warned"),
    [
        (None, True),
        ("kubernetes.io/job-controller", True),
        ("kueue.x-k8s.io/multikueue", True),
        ("jobcore.dev/controller", False),
    ],
)
def test_any_manager_is_simulated(simulate, manager, warned):
    assert simulate(job(managedBy=manager)).err == ""
    manifest = job(managedBy=manager, metadata=annotated(backoff_base="3s"))
    result = simulate(manifest, "--exit-codes", "1,1,0", "-o", "json")
    assert values(result, "retry-delay", "seconds") == [3, 6]
    assert result.job["spec"].get("managedBy") == manager
    assert ("set spec.managedBy to jobcore.dev/controller" in result.err) == warned


def test_settings_on_the_pod_template_need_jobcore_too(simulate):
    manifest = job()
    manifest["spec"]["template"]["metadata"] = annotated(on_failure="Stop")
    assert "set spec.managedBy" in simulate(manifest).err
    manifest["spec"]["managedBy"] = "jobcore.dev/controller"
    assert simulate(manifest).err == ""


def test_settings_on_a_cron_job_itself_are_pointed_out(simulate):
    spec = {"schedule": "@daily", "jobTemplate": {"spec": job()["spec"]}}
    manifest = job(metadata=annotated(on_failure="Stop")) | {"kind": "CronJob", "spec": spec}
    assert "put them in spec.jobTemplate.metadata.annotations" in simulate(manifest).err


def test_several_jobs_run_apart_and_the_worst_status_wins(simulate):
    service = {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "web"}}
    manifest = [job(backoffLimit=0), service, batch_job(), job()]
    result = simulate(manifest, "--exit-codes", "1,0", "-o", "json")
    assert [len(report["pods"]) for report in result.reports] == [1, 2, 2]
    assert (result.status, result.err) == (1, 'jobcore simulate: skipped Service "web" (v1)\n')
    assert simulate([job(suspend=True), *manifest], "--exit-codes", "1").status == 3


def test_nothing_runs_unless_every_job_is_valid(simulate, tmp_path):
    mark = tmp_path / "ran"
    manifest = [
        job(container=python(f"open({str(mark)!r}, 'w')")),
        job("b", parallelism=-1),
        job("c", completionMode="indexed"),
    ]
    result = simulate(manifest, "--exec")
    assert (result.status, result.out, mark.exists()) == (2, "", False)
    assert 'Job "b" is invalid' in result.err
    assert 'Job "c" is invalid' in result.err


@pytest.mark.parametrize(
    ("manifest", "words"),
    [
        (job(pod={"restartPolicy": None}), 'restartPolicy: Required value: valid values: "On'),
        (job(backofLimit=1), 'unknown field "spec.backofLimit": did you mean "backoffLimit"?'),
        (job("Not_DNS"), 'metadata.name: Invalid value: "Not_DNS"'),
        (job(None), "name or generateName is required"),
        (job(metadata={"namespace": "A B"}), 'metadata.namespace: Invalid value: "A B"'),
        (job(selector={"matchLabels": {"a": "b"}}), "`selector` not auto-generated"),
        (job(metadata=annotated(on_failure="stop")), "must be Delete, Stop or Finish"),
        (job(metadata=annotated(backof="1s")), "jobcore.dev/backof is unknown"),
        (batch_job(parallelism=-1), "spec.parallelism: Invalid value: -1"),
        (batch_job(container={"image": ""}), "spec.template.spec.containers[0].image: Required"),
        (batch_job(paralelism=1), 'did you mean "parallelism"?'),
        (batch_job(metadata=annotated(backoff_max="1")), "must be a duration"),
        (batch_job() | {"spec": None}, "spec.template.spec.containers: Required value"),
        (job() | {"spec": None}, "spec.template.spec.containers: Required value"),
        (
            job()
            | {"kind": "CronJob", "spec": {"schedule": "@daily", "jobTemplate": {"spec": {}}}},
            "* spec.jobTemplate.spec.template.spec.containers: Required value",
        ),
        ({"apiVersion": "v1", "kind": "Pod"}, "no Job, CronJob or BatchJob to run; found Pod"),
        ([], "found nothing"),
        (DATA / "absent.yaml", "No such file or directory"),
        (DATA, "Is a directory"),
        (job(completions=ENDLESS), "spec.completions: Invalid value: 2147483647: past the limit"),
        (job(parallelism=ENDLESS), "spec.parallelism: Invalid value: 2147483647: past the limit"),
        (job(completions=9000, container={"args": ["x" * 99_000]}), "3,571 pods of this size"),
    ],
)
def test_bad_input_names_its_cause(simulate, manifest, words):
    result = simulate(manifest, "-o", "json")
    assert (result.status, result.out) == (2, "")
    assert words in result.err


@pytest.mark.parametrize("codes", ["", "1,", "-1", "256", "a", "1;2"])
def test_bad_exit_codes(simulate, capsys, codes):
    with pytest.raises(SystemExit, match="2"):
        simulate(job(), f"--exit-codes={codes}")
    assert "give numbers from 0 to 255" in capsys.readouterr().err


IGNORE = {"rules": [{"action": "Ignore", "onExitCodes": {"operator": "In", "values": [1]}}]}


@pytest.mark.parametrize(
    ("manifest", "words"),
    [
        (job(suspend=True), "it is suspended"),
        (job(parallelism=0), "its parallelism is 0"),
        (job(parallelism=0, activeDeadlineSeconds=2**62), "its parallelism is 0"),
        (job(pod={"schedulingGates": [{"name": "later"}]}), "scheduling gate later"),
        (job(podFailurePolicy=IGNORE), "its Ignore rule"),
        (job(backoffLimit=ENDLESS, pod={"restartPolicy": "OnFailure"}), "backoffLimit is 2147"),
    ],
)
def test_a_job_that_never_finishes_says_why(simulate, manifest, words):
    result = simulate(manifest, "--exit-codes", "1", "-o", "json")
    assert result.status == 3
    assert words in result.err
    assert words in result.timeline[-1]["text"]


@pytest.mark.parametrize(
    ("limits", "reason"),
    [
        ({"backoffLimit": 1100}, "BackoffLimitExceeded"),
        ({"backoffLimit": ENDLESS, "activeDeadlineSeconds": 1100 * 301}, "DeadlineExceeded"),
    ],
)
def test_a_long_run_of_retries_that_has_an_end_reaches_it(simulate, limits, reason):
    manifest = job(pod={"restartPolicy": "OnFailure"}, **limits)
    result = simulate(manifest, "--exit-codes", "1", "-o", "json")
    assert values(result, "job-finished", "reason") == [reason]


def test_max_pods(simulate):
    manifest = job(completions=3, parallelism=ENDLESS)
    assert simulate(manifest, "--max-pods", "2").status == 2
    assert simulate(manifest, "--max-pods", "3").status == 0
    result = simulate(manifest, "--max-pods", "3", "--exit-codes", "1,0")
    assert result.status == 3
    assert "limit of 3 pods and restarts" in result.out


def test_retries_that_take_no_time_are_stopped_too(simulate):
    manifest = job(backoffLimit=ENDLESS, metadata=annotated(backoff_base="0s"))
    assert simulate(manifest, "--exec", "--max-pods", "50").status == 3


def test_what_a_pod_refers_to_is_assumed_to_exist_and_named(simulate):
    needs = {"envFrom": [{"secretRef": {"name": "s"}}], "resources": {"limits": {"a.io/gpu": 1}}}
    result = simulate(job(container=needs), "-o", "json")
    assert (result.status, values(result, "note", "message")) == (
        0,
        [
            "assuming that a node with enough a.io/gpu exists",
            "assuming that the Secret default/s exists",
        ],
    )


def test_commands_run_only_with_exec(simulate):
    manifest = job(backoffLimit=0, container=python("raise SystemExit(5)"))
    assert simulate(manifest).status == 0
    assert values(simulate(manifest, "--exec", "-o", "json"), "container-exited", "exitCode") == [5]


def test_exec_sees_secrets_and_its_output_is_in_the_timeline(simulate):
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s"}}
    script = "import os; print(os.environ['WORD'], end='\\r\\n\\nlast')"
    container = python(script) | {"envFrom": [{"secretRef": {"name": "s"}}]}
    manifest = job(metadata={"namespace": "team"}, container=container)
    result = simulate([manifest, secret | {"stringData": {"WORD": "hi"}}], "--exec", "-o", "json")
    assert values(result, "container-output", "line") == ["hi", "", "last"]
    assert simulate(manifest).status == 0
    result = simulate(manifest, "--exec")
    assert result.status == 3
    assert 'secret "s" not found' in result.err


def test_a_flood_of_output_does_not_hold_off_the_deadline(simulate):
    manifest = job(activeDeadlineSeconds=1, container=python("while True: print('x' * 999)"))
    result = simulate(manifest, "--exec", "-o", "json")
    assert values(result, "job-finished", "reason") == ["DeadlineExceeded"]


def test_text_from_a_file_or_a_process_cannot_drive_the_terminal(simulate):
    other = {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "\x1b[2J"}}
    result = simulate([other, job(container=python("print('\\x1b[2J')"))], "--exec")
    assert "main | \\x1b[2J" in result.out
    assert "\x1b" not in result.out + result.err


def test_a_reader_that_leaves_early_causes_no_traceback():
    command = [sys.executable, "-m", "jobcore", "simulate", "-"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, **pipes) as process:
        process.stdout.close()
        process.stdin.write(json.dumps(job(completions=500, parallelism=100)).encode("utf-16"))
        process.stdin.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)
