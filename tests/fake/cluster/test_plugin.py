import pytest

from jobcore.model.keys import DEFAULT_MANAGER
from tests.fake.node.specs import job

ASYNC_TEST = f"""
import pytest

@pytest.mark.asyncio
async def test_async(jobcore_cluster):
    assert (await jobcore_cluster.run({job()!r})).outcome == "Complete"
"""


@pytest.mark.parametrize("mode", ["strict", "auto"])
def test_the_async_fixture_works_in_each_mode(pytester, mode):
    pytester.makeini("[pytest]\nasyncio_default_fixture_loop_scope = function")
    pytester.makepyfile(ASYNC_TEST)
    pytester.runpytest_subprocess(f"--asyncio-mode={mode}", "-Werror").assert_outcomes(passed=1)


def test_without_pytest_asyncio_and_what_is_imported(pytester):
    pytester.makepyfile(f"""
import sys

def test_nothing_is_imported_until_it_is_used():
    assert not {{"jobcore", "jobcore_fake.cluster", "pytest_asyncio"}} & set(sys.modules)

def test_sync(jobcore_sync_cluster):
    assert jobcore_sync_cluster.run({job()!r}).outcome == "Complete"
    assert not {{"aiohttp", "kubernetes_asyncio"}} & set(sys.modules)
""")
    pytester.runpytest_subprocess("-pno:asyncio", "-Werror").assert_outcomes(passed=2)


@pytest.mark.parametrize(("manager", "caveats"), [({}, 1), ({"managedBy": DEFAULT_MANAGER}, 0)])
def test_a_setting_that_the_built_in_controller_would_ignore_is_a_caveat(
    jobcore_sync_cluster, manager, caveats
):
    manifest = job(**manager)
    manifest["metadata"]["annotations"] = {"jobcore.dev/ttl-after-success": "1h"}
    jobcore_sync_cluster.run(manifest)
    said = [text.partition(",")[0] for text in jobcore_sync_cluster.timeline.caveats]
    assert said == ["a cluster would ignore jobcore.dev/ttl-after-success"] * caveats


def test_what_a_tester_is_told(pytester):
    pytester.makepyfile(f"""
import asyncio

def test_fails(jobcore_sync_cluster):
    jobcore_sync_cluster.script(7)
    assert jobcore_sync_cluster.run({job(backoffLimit=0)!r}).outcome == "Complete"

def test_passes_with_a_caveat(jobcore_sync_cluster):
    jobcore_sync_cluster.timeline.caveat("webhooks are not called")

def test_wrong_fixture(jobcore_cluster):
    pass

async def test_leaks(jobcore_cluster):
    async def forgotten():
        await asyncio.sleep(60)
    asyncio.create_task(forgotten())
""")
    result = pytester.runpytest_subprocess("--asyncio-mode=auto")
    result.assert_outcomes(passed=2, failed=1, errors=1)
    result.stdout.fnmatch_lines_random(
        [
            "*- jobcore timeline -*",
            "*container main exited with 7",
            "*= jobcore caveats =*",
            "  in *::test_passes_with_a_caveat",
            "*use jobcore_sync_cluster*",
            "*left tasks running: test_leaks.<locals>.forgotten",
        ]
    )


def test_the_async_fixture_says_what_it_lacks(pytester):
    pytester.makepyfile("""
async def test_async(jobcore_cluster): pass
def test_plain(jobcore_cluster): pass
""")
    result = pytester.runpytest_subprocess("-pno:asyncio")
    result.assert_outcomes(errors=2)
    result.stdout.fnmatch_lines(["*needs pytest-asyncio*", "*use jobcore_sync_cluster*"])
