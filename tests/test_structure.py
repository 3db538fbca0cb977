"""Rules for the source as a whole that import contracts cannot express."""

import re
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).parent.parent


def sources(packages):
    paths = sorted(ROOT.glob(f"{packages}/**/*.py"))
    return {path.relative_to(ROOT).as_posix(): path.read_text("utf-8") for path in paths}


def test_no_two_classes_share_a_name():
    homes = defaultdict(list)
    for path, text in sources("jobcore*").items():
        for name in re.findall(r"^class (\w+)", text, re.MULTILINE):
            homes[name].append(path)
    assert len(homes) > 100
    assert [(name, paths) for name, paths in homes.items() if len(paths) > 1] == []


def test_only_the_driver_moves_the_fakes_clock():
    move = re.compile(r"clock\.(advance|step)\(")
    movers = {path for path, text in sources("jobcore_fake").items() if move.search(text)}
    # contract.py holds tests of a Backend, which may have a virtual clock and no cluster.
    assert movers == {"jobcore_fake/time/driver.py", "jobcore_fake/contract.py"}


def test_in_a_sync_only_the_ledger_package_knows_that_a_ledger_can_be_lost_or_full():
    words = re.compile(r"stored_ledger|ledger_room|\.(capped|trimmed|fits|indexes_fit)\(")
    files = sources("jobcore/sync") | sources("jobcore/controller")
    folders = {path.rpartition("/")[0] for path, text in files.items() if words.search(text)}
    assert folders == {"jobcore/sync/ledger"}
