"""Each story is a transcript: a Job, then commands after ">", each with the syncs that follow.

Set JOBCORE_REWRITE_STORIES=1 to write the transcripts anew, and read the diff.
"""

import os
import re
from pathlib import Path

import pytest
import yaml

from jobcore import CreatePod, DeleteJob, DeletePod, RecordEvent, WakeAfter, WriteStatus
from tests.support.jobs import manifest
from tests.support.stage import Stage

STORIES = sorted(Path(__file__).with_name("stories").glob("*.txt"))


def describe(action):
    match action:
        case WriteStatus(_, status, ledger):
            counts = {
                "active": status.active,
                "terminating": status.terminating,
                "succeeded": status.succeeded,
                "failed": status.failed,
                "uncounted": len(status.uncounted_succeeded + status.uncounted_failed),
                "completed": str(status.completed_indexes),
                "failedIndexes": str(status.failed_indexes or ""),
                "used": str(ledger.used),
                "streak": ledger.streak,
            }
            words = [f"{key}={value}" for key, value in counts.items() if value]
            words += [f"{key}={value}" for key, value in ledger.notes.items()]
            words += [f"{each.type}({each.reason})" for each in status.conditions]
            return " ".join(["WriteStatus", *words])
        case RecordEvent(kind, reason, message):
            return f"RecordEvent {kind} {reason}: {message}"
        case WakeAfter(seconds):
            return f"WakeAfter {seconds:g}s"
        case CreatePod(name, _, {"spec": spec}):
            sizes = (spec["containers"][0].get("resources") or {}).items()
            words = [f"{kind}={size['memory']}" for kind, size in sorted(sizes)]
            for terms in spec.get("affinity", {}).get("nodeAffinity", {}).values():
                words += [f"avoids={f['values'][0]}" for f in terms[0]["preference"]["matchFields"]]
            return " ".join(["CreatePod", name, *words])
        case DeletePod(pod, force=True):
            return f"DeletePod {pod.name} by force"
        case DeleteJob():
            return "DeleteJob"
    return f"{type(action).__name__} {action.pod.name}"


def syncs(stage):
    previous = None
    while (actions := stage.sync()) and not (stage.refusal and actions == previous):
        previous = actions
        yield "  sync"
        yield from (f"    {describe(action)}" for action in actions)
        if all(isinstance(action, RecordEvent | WakeAfter) for action in actions):
            return


def tell(text):
    comment, spec = re.match(r"((?:#.*\n)+)(.*)\n", text).groups()
    stage = Stage(manifest(**yaml.safe_load(spec)))
    lines = [comment + spec, *syncs(stage)]
    for command in re.findall(r"^> (.*)$", text, re.MULTILINE):
        verb, *arguments = yaml.safe_load(f"[{command.replace(' ', ', ', 1)}]")
        options = arguments.pop() if isinstance(arguments[-1], dict) else {}
        getattr(stage, verb)(*arguments, **options)
        lines += [f"> {command}", *syncs(stage)]
    told = "\n".join(lines) + "\n"
    for turn, pod in enumerate(stage.created):
        told = told.replace(pod["metadata"]["name"], f"#{turn}")
    return told


@pytest.mark.parametrize("story", STORIES, ids=lambda path: path.stem)
def test_the_transcript_is_as_written(story):
    told = tell(story.read_text())
    if os.environ.get("JOBCORE_REWRITE_STORIES"):
        story.write_text(told)
    assert told == story.read_text()


def test_each_rule_has_a_story_and_a_line_in_the_manual():
    root = Path(__file__).parents[2]
    rules = {path.stem for path in (root / "jobcore/sync/rules").glob("[a-z]*.py")}
    assert rules == {story.stem for story in STORIES}
    page = (root / "docs/architecture.md").read_text()
    assert {rule for rule in rules if f"rules/{rule}.py" not in page} == set()
