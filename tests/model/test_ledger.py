import pytest

from jobcore import IndexSet
from jobcore.model.ledger import EMPTY_LEDGER, IndexRecord, Ledger, NewerLedger

# Clusters hold this text. Every later release must read it.
VERSION_1 = (
    '{"v":1,"uid":"u","used":"5-7,9","floor":5,"indexes":{"3":[2,1,1,1767225600]},"uids":["a"],'
    '"streak":2,"failedAt":1767225601,"lastFailure":"pod p failed"}'
)


def test_version_1_is_read_and_written_whole():
    ledger = Ledger.parse(VERSION_1, "u")
    assert ledger == Ledger(
        used=IndexSet.of([5, 6, 7, 9]),
        floor=5,
        indexes={3: IndexRecord(attempts=2, failures=1, ignored_failures=1, failed_at=1767225600)},
        uids=("a",),
        streak=2,
        failed_at=1767225601,
        last_failure="pod p failed",
    )
    assert ledger.dump("u") == VERSION_1


def test_a_ledger_copied_from_another_job_is_ignored_whatever_its_version():
    assert Ledger.parse(VERSION_1, "other") is EMPTY_LEDGER
    assert Ledger.parse('{"v":2,"uid":"u"}', "other") is EMPTY_LEDGER


def test_a_newer_version_is_not_guessed_at():
    with pytest.raises(NewerLedger, match="version 2"):
        Ledger.parse('{"v":2,"uid":"u","used":[]}', "u")


@pytest.mark.parametrize("text", [None, 7, "", "[]", "[" * 9999, VERSION_1.replace("5-7", "7-5")])
def test_damaged_text_reads_as_a_lost_ledger(text):
    assert Ledger.parse(text, "u") is EMPTY_LEDGER


@pytest.mark.parametrize("indexed", [False, True])
def test_the_text_stays_under_64_kib(indexed):
    big = 2**31
    numbers = range(big, big + 40_000)
    ledger = Ledger(
        used=IndexSet.of(number for number in numbers if number % 4 and not indexed),
        indexes={number: IndexRecord(big, big, big, big) for number in numbers if indexed},
        uids=("0b1c6a2e-58f3-4c55-9d6f-3a7e1f0c2d94",) * 5000,
        last_failure="\0" * 5000,
    ).capped()
    text = ledger.dump("u")
    assert len(text) < 64 * 1024
    assert Ledger.parse(text, "u") == ledger
