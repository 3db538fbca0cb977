from jobcore import EVENTS, TransportError
from jobcore.runtime import EventRecorder
from tests.support.tap import failing

SUBJECT = {
    "apiVersion": "batch/v1",
    "kind": "Job",
    "metadata": {"namespace": "default", "name": "job", "uid": "u"},
}


def stored(api):
    return [(event["reason"], event["message"], event["count"]) for event in api.objects(EVENTS)]


async def test_a_repeat_raises_the_count_even_after_the_event_expired(api, tap, clock):
    async with EventRecorder(tap, "test") as recorder:
        for _ in range(2):
            recorder.record(SUBJECT, "Warning", "Slow", "it is slow")
        await clock.settle()
        assert stored(api) == [("Slow", "it is slow", 2)]
        api.delete_collection(EVENTS, "default")
        recorder.record(SUBJECT, "Warning", "Slow", "it is slow")
    assert stored(api) == [("Slow", "it is slow", 3)]


async def test_a_flood_is_thinned_and_hides_no_other_reason(api, tap):
    async with EventRecorder(tap, "test") as recorder:
        for number in range(1000):
            recorder.record(SUBJECT, "Normal", "Created", f"pod {number}")
        recorder.record(SUBJECT, "Normal", "Completed", "done")
    assert len(tap.requests) == 26
    assert stored(api)[8:] == [
        ("Created", "pod 8", 1),
        ("Created", "(combined from similar events): pod 24", 16),
        ("Completed", "done", 1),
    ]


async def test_an_event_is_tried_three_times_and_then_dropped(api, tap, clock):
    tap.before = failing("create", EVENTS, TransportError("reset"), times=4)
    async with EventRecorder(tap, "test") as recorder:
        for reason in ("First", "Second"):
            recorder.record(SUBJECT, "Normal", reason, "")
        await clock.advance(60)
    assert [event["reason"] for event in api.objects(EVENTS)] == ["Second"]
