import pytest

from jobcore import Policy
from jobcore.model.wire import format_duration, parse_duration


def read(**annotations):
    keyed = {f"jobcore.dev/{key.replace('_', '-')}": text for key, text in annotations.items()}
    return Policy().overridden_by(keyed | {"example.com/other": "anything"})


def test_every_annotation_is_read():
    policy = read(
        on_failure="Finish",
        backoff_base="0s",
        backoff_max="1m30s",
        keep_failed_pods="3",
        pending_timeout="1.5h\n",
        ledger="{}",
    )
    assert policy == Policy(
        on_failure="Finish",
        backoff_base=0,
        backoff_max=90,
        keep_failed_pods=3,
        pending_timeout=5400,
    )


@pytest.mark.parametrize(
    ("annotations", "words"),
    [
        ({"on_failure": "stop"}, "on-failure is 'stop', but it must be Delete, Stop or Finish"),
        ({"backoff_base": "10"}, "backoff-base is '10', but it must be a duration such as 0s"),
        ({"backoff_max": "-1s"}, "must be a duration"),
        ({"backoff_max": "9999999h"}, "at most 2562047h"),
        ({"keep_failed_pods": "-1"}, "whole number"),
        ({"pending_timeout": "0s"}, "longer than 0s"),
        ({"on_failur": "Stop"}, "on-failur is unknown; jobcore.dev/ has on-failure, backoff-base"),
    ],
)
def test_a_bad_annotation_names_what_is_allowed(annotations, words):
    with pytest.raises(ValueError, match=words):
        read(**annotations)


@pytest.mark.parametrize(
    "fields", [{"on_failure": "Keep"}, {"backoff_max": float("nan")}, {"keep_failed_pods": -1}]
)
def test_a_policy_built_in_code_is_checked_too(fields):
    with pytest.raises(ValueError, match="must be"):
        Policy(**fields)


@pytest.mark.parametrize(
    ("text", "seconds"), [("0s", 0), ("1m30s", 90), ("2h", 7200), ("0.25s", 0.25), ("1h1s", 3601)]
)
def test_durations_read_and_print_as_in_go(text, seconds):
    assert (parse_duration(text), format_duration(seconds)) == (seconds, text)


@pytest.mark.parametrize("text", ["", "s", "1", "1d", "1 s", "1s1", "1e3s", "1mss"])
def test_what_go_refuses_is_refused(text):
    with pytest.raises(ValueError, match="duration"):
        parse_duration(text)
