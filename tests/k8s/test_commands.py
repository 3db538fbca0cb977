"""The commands, as far as they go without a cluster."""

import json
import logging
import socket
import subprocess
import sys

import pytest

from jobcore import BATCH_JOBS
from jobcore.cli import main
from jobcore_k8s.commands import flags
from jobcore_k8s.commands.log_format import JsonFormatter, TextFormatter
from jobcore_k8s.commands.shard import Shard
from tests.support.control_plane import free_ports
from tests.support.stub_server import write_kubeconfig


def python(*words):
    return subprocess.run([sys.executable, *words], capture_output=True, text=True, timeout=120)


def test_each_shard_has_its_own_lease():
    shards = [
        Shard(),
        Shard(BATCH_JOBS),
        Shard(managed_by="example.com/other"),
        Shard(namespaces=frozenset("a")),
        Shard(namespaces=frozenset("ab")),
        Shard(BATCH_JOBS, namespaces=frozenset("a")),
        *(
            Shard(selector=each)
            for each in ("a", "!a", "a=1", "a!=1", "a=1,b", "ain", "a in (1,b)")
        ),
    ]
    assert len({shard.lease_name for shard in shards}) == len(shards)


def test_lease_names_outlive_spelling_and_upgrades():
    one, other = Shard(selector="a=1,b in (x,y)"), Shard(selector="b  in(y, x), a == 1")
    assert one.lease_name == other.lease_name == "jobcore-cb2527a68423"
    assert (Shard().lease_name, Shard(BATCH_JOBS).lease_name) == ("jobcore", "jobcore-batchjobs")


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("--namespace=Team_A", "a lowercase RFC 1123 label"),
        ("--namespace=", "a lowercase RFC 1123 label"),
        ("--managed-by=me", "domain-prefixed path"),
        ("--resource=pods", "must be jobs.batch or batchjobs.jobcore.dev"),
        ("--workers=0", "from 1 to 10000"),
        ("--qps=nan", "above 0"),
        ("--listen=:70000", "PORT, HOST:PORT or :PORT"),
        ("--lease-name=a/b", "a lowercase RFC 1123 subdomain"),
    ],
)
def test_a_bad_flag_says_what_is_allowed(capsys, words, complaint):
    with pytest.raises(SystemExit, match="2"):
        main(["run", words])
    assert complaint in capsys.readouterr().err


@pytest.mark.parametrize(
    ("words", "parts"),
    [
        ("--on-failure=Explode", ["--on-failure", "Finish"]),
        ("--backoff-base=10", ["run: --backoff-base is", "90s"]),
        ("--resource=batchjobs --managed-by=example.com/me", ["--managed-by", "--selector"]),
    ],
)
def test_a_bad_policy_or_shard_is_refused_before_connecting(capsys, words, parts):
    assert main(["run", *words.split()]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert all(part in line for part in parts)


@pytest.mark.parametrize("words", ["run \x1b[2J", "\x1b[2J", "run --l=\x1b[2J", "run -n\x1b[2J"])
def test_terminal_escapes_in_a_bad_argument_are_shown_as_text(capsys, words):
    with pytest.raises(SystemExit, match="2"):
        main(words.split())
    complaint = capsys.readouterr().err
    assert r"\x1b[2J" in complaint
    assert "\x1b" not in complaint


def test_a_bare_port_stays_on_loopback():
    parsed = [flags.address(text) for text in ("80", ":80", "[::1]:80")]
    assert parsed == [("127.0.0.1", 80), ("", 80), ("::1", 80)]


@pytest.mark.parametrize("command", ["run", "cleanup"])
def test_an_unreachable_cluster_is_one_line(tmp_path, command):
    url = f"https://127.0.0.1:{free_ports(1)[0]}"
    kubeconfig = write_kubeconfig(tmp_path / "config", url.replace("//", "//ann:s3cret@"))
    done = python("-m", "jobcore", command, f"--kubeconfig={kubeconfig}")
    assert done.stderr == f"jobcore {command}: cannot reach {url}: Connection refused\n"
    assert done.returncode == 2


def test_a_port_in_use_is_one_line(tmp_path):
    kubeconfig = write_kubeconfig(tmp_path / "config", f"http://127.0.0.1:{free_ports(1)[0]}")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        listen = f"--listen={taken.getsockname()[1]}"
        done = python("-m", "jobcore", "run", listen, f"--kubeconfig={kubeconfig}")
    (line,) = done.stderr.splitlines()
    assert line.startswith("jobcore run: cannot listen on 127.0.0.1:")


def test_connecting_does_not_import_the_generated_client(tmp_path):
    script = """
import asyncio, sys
from jobcore.cli import build_parser
build_parser()
assert "aiohttp" not in sys.modules
from jobcore_k8s import KubernetesBackend
async def main():
    async with KubernetesBackend.connect(sys.argv[1]):
        pass
asyncio.run(main())
assert "kubernetes_asyncio" not in sys.modules
from kubernetes_asyncio import client, watch
assert client.V1Pod is client.models.V1Pod
"""
    kubeconfig = write_kubeconfig(tmp_path / "config", "https://127.0.0.1", {"token": "t"})
    assert python("-c", script, kubeconfig).stderr == ""


def test_a_log_record_is_one_line_whatever_it_quotes():
    record = logging.makeLogRecord({"msg": "Job %s", "args": ("a\nb\x1b[2J\x9b",)})
    assert TextFormatter().format(record).endswith(r"Job a\nb\x1b[2J\x9b")
    line = JsonFormatter().format(record)
    assert line.isprintable()
    assert json.loads(line)["message"] == "Job a\nb\x1b[2J\x9b"
