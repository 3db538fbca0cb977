"""A user's text stays text in every command's output, whatever the terminal's encoding."""

import io
import json
import logging
import sys

import pytest
import yaml

from jobcore.cli import main
from jobcore_fake import Run
from tests.operations.support import ours

# C0 and C1 controls, DEL, bidi marks, a line separator, and letters that ASCII lacks.
HOSTILE = "MARK\x1b[2J\x9b31m\x7f\r\u202e\u2066\u2028é日\U0001f600"
FILE_NAME = f"{HOSTILE}\udcff"  # As Python reads a name that is not UTF-8.


@pytest.fixture(params=["utf-8", "ascii"])
def jobcore(request, monkeypatch):
    """Runs a command, checks both of its streams, and returns them."""

    def run(*words):
        out = io.TextIOWrapper(io.BytesIO(), request.param, write_through=True)
        err = io.TextIOWrapper(io.BytesIO(), request.param, "backslashreplace", write_through=True)
        with monkeypatch.context() as patch:
            patch.setattr(sys, "stdout", out)
            patch.setattr(sys, "stderr", err)
            main(list(map(str, words)))
        texts = [stream.buffer.getvalue().decode(request.param) for stream in (out, err)]
        assert "MARK" in "".join(texts)
        assert "".join(texts).replace("\n", "").isprintable()
        return texts

    return run


def test_the_commands_for_a_job(jobcore, jobcore_sync_cluster, tmp_path):
    cluster = jobcore_sync_cluster
    cluster.script(Run(duration=600, logs=HOSTILE))
    cluster.submit(ours(annotations={"note": HOSTILE}))
    cluster.advance(1)
    target = "work", "--kubeconfig", cluster.kubeconfig
    jobcore("cancel", *target, "--wait", "--reason", HOSTILE)
    jobcore("status", *target)
    jobcore("wait", *target, "--logs", tmp_path / FILE_NAME)
    assert "\x9b" in json.loads(jobcore("status", *target, "-o", "json")[0])["message"]
    assert "\x9b" in json.loads(jobcore("wait", *target, "-o", "json")[0])["job"]["message"]
    for style, load in (("json", json.loads), ("yaml", yaml.safe_load)):
        copy = load(jobcore("rerun", *target, "--dry-run", "-o", style)[0])
        assert copy["metadata"]["annotations"]["note"] == HOSTILE


def test_simulate_and_bench(jobcore, tmp_path):
    manifest = tmp_path / FILE_NAME
    manifest.write_text(json.dumps(ours(annotations={"jobcore.dev/cancel": f"{HOSTILE}\ud800"})))
    jobcore("simulate", manifest)
    job = json.loads(jobcore("simulate", manifest, "-o", "json")[0])["job"]
    assert job["metadata"]["annotations"]["jobcore.dev/cancel"] == f"{HOSTILE}\ufffd"
    manifest.write_text(json.dumps(ours()))
    jobcore("bench", "--runs=1", "--manifest", manifest)
    result = json.loads(jobcore("bench", "--runs=1", "--manifest", manifest, "-o", "json")[0])
    assert result["workload"] == FILE_NAME


def test_an_error_and_a_warning(jobcore, capsys):
    jobcore("simulate", FILE_NAME)
    logging.lastResort.handle(logging.makeLogRecord({"msg": HOSTILE}))
    assert capsys.readouterr().err.startswith(r"MARK\x1b[2J\x9b31m")
