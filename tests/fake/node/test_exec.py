import asyncio
import base64
import subprocess
import sys
import time

import psutil
import pytest

from jobcore_fake import Exec, FakeCluster
from tests.fake.node.specs import (
    container,
    exits,
    indexed,
    job,
    pod,
    pod_spec,
    shell,
    state,
    status,
)

# One child stays in the process group. The other leaves it, and loses its parent.
FAMILY = "sleep 60 & a=$!; b=$(setsid sleep 60 >/dev/null 2>&1 & echo $!); echo $a $b"
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="daemons are caught on Linux")


@pytest.fixture
def node(node):
    node.script(Exec())
    return node


def data(kind, name, **values):
    return {"apiVersion": "v1", "kind": kind, "metadata": {"name": name}, "data": values}


async def test_exit_codes_and_output_are_real_and_retry_delays_are_skipped(jobcore_cluster):
    jobcore_cluster.script(Exec())
    script = "echo index $JOB_COMPLETION_INDEX on $HOSTNAME; echo oops >&2; exit 42"
    ended = await jobcore_cluster.run(indexed(1, template=pod_spec(shell(script))))
    assert ended["status"]["failed"] == 7
    assert {code for _, _, code in exits(jobcore_cluster)} == {42}
    assert jobcore_cluster.logs(jobcore_cluster.pods()[0]) == "index 0 on job-0\noops\n"
    assert jobcore_cluster.clock.monotonic() > 600


async def test_the_environment(node, monkeypatch):
    monkeypatch.setenv("HOST_SECRET", "private")
    await node.submit(data("ConfigMap", "settings", LEVEL="debug"))
    await node.submit(data("Secret", "login", token=base64.b64encode(b"s3").decode()))
    sources = {
        "TOKEN": {"secretKeyRef": {"name": "login", "key": "token"}},
        "ABSENT": {"configMapKeyRef": {"name": "none", "key": "x", "optional": True}},
        "NAME": {"fieldRef": {"fieldPath": "metadata.name"}},
        "TEAM": {"fieldRef": {"fieldPath": "metadata.labels['team']"}},
        "NODE": {"fieldRef": {"fieldPath": "spec.nodeName"}},
        "IP": {"fieldRef": {"fieldPath": "status.podIP"}},
        "MIB": {"resourceFieldRef": {"resource": "limits.memory", "divisor": "1Mi"}},
    }
    env = [{"name": name, "valueFrom": source} for name, source in sources.items()]
    env.append({"name": "JOINED", "value": "$(NAME)-$(APP_LEVEL) $$(NAME) $(UNSET)"})
    main = container(
        command=["env"],
        args=["WORD=$(TEAM); $HOME"],
        env=env,
        envFrom=[{"prefix": "APP_", "configMapRef": {"name": "settings"}}],
        resources={"limits": {"memory": "1Gi"}},
    )
    await node.submit(pod(main))
    await node.run_until_idle()
    seen = dict(line.split("=", 1) for line in node.logs("pod").splitlines())
    given = ("PATH", "HOME", "LANG", "TMPDIR", "KUBE")
    assert {k: v for k, v in seen.items() if not k.startswith(given)} == {
        "HOSTNAME": "pod",
        "APP_LEVEL": "debug",
        "TOKEN": "s3",
        "NAME": "pod",
        "TEAM": "data",
        "NODE": "fake-node",
        "IP": "127.0.0.1",
        "MIB": "1024",
        "JOINED": "pod-debug $(NAME) $(UNSET)",
        "WORD": "data; $HOME",
    }


async def test_a_container_waits_for_its_config_map(node):
    await node.submit(pod(shell("echo $A", envFrom=[{"configMapRef": {"name": "late"}}])))
    reason, message = "CreateContainerConfigError", 'configmap "late" not found'
    assert state(node) == {"waiting": {"reason": reason, "message": message}}
    await node.submit(data("ConfigMap", "late", A="here"))
    await node.run_until_idle()
    assert node.logs("pod") == "here\n"


@pytest.mark.parametrize(
    ("command", "cause"),
    [(["/no/such/command"], "no such file"), ([], "has no command"), (["a\0b"], "null byte")],
)
async def test_a_command_that_cannot_start(node, command, cause):
    await node.submit(pod(container(command=command)))
    await node.run_until_idle()
    ended = state(node)["terminated"]
    assert (ended["reason"], ended["exitCode"]) == ("StartError", 128)
    assert cause in ended["message"]


@pytest.mark.parametrize(("trap", "code"), [("'exit 9'", 9), ("-", 143), ("''", 137)])
async def test_sigterm_then_sigkill(node, trap, code):
    script = f"trap {trap} TERM; echo ready; sleep 60 & wait"
    created = await node.submit(pod(shell(script), terminationGracePeriodSeconds=2))
    await node.run_until(lambda: node.logs("pod"))
    await node.delete(created)
    await node.run_until_idle()
    assert [code for _, _, code in exits(node)] == [code]


