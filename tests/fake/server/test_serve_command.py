"""`jobcore serve`, as a process."""

import signal
import socket
import time

import psutil
import pytest

from jobcore.cli import main
from jobcore.model.wire import parse_time
from tests.fake.server.harness import (
    JOBS,
    PODS,
    eventually,
    job,
    outcome,
    pod_spec,
    serving,
    watch,
)


def running(name, script):
    container = {"name": "main", "image": "any", "command": ["sh", "-c", script]}
    return job(name, backoffLimit=1, template={"spec": pod_spec(containers=[container])})


def first_log(http, name):
    pod = http.get(PODS, params={"labelSelector": f"job-name={name}"}).json()["items"][0]
    reply = http.get(f"{PODS}/{pod['metadata']['name']}/log")
    return reply.is_success and reply.text


def test_it_runs_jobs_with_the_given_exit_codes_and_stops_on_ctrl_c(tmp_path):
    began = time.time()
    with serving(tmp_path / "config", "--exit-codes", "1,1,0") as (process, http):
        http.post(JOBS, json=job())
        events = watch(http, JOBS)
        done = next(event["object"] for event in events if outcome(event["object"]))
        process.send_signal(signal.SIGINT)
        assert process.wait(20) == 0
        assert process.stderr.read().count("\n") == 1
    assert (done["status"]["failed"], done["status"]["succeeded"]) == (2, 1)
    assert parse_time(done["metadata"]["creationTimestamp"]) >= int(began)
    assert list(tmp_path.iterdir()) == []


def test_exec_runs_real_commands_and_sigterm_ends_them(tmp_path):
    with serving(tmp_path / "config", "--exec") as (process, http):
        http.post(JOBS, json=running("work", "echo real; exit 3"))
        assert eventually(lambda: outcome(http.get(f"{JOBS}/work").json())) == "Failed"
        assert first_log(http, "work") == "real\n"
        http.post(JOBS, json=running("sleeper", "echo $$$$; exec sleep 60"))
        child = psutil.Process(int(eventually(lambda: first_log(http, "sleeper"))))
        process.terminate()
        assert process.wait(20) == 0
        assert not child.is_running()


def test_a_script_several_nodes_and_a_service_account(tmp_path):
    (tmp_path / "script.yaml").write_text("- {job: work, steps: [{logs: scripted}]}")
    flags = "--script", str(tmp_path / "script.yaml"), "--exec", "--nodes", "2"
    account = tmp_path / "account"
    with serving(tmp_path / "config", *flags, "--service-account-out", str(account)) as (_, http):
        http.post(JOBS, json=running("work", "echo real"))
        http.post(JOBS, json=running("other", "echo $KUBERNETES_SERVICE_PORT"))
        assert eventually(lambda: first_log(http, "work")) == "scripted\n"
        assert eventually(lambda: first_log(http, "other")) == f"{http.base_url.port}\n"
        token = {"Authorization": f"Bearer {(account / 'token').read_text()}"}
        assert len(http.get("/api/v1/nodes", headers=token).json()["items"]) == 2


@pytest.mark.parametrize(
    ("name", "words"),
    [("mine", "add --overwrite"), ("no/such", "No such file or directory"), (".", "a plain file")],
)
def test_a_bad_place_for_the_kubeconfig(tmp_path, capsys, name, words):
    (tmp_path / "mine").write_text("precious")
    assert main(["serve", "--kubeconfig-out", str(tmp_path / name)]) == 2
    assert words in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["precious"]


def test_a_port_in_use(tmp_path, capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        assert main(["serve", "--kubeconfig-out", str(tmp_path / "config"), "--port", port]) == 2
    assert f"cannot listen on port {port}: Address already in use" in capsys.readouterr().err


def test_with_no_controller_pods_run_in_real_time_and_all_is_logged(tmp_path):
    timeline = tmp_path / "timeline"
    flags = ("--no-controller", "--log-requests", f"--timeline={timeline}")
    faults = ("--fault=throttled=1", "--fault-resource=secrets", "--fault-client=python-httpx")
    with serving(tmp_path / "config", *flags, *faults) as (process, http):
        http.post(JOBS, json=job())
        http.post(PODS, json={"metadata": {"name": "alone"}, "spec": pod_spec()})
        states = (event["object"]["status"] for event in watch(http, PODS))
        ended = next(status for status in states if status["phase"] == "Succeeded")
        finished = parse_time(ended["containerStatuses"][0]["state"]["terminated"]["finishedAt"])
        assert finished <= time.time()
        assert len(http.get(PODS).json()["items"]) == 1
        assert "pod alone: Succeeded" in timeline.read_text()
        assert http.get("/api/v1/secrets").status_code == 429
        process.terminate()
        log = process.stderr.read()
    assert f"POST {JOBS} -> 201" in log
    assert "GET /api/v1/secrets -> 429 Too many requests" in log


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--fault=throtled=1", "a fault must be one of"),
        ("--fault=pause=0.1", "cannot inject pause"),
        ("--fault=throttled=nan", "throttled must be a chance"),
        ("--fault-resource=jbos", "no resource is named 'jbos'"),
        ("--timeline=/", "cannot write /: Is a directory"),
        ("--no-controller --finish-on-poll", "skips time"),
    ],
)
def test_a_bad_flag(tmp_path, capsys, flags, words):
    assert main(["serve", "--kubeconfig-out", str(tmp_path / "config"), *flags.split()]) == 2
    assert words in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == []


def test_a_setting_that_a_cluster_would_ignore_is_logged(tmp_path):
    manifest = job()
    manifest["metadata"]["annotations"] = {"jobcore.dev/ttl-after-success": "1h"}
    with serving(tmp_path / "config") as (process, http):
        http.post(JOBS, json=manifest)
        process.terminate()
        assert "a cluster would ignore jobcore.dev/ttl-after-success" in process.stderr.read()
