"""Scripts in YAML, and the annotation that carries one."""

import json
import re

import pytest

from jobcore import ApiError
from jobcore.files import read_text
from jobcore_fake import (
    FOREVER,
    Evicted,
    ImageError,
    NodeDies,
    OutOfMemory,
    Rejected,
    Run,
    StartError,
    Unschedulable,
)
from jobcore_fake.node.script_text import ScriptError, read_scripts
from tests.fake.node.specs import exits, indexed, job, pod

KEY = "fake.jobcore.dev/script"


def scripted(text, manifest=None):
    manifest = manifest or job()
    manifest["spec"]["template"]["metadata"] = {"annotations": {KEY: text}}
    return manifest


def codes(cluster):
    return [code for _, _, code in exits(cluster)]


@pytest.mark.parametrize(
    ("text", "steps"),
    [
        ("3", [Run(3)]),
        ("1, outOfMemory,0", [Run(1), OutOfMemory(), Run(0)]),
        ("[hang, evicted, nodeDies]", [Run(duration=FOREVER), Evicted(), NodeDies()]),
        ("{exitCode: 2, duration: 1m30s, logs: 007}", [Run(2, 90, "007")]),
        ("run: {duration: 0.5, logs: [a, no]}", [Run(0, 0.5, "a\nno")]),
        ("logs: {0: a, 5s: [b, c]}", [Run(logs={0: "a", 5: "b\nc"})]),
        ("{onSigterm: ignore, memory: 1Gi}", [Run(on_sigterm=None, memory="1Gi")]),
        (json.dumps({"logs": "🎉 \\ud83c\\udf89"}), [Run(logs="🎉 \\ud83c\\udf89")]),
        ('{"logs": null}', [Run()]),
        ("terminationMessage: done", [Run(termination_message="done")]),
        ("- evicted: {after: 2, by: kubelet}\n- rejected:", [Evicted(2, by="kubelet"), Rejected()]),
        ("imageError: {reason: ErrImagePull, lasts: 1m}", [ImageError("ErrImagePull", lasts=60)]),
        ('[\n\t"unschedulable",\n\t{"startError": {}}\n]', [Unschedulable(), StartError()]),
    ],
)
def test_steps(text, steps):
    (script,) = read_scripts(text)
    assert (script.steps, script.selectors) == (steps, {})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_selectors_in_a_file_as_people_save_it(encoding, tmp_path):
    text = "- {job: '1', index: 2, steps: 1}\r\n---\r\nlabels: {a: é}\r\nsteps: [0]\r\n---\r\n"
    (path := tmp_path / "script").write_bytes(text.encode(encoding))
    selectors = [script.selectors for script in read_scripts(read_text(path, 1024))]
    assert selectors == [{"job": "1", "index": 2}, {"labels": {"a": "é"}}]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("# nothing", "line 1: it has no steps"),
        ("- 1\n- 256", "line 2: an exit code must be a whole number from 0 to 255"),
        ("- 1\n- outofmemory", "line 2: unknown step 'outofmemory': did you mean outOfMemory?"),
        ("- logs: a\n  exit_code: 1", "line 2: unknown field 'exit_code': did you mean exitCode?"),
        ("- logs: a\n  logs: b", "line 2: logs is given twice"),
        ("- logs: a\n  duration: 5 min", "line 2: duration must be seconds"),
        ("- logs: a\n  memory: lots", "line 2: memory must be a quantity"),
        ("- logs:\n  - error: no file", "line 2: a log line must be one value"),
        ("- evicted:\n    after: 1\n    by: me", "line 3: by must be"),
        ("- evicted:\n  logs: a", "line 1: `evicted` must stand alone"),
        ("- {job: a, steps: 1}\n- 0", "line 2: beside scripts that have selectors"),
        ("- job: a", "line 1: `steps:` is missing"),
        ("- job: a\n  steps: []", "line 2: there are no steps"),
        ("- {attempt: 0, steps: 1}", "line 1: attempt counts from 1"),
        ("- exec", "line 1: a script cannot ask for the real command"),
        ("- 1\n- {a", "not valid YAML"),
        ("&a [*a]", "line 1: *a names no anchor"),
        ("- job: a\n\tsteps: 1", "line 2 has a tab"),
        ("- {job: Import, steps: 1}", "line 1: no job can be named 'Import'"),
        ("[" * 99 + "]" * 99, "line 1: nested past the limit"),
        (f"logs: [&a {'x' * 2**17}{', *a' * 99}]", "past the limit of 10 MiB"),
        ("#" * 2**19, "larger than the limit of 256 KiB"),
        (f"- &a {{steps: [{'0,' * 999}0]}}\n" + "- *a\n" * 999, "past the limit of 100,000 values"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_bad_script_is_refused_with_its_line(text, complaint):
    with pytest.raises(ScriptError, match=re.escape(complaint)):
        read_scripts(text)


async def test_an_annotation_comes_first_and_each_job_starts_it_afresh(jobcore_cluster):
    jobcore_cluster.script(9, job="a")
    for name in "ab":
        await jobcore_cluster.run(scripted("1,rejected,2,0", job(name)))
    assert codes(jobcore_cluster) == [1, 2, 0] * 2


async def test_what_an_annotation_leaves_out_follows_the_other_scripts(jobcore_cluster):
    jobcore_cluster.script(7)
    text = "- {index: 1, steps: [3, default]}"
    await jobcore_cluster.run(scripted(text, indexed(2, backoffLimitPerIndex=1)))
    assert codes(jobcore_cluster) == [7, 3, 7, 7]


async def test_each_bare_pod_has_its_own_annotation(node):
    for name in "ab":
        bare = pod(name=name)
        bare["metadata"]["annotations"] = {KEY: "4,5"}
        await node.submit(bare)
    await node.run_until_idle()
    assert codes(node) == [4, 4]


async def test_a_job_with_a_bad_or_misplaced_script_is_refused(jobcore_cluster):
    with pytest.raises(ApiError, match=r"template.metadata.annotations.*line 2: unknown") as caught:
        await jobcore_cluster.submit(scripted("- 1\n- crash"))
    assert caught.value.code == 422
    misplaced = job() | {"metadata": {"name": "job", "annotations": {KEY: "1"}}}
    with pytest.raises(ApiError, match="belongs on the pod template"):
        await jobcore_cluster.submit(misplaced)
