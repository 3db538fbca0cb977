"""The cursor against a model of the kubelet's log endpoint."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jobcore.model.wire import format_time, parse_time
from jobcore.waiting.logs.cursor import Cursor, PlaceMissing

START = 1_767_225_600_000  # Milliseconds.


def serve(entries, since):
    """As a kubelet does: filter each entry by its time, and stamp only those that start a line."""
    reply, starts_line = b"", True
    for time, text in entries:
        if since is None or time >= parse_time(since) * 1000:
            stamp = f"{format_time(time // 1000)[:-1]}.{time % 1000:03}000000Z ".encode()
            reply += stamp + text if starts_line else text
        starts_line = text.endswith(b"\n")
    return reply


@st.composite
def logs(draw):
    """Lines whose times repeat and fall a little, some of them stored in two parts."""
    entries, clock = [], START
    for _ in range(draw(st.integers(1, 12))):
        clock += draw(st.sampled_from([0, 0, 1, 999, 1000, 5000]))
        time = clock - draw(st.sampled_from([0, 0, 2]))
        if draw(st.booleans()):
            entries.append((time, b"part"))
            time = clock = clock + draw(st.sampled_from([0, 3000]))
        text = draw(st.sampled_from([b"same", b"", b"\xff\x00\r", b"2030-01-01T00:00:00Z x"]))
        # The rest of a split line carries no stamp, so it must not look as if it did.
        rest = entries and not entries[-1][1].endswith(b"\n")
        entries.append((time, (b" rest" if rest else text) + b"\n"))
    return entries + draw(st.sampled_from([[], [(clock, b"no newline")]]))


@settings(derandomize=True, deadline=None, max_examples=300, database=None)
@given(logs(), st.lists(st.integers(0, 400), max_size=6), st.integers(1, 80))
def test_each_byte_comes_once_wherever_connections_are_cut(entries, cuts, chunk):
    cursor, saved = Cursor(), b""
    for cut in [*cuts, None]:
        reply = serve(entries, cursor.reconnect())[:cut]
        for start in range(0, len(reply), chunk):
            saved += cursor.feed(reply[start : start + chunk])
    assert saved == b"".join(text for _, text in entries)
    assert cursor.caught_up
    assert not cursor.complaint


def test_a_long_line_is_passed_on_before_it_ends():
    cursor = Cursor()
    assert cursor.feed(b"2026-01-01T00:00:00Z " + b"x" * 100_000) == b"x" * 100_000
    assert cursor.feed(b"y") == b"y"


def test_times_are_compared_across_zones_and_trimmed_zeros():
    cursor = Cursor()
    cursor.feed(b"2026-01-01T08:00:09.5+08:00 a\n")
    assert cursor.reconnect() == "2026-01-01T00:00:09Z"
    assert cursor.feed(b"2026-01-01T00:00:09.500Z a\n2026-01-01T00:00:09.51Z b\n") == b"b\n"


@pytest.mark.parametrize("words", ["failed to create fsnotify watcher: too many open files", "no"])
def test_the_kubelets_own_words_are_not_output(words):
    cursor = Cursor()
    assert cursor.feed(b"2026-01-01T00:00:00Z a\n" + words.encode()) == b"a\n"
    assert cursor.complaint == words


def test_a_log_that_resumes_past_the_place_is_noticed():
    cursor = Cursor()
    cursor.feed(b"2026-01-01T00:00:00Z a\n")
    cursor.reconnect()
    with pytest.raises(PlaceMissing):
        cursor.feed(b"2026-01-01T00:00:09Z z\n")
    cursor.reconnect(may_skip=True)
    assert cursor.feed(b"2026-01-01T00:00:09Z z\n") == b"z\n"
    assert cursor.skipped
