"""Every file that a command reads has a limit, and an error that names the file and the cause."""

import errno
import json
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from jobcore import files
from jobcore.cli import main

JOB = str(Path(__file__).parents[1] / "examples" / "jobs" / "retry.yaml")
pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="it has no /dev/zero")


def status_with(folder, user=(), cluster=()):
    """Each such kubeconfig is refused before a connection is made."""
    config = {
        "current-context": "a",
        "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}],
        "clusters": [{"name": "a", "cluster": {"server": "https://127.0.0.1:1"} | dict(cluster)}],
        "users": [{"name": "a", "user": dict(user)}],
    }
    (folder / "kubeconfig").write_text(json.dumps(config))
    return ["status", "--kubeconfig", str(folder / "kubeconfig")]


# Each reader's limit, and the command that makes it read a path.
TEXT_READERS = {
    "manifest": ("4 MiB", lambda path, _: ["simulate", path]),
    "script": ("256 KiB", lambda path, _: ["simulate", JOB, "--script", path]),
    "workload": ("4 MiB", lambda path, _: ["bench", "--manifest", path]),
    "result": ("1 MiB", lambda path, _: ["bench", "--compare", path]),
    "kubeconfig": ("16 MiB", lambda path, _: ["status", "--kubeconfig", path]),
    "token": ("4 MiB", lambda path, folder: status_with(folder, {"tokenFile": path})),
}
READERS = TEXT_READERS | {
    "authority": ("4 MiB", lambda path, at: status_with(at, (), {"certificate-authority": path})),
    "certificate": ("4 MiB", lambda path, at: status_with(at, {"client-certificate": path})),
    "key": (
        "4 MiB",
        lambda path, at: status_with(at, {"client-certificate": __file__, "client-key": path}),
    ),
}


@pytest.fixture
def refusal(capsys):
    def refusal(words):
        try:
            status = main(words)
        except SystemExit as error:
            status = error.code
        out, err = capsys.readouterr()
        assert (status, out) == (2, "")
        return err

    return refusal


@pytest.mark.parametrize(("limit", "command"), READERS.values(), ids=READERS)
def test_a_file_that_cannot_be_read(refusal, tmp_path, limit, command):
    for path, cause in {
        "/dev/zero": f"larger than the limit of {limit}",
        str(tmp_path / "absent"): "No such file or directory",
        str(tmp_path): "Is a directory",
    }.items():
        assert f"cannot read {path}: {cause}" in refusal(command(path, tmp_path))


@pytest.mark.parametrize("name", READERS)
def test_a_file_with_the_wrong_content(refusal, tmp_path, name):
    path, (_, command) = tmp_path / "given", READERS[name]
    path.write_text("{ [\n: }")
    assert str(path) in refusal(command(str(path), tmp_path))
    path.write_bytes(b"a:\n\xff\xd8")
    cause = ": line 2: byte 0xff is not UTF-8 text" if name in TEXT_READERS else ")"
    assert f"{path}{cause}" in refusal(command(str(path), tmp_path))


def test_a_file_without_permission(refusal, monkeypatch):
    def forbidden(*_):  # File modes do not bind root, who runs the tests in a container.
        raise PermissionError(errno.EACCES, "Permission denied")

    monkeypatch.setattr(files, "open", forbidden, raising=False)
    assert f"cannot read {JOB}: Permission denied" in refusal(["simulate", JOB])


def test_a_name_that_no_file_can_have(refusal, tmp_path):
    assert r"a\x00b: no file can have" in refusal(status_with(tmp_path, {"tokenFile": "a\0b"}))


def test_endless_standard_input(refusal, monkeypatch):
    with open("/dev/zero", "rb") as zeros:
        monkeypatch.setattr(sys, "stdin", SimpleNamespace(buffer=zeros))
        assert "standard input: larger than the limit of 4 MiB" in refusal(["simulate", "-"])


def test_a_credential_plugin_that_never_stops_printing(refusal, tmp_path):
    plugin = {"apiVersion": "client.authentication.k8s.io/v1", "command": "yes"}
    words = status_with(tmp_path, {"exec": plugin | {"interactiveMode": "Never"}})
    assert "plugin yes printed more than the limit of 4 MiB" in refusal(words)


def test_a_file_of_exactly_the_limit_is_read(tmp_path):
    (path := tmp_path / "full").write_bytes(b"x" * 1024)
    assert files.read_text(path, 1024) == "x" * 1024
