"""What custom_stories.py cannot ask a real server: the fake's own refusals, and its shortcuts."""

import subprocess
import sys
from copy import deepcopy

import pytest

from jobcore import ApiError
from jobcore.model.batch_job import DEFINITION
from jobcore_fake.api import CRDS, ApiServer
from jobcore_fake.api.custom_schema.cel import declarations, rules
from tests.fake.api.custom_objects import (
    FREE,
    TEXT,
    WHOLE,
    definition,
    fields,
    ruled,
    thing,
    things,
    version,
)

THINGS = things("own")


def install(api, **spec):
    api.create(CRDS, None, definition(THINGS, version(fields(spec=fields(**spec)))))


def refusal(request, *arguments):
    with pytest.raises(ApiError) as caught:
        request(*arguments)
    return caught.value.code, caught.value.message


@pytest.fixture
def no_extra(monkeypatch):
    for module in (declarations, rules):
        monkeypatch.setattr(module, "has_library", lambda: False)


def test_a_field_is_kept_immutable_without_the_extra(api, no_extra):
    install(api, fixed=ruled(TEXT, "self == oldSelf"), size=WHOLE)
    api.create(THINGS, "default", thing(THINGS, spec={"fixed": "a"}))
    api.patch(THINGS, "default", "a", {"spec": {"size": 1}})
    assert refusal(api.patch, THINGS, "default", "a", {"spec": {"fixed": "b"}})[0] == 422


def test_without_the_extra_only_a_write_that_meets_a_rule_is_refused(api, no_extra):
    install(api, size=ruled(WHOLE, "self > 0"), name=TEXT)
    api.create(THINGS, "default", thing(THINGS, spec={"name": "a"}))
    assert refusal(api.create, THINGS, "default", thing(THINGS, "b", spec={"size": 1})) == (
        400,
        "jobcore's fake API server cannot evaluate the CEL rule `self > 0` of spec.size: "
        "CEL needs an extra: pip install 'jobcore[cel]'",
    )


@pytest.mark.parametrize(
    ("schema", "value", "words"),
    [
        (ruled(TEXT, "isSemver(self)"), "1.0.0", "lacks the function isSemver"),
        (ruled(TEXT, "!format.uuid().validate(self).hasValue()"), "", "function format.uuid"),
        (ruled(TEXT, "string(ip(self)) == self"), "::1", "string() for an address"),
        (ruled(TEXT, "[self].transformMap(i, v, v).size() == 1"), "", "lacks transformMap"),
        (ruled(TEXT, "self.split('').all(a, self.split('').all(b, true))"), "a" * 200, "10,000"),
        (ruled(TEXT, "self.size() == 1"), "a\0b", "NUL"),
        (ruled(TEXT, r"self.find(r'\p{Han}') == ''"), "a", r"not \p{Han}"),
        (TEXT | {"pattern": r"\p{Han}"}, "a", r"not \p{Han}"),
    ],
)
def test_what_cannot_be_judged_here_is_refused_in_words(api, schema, value, words):
    install(api, field=schema)
    code, message = refusal(api.create, THINGS, "default", thing(THINGS, spec={"field": value}))
    assert code == 400
    assert message.startswith("jobcore's fake API server cannot")
    assert words in message


def test_a_conversion_webhook_is_refused_if_it_would_be_called(api):
    webhook = {
        "clientConfig": {"service": {"name": "hook", "namespace": "default"}},
        "conversionReviewVersions": ["v1"],
    }
    conversion = {"strategy": "Webhook", "webhook": webhook}
    api.create(CRDS, None, definition(THINGS, version(FREE), conversion=conversion))
    change = {"spec": {"versions": [version(FREE), version(FREE, "v2", False)]}}
    code, message = refusal(api.patch, CRDS, None, str(THINGS), change)
    assert code == 400
    assert "does not support conversion webhooks" in message


def test_the_library_is_not_imported_for_a_crd_without_rules():
    program = (
        "import sys, jobcore_fake.api as api, jobcore_fake.time.clock as time;"
        f"api.ApiServer(time.VirtualClock()).create(api.CRDS, None, {DEFINITION});"
        "sys.exit('cel_expr_python' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_the_batch_job_crd_needs_none_of_the_work_that_it_is_spared(clock):
    spared = ApiServer(clock).create(CRDS, None, DEFINITION)
    checked = ApiServer(clock).create(CRDS, None, deepcopy(DEFINITION), field_validation="Strict")
    assert spared == checked


async def test_an_upgrade_ends_watches_and_shows_in_lists_and_new_watches(api):
    install(api, old=TEXT)
    api.create(THINGS, "default", thing(THINGS, spec={"old": "a"}))
    before = api.watch(THINGS)
    api.patch(CRDS, None, str(THINGS), {"metadata": {"labels": {"a": "b"}}})
    api.create(THINGS, "default", thing(THINGS, "b", spec={}))
    upgraded = version(fields(spec=fields(new=TEXT | {"default": "b"})))
    api.patch(CRDS, None, str(THINGS), {"spec": {"versions": [upgraded]}})

    assert [obj["spec"] async for _, obj in before] == [{"old": "a"}, {}]
    assert [obj["spec"] for obj in api.list(THINGS)["items"]] == [{"new": "b"}] * 2
    with api.watch(THINGS) as after:
        assert (await anext(after))[1]["spec"] == {"new": "b"}


def test_a_crd_that_waits_for_a_name_is_served_once_the_name_is_free(api):
    install(api)
    api.create(CRDS, None, definition(THINGS, version(FREE), names={"plural": "rivals"}))
    assert api.find(THINGS.group, "v1", "rivals") is None
    api.delete(CRDS, None, str(THINGS))
    assert api.find(THINGS.group, "v1", "rivals").resource.kind == "Thing"


def test_true_in_place_of_1_is_a_change(api):
    install(api, free=FREE)
    api.create(THINGS, "default", thing(THINGS, spec={"free": {"a": 1}}))
    api.patch(THINGS, "default", "a", {"spec": {"free": {"a": True}}})
    assert api.get(THINGS, "default", "a")["spec"]["free"]["a"] is True


def test_a_deprecated_version_names_its_successor(api):
    old = version(FREE, "v1beta1", False, deprecated=True)
    api.create(CRDS, None, definition(THINGS, old, version(FREE)))
    assert api.find(THINGS.group, "v1", "things").warning is None
    assert api.find(THINGS.group, "v1beta1", "things").warning == (
        "own.example.com/v1beta1 Thing is deprecated; use own.example.com/v1 Thing"
    )