async def test_time_does_not_run_ahead_of_a_process(jobcore_cluster):
    jobcore_cluster.script(Exec())
    await jobcore_cluster.submit(
        job(template=pod_spec(shell("sleep .2")), activeDeadlineSeconds=60)
    )
    await jobcore_cluster.clock.advance(3600)
    assert jobcore_cluster.job("job").outcome == "Complete"
    assert jobcore_cluster.clock.monotonic() == 3600


async def test_a_deadline_comes_even_while_a_process_floods_its_log(jobcore_cluster):
    later = asyncio.get_running_loop().call_soon
    jobcore_cluster.script(Exec(echo=lambda *_: later(later, time.sleep, 0.005)))
    slow = job(template=pod_spec(shell("yes")), activeDeadlineSeconds=1, parallelism=3)
    assert (await jobcore_cluster.run(slow)).reason == "DeadlineExceeded"


async def test_a_sidecar_runs_too_but_does_not_slow_the_retries(jobcore_cluster):
    jobcore_cluster.script(Exec())
    helper = shell("sleep 600", "helper", restartPolicy="Always")
    template = pod_spec(shell("exit 1"), initContainers=[helper], restartPolicy="OnFailure")
    assert (await jobcore_cluster.run(job(template=template))).outcome == "Failed"
    assert exits(jobcore_cluster)[-1][1:] == ("helper", 143)


async def test_concurrency_is_bounded(jobcore_cluster, tmp_path):
    output = []
    jobcore_cluster.script(Exec(concurrency=2, echo=lambda _, data: output.append(int(data))))
    script = "touch $HOSTNAME; sleep .05; ls | wc -l; rm $HOSTNAME"
    template = pod_spec(shell(script, workingDir=str(tmp_path)))
    await jobcore_cluster.submit(indexed(6, template=template))
    assert [pod["status"]["phase"] for pod in jobcore_cluster.pods()].count("Running") == 2
    assert (await jobcore_cluster.run_until_finished("job")).outcome == "Complete"
    assert len(output) == 6
    assert max(output) <= 2


async def test_the_containers_of_a_pod_start_together(jobcore_cluster, tmp_path):
    jobcore_cluster.script(Exec(concurrency=1))
    reader = shell("until [ -f $HOSTNAME ]; do sleep .01; done", workingDir=str(tmp_path))
    writer = shell("touch $HOSTNAME", "writer", workingDir=str(tmp_path))
    manifest = indexed(2, template=pod_spec(reader, writer), activeDeadlineSeconds=20)
    assert (await jobcore_cluster.run(manifest)).outcome == "Complete"


@linux_only
@pytest.mark.parametrize("then", ["exit", "wait"])
async def test_no_descendant_outlives_its_container_or_the_cluster(then):
    async with FakeCluster(controller=False) as cluster:
        cluster.script(Exec())
        await cluster.submit(pod(shell(f"{FAMILY}; {then}")))
        pids = (await cluster.run_until(lambda: cluster.logs("pod"))).split()
        if then == "exit":
            await cluster.run_until_idle()
        assert [psutil.pid_exists(int(pid)) for pid in pids] == [then == "wait"] * 2
    assert not any(psutil.pid_exists(int(pid)) for pid in pids)


@linux_only
def test_no_descendant_outlives_a_killed_jobcore(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    program = f"""
from jobcore_fake import Exec, SyncFakeCluster
with SyncFakeCluster(controller=False) as cluster:
    cluster.script(Exec(echo=lambda _, data: print(data.decode(), flush=True)))
    cluster.submit({pod(shell(FAMILY + "; wait"))!r})
    cluster.run_until_idle()
"""
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) as process:
        family = [psutil.Process(int(pid)) for pid in process.stdout.readline().split()]
        process.kill()
    give_up = time.monotonic() + 20
    while any(member.is_running() for member in family) and time.monotonic() < give_up:
        time.sleep(0.01)
    assert [member.is_running() for member in family] == [False, False]
    while any(tmp_path.glob("jobcore-pod-*")) and time.monotonic() < give_up:
        time.sleep(0.01)
    assert list(tmp_path.glob("jobcore-pod-*")) == []


async def test_a_cluster_can_close_while_a_process_is_starting():
    tasks, children = asyncio.all_tasks(), psutil.Process().children()
    async with FakeCluster(controller=False) as cluster:
        cluster.script(Exec())
        await cluster.submit(pod(shell("sleep 60")))
    assert asyncio.all_tasks() == tasks
    assert psutil.Process().children() == children


async def test_a_command_leaves_a_termination_message(node, tmp_path):
    stale, own = tmp_path / "stale", tmp_path / "own"
    stale.write_text("from another run")
    containers = [
        shell("printf usual > /dev/termination-log", "a"),
        shell(f"printf own > {own}", "b", terminationMessagePath=str(own)),
        shell("true", "c", terminationMessagePath=str(stale)),
        shell("echo log; exit 1", "d", terminationMessagePolicy="FallbackToLogsOnError"),
    ]
    await node.submit(pod(*containers))
    await node.run_until_idle()
    ends = [each["state"]["terminated"] for each in status(node)["containerStatuses"]]
    assert [end.get("message") for end in ends] == ["usual", "own", None, "log\n"]
