"""Reading only what a status write changed gives the verdict that reading everything gives."""

from random import Random

from jobcore import IndexSet
from jobcore.validation.job_policies import count_indexes
from jobcore_fake.api.kinds.index_text import changed_part
from jobcore_fake.api.kinds.job_status import check_job_status

SPEC = {"completionMode": "Indexed", "completions": 30, "parallelism": 1, "backoffLimitPerIndex": 0}
FIELDS = ("completedIndexes", "failedIndexes")


def is_valid(status):
    try:
        for field in FIELDS:
            count_indexes(status[field], SPEC["completions"])
    except ValueError:
        return False
    completed, failed = (set(IndexSet.parse(status[field])) for field in FIELDS)
    return completed.isdisjoint(failed)


def test_any_edit_is_judged_as_if_all_were_read():
    random, verdicts = Random(0), set()
    for _ in range(3000):
        fates = [random.randrange(3) for _ in range(30)]
        old = {
            field: str(IndexSet.of(index for index in range(30) if fates[index] == fate))
            for fate, field in enumerate(FIELDS)
        }
        text = old[field := random.choice(FIELDS)]
        at = random.randrange(len(text) + 1)
        put = random.choice(["", ",", "-", f"{random.randrange(32)},", str(random.randrange(10))])
        new = old | {field: text[:at] + put + text[at + random.randrange(4) :]}
        verdicts.add(valid := is_valid(new))
        assert valid != any(check_job_status(SPEC, new, old)), (old, new)
    assert verdicts == {True, False}


def test_one_more_index_is_a_short_read():
    old = ",".join(map(str, range(0, 10_000, 2)))
    assert changed_part(old, old + ",10000") == "9996,9998,10000"
