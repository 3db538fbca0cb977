import re

import pytest

from jobcore.model.names import pod_name

UID = "0b1c6a2e-58f3-4c55-9d6f-3a7e1f0c2d94"
GOLDEN = ["job-mpqf8", "job-5dm8p"]


def test_the_derivation_is_that_of_pods_already_in_clusters():
    assert [pod_name("job", UID, None, ordinal) for ordinal in (0, 1)] == GOLDEN
    assert pod_name("job", UID, 12, 0) == GOLDEN[0].replace("-", "-12-")


@pytest.mark.parametrize("uid", [UID, "1", "2"])
def test_no_two_ordinals_share_a_name(uid):
    assert len({pod_name("job", uid, None, ordinal) for ordinal in range(50_000)}) == 50_000


def test_a_recreated_job_has_other_names():
    assert pod_name("job", UID, None, 0) != pod_name("job", UID[::-1], None, 0)


@pytest.mark.parametrize("name", ["j" * 63, "j" * 50 + "." + "j" * 12])
def test_a_long_name_is_cut_but_the_index_and_suffix_are_not(name):
    cut = pod_name(name, UID, 99999, 3)
    assert re.fullmatch(r"j+-99999-[b-z2-9]{5}", cut)
    assert len(cut) in (62, 63)
