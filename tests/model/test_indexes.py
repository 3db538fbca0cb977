import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobcore import IndexSet
from tests.support.properties import examples

numbers = st.integers(0, 40)
sets = st.sets(numbers)


@examples(300)
@given(sets, sets, numbers, numbers)
def test_it_agrees_with_a_plain_set(left, right, start, stop):
    ours = IndexSet.of(left)
    assert (list(ours), len(ours), bool(ours)) == (sorted(left), len(left), bool(left))
    assert {number for number in range(-1, 42) if number in ours} == left
    assert ours | IndexSet.of(right) == IndexSet.of(left | right)
    assert ours.between(start, stop) == IndexSet.of(left & set(range(start, stop)))
    assert list(ours.gaps(start, stop)) == sorted(set(range(start, stop)) - left)
    assert IndexSet.parse(str(ours)) == ours


def test_its_text_is_that_of_kubernetes():
    assert str(IndexSet.of([0, 1, 3, 4, 5, 7])) == "0,1,3-5,7"
    assert IndexSet.parse("0-1,2,3-4") == IndexSet.parse("0-4")


def test_a_huge_range_costs_nothing():
    indexes = IndexSet.parse("0-2147483645")
    assert (len(indexes), next(indexes.gaps(0, 2**31))) == (2147483646, 2147483646)


@pytest.mark.parametrize("text", ["1,1", "2,1", "3-3", "3-2", "1-3,3", "1,", "-1", " 1", "a", "٣"])
def test_malformed_text_is_refused(text):
    with pytest.raises(ValueError, match=r"neither|do not rise"):
        IndexSet.parse(text)
