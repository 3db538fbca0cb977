"""A program written against the last release keeps working. Additions pass."""

import json
from pathlib import Path
from typing import NamedTuple

import pytest

from jobcore import Policy
from tests.compatibility import surface

RELEASED = json.loads(Path(__file__).with_name("released_surface.json").read_text())
POSITIONAL = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD")
BY_KEYWORD = ("POSITIONAL_OR_KEYWORD", "KEYWORD_ONLY")

# The release passed these functions' untyped `**options` on to another.
FORWARDED = {
    "jobcore_fake.FakeCluster": ["jobcore.Controller"],
    "jobcore_fake.SyncFakeCluster": ["jobcore_fake.FakeCluster", "jobcore.Controller"],
    "jobcore_fake.FakeCluster.mount_respx": ["jobcore_fake.server.mount_respx"],
    "jobcore_fake.SyncFakeCluster.mount_respx": ["jobcore_fake.server.mount_respx"],
}
# Differences that no caller can see, each as the test reports it, with the reason above it.
HARMLESS = set()


class Parameter(NamedTuple):
    kind: str
    name: str
    default: str  # Empty if it has none, and "..." if the signature does not show it.

    @classmethod
    def parse(cls, text):
        head, _, default = text.partition("=")
        return cls(*head.split(), default)


def signature_breaks(released, current):
    old, new = list(map(Parameter.parse, released)), list(map(Parameter.parse, current))
    by_name, kinds = {each.name: each for each in new}, {each.kind for each in new}
    for position, was in enumerate(old):
        now = by_name.get(was.name)
        if was.kind.startswith("VAR_"):
            if was.kind not in kinds:
                yield f"no longer takes *{was.name}"
        elif now is None:
            if was.kind in POSITIONAL or "VAR_KEYWORD" not in kinds:
                yield f"lost the argument {was.name}"
        elif was.kind in POSITIONAL and (now.kind not in POSITIONAL or new.index(now) != position):
            yield f"moved {was.name} from position {position + 1}"
        elif was.kind in BY_KEYWORD and now.kind not in BY_KEYWORD:
            yield f"no longer takes {was.name} by keyword"
        elif was.default and not same_default(was.default, now.default):
            yield f"changed the default of {was.name} from {was.default} to {now.default or 'none'}"
    for now in new:
        if not (now.default or now.kind.startswith("VAR_") or now.name in {p.name for p in old}):
            yield f"requires the new argument {now.name}"


def same_default(old, new):
    return bool(new) and ("..." in (old, new) or old.removesuffix(".0") == new.removesuffix(".0"))


def breaks(old, new):
    if new is None:
        yield "is gone"
        return
    for aspect, was in old.items():
        now = new.get(aspect)
        if aspect == "parameters" and now is not None:
            yield from signature_breaks(was, now)
        elif aspect == "choices" and now is None:
            continue  # It takes anything now.
        elif aspect in ("choices", "bases") and was is not None and now is not None:
            yield from (f"lost {each} from its {aspect}" for each in was if each not in now)
        elif now != was and (aspect, now) != ("required", False):
            yield f"changed its {aspect} from {was} to {now}"


def with_forwarded_keywords(name, entry):
    if name not in FORWARDED:
        return entry
    own = [text for text in entry["parameters"] if not text.startswith("VAR_KEYWORD")]
    taken = {Parameter.parse(text).name for text in own}
    theirs = [text for to in FORWARDED[name] for text in RELEASED["names"][to]["parameters"]]
    keywords = {p.name for p in map(Parameter.parse, theirs) if p.kind == "KEYWORD_ONLY"} - taken
    return entry | {"parameters": own + [f"KEYWORD_ONLY {key}=..." for key in sorted(keywords)]}


@pytest.mark.parametrize("part", surface.PARTS)
def test_the_released_surface_holds(part):
    current = surface.PARTS[part]()
    found = [
        f"{name} {problem}"
        for name, entry in RELEASED[part].items()
        for problem in breaks(with_forwarded_keywords(name, entry), current.get(name))
    ]
    assert not (broken := [each for each in found if each not in HARMLESS]), "\n".join(broken)


@pytest.mark.parametrize(
    ("changed", "problem"),
    [
        (lambda a, b=1, d=3, *, c=2, e=4: 0, None),
        (lambda a, b=1, **options: 0, None),
        (lambda a, b=1: 0, "lost the argument c"),
        (lambda a, d=3, b=1, *, c=2: 0, "moved b from position 2"),
        (lambda a, *, b=1, c=2: 0, "moved b from position 2"),
        (lambda a, /, b=1, *, c=2: 0, "no longer takes a by keyword"),
        (lambda a, b=5, *, c=2: 0, "changed the default of b from 1 to 5"),
        (lambda a, b=1, *, c: 0, "changed the default of c from 2 to none"),
        (lambda a, b=1, *, c=2, d: 0, "requires the new argument d"),
    ],
)
def test_a_changed_signature_is_judged_as_a_caller_would(changed, problem):
    released = surface.parameters(lambda a, b=1, *, c=2: 0)
    found = list(signature_breaks(released, surface.parameters(changed)))
    assert found == ([problem] if problem else [])


@pytest.mark.parametrize(
    ("annotation", "text", "value"),
    [
        *(("on-failure", each, each) for each in ("Delete", "Stop", "Finish")),
        ("backoff-base", "0", 0),
        ("backoff-base", " 1m30s ", 90),
        ("backoff-max", "1.5h", 5400),
        ("keep-failed-pods", "0", 0),
        ("keep-failed-pods", "999999999", 999_999_999),
        ("pending-timeout", "500ms", 0.5),
    ],
)
def test_a_released_annotation_means_what_it_did(annotation, text, value):
    policy = Policy().overridden_by({f"jobcore.dev/{annotation}": text})
    assert policy == Policy(**{annotation.replace("-", "_"): value})


@pytest.mark.jobcore(start=1_000_000, patience=5, policy=Policy(backoff_base=1))
def test_the_released_fixtures_and_marker_hold(jobcore_sync_cluster):
    assert jobcore_sync_cluster.clock.now() == 1_000_000
