"""The cells of `kubectl get`. The differential test compares whole Tables with a real server's."""

import pytest

from jobcore.model.wire import format_time
from jobcore_fake.server.tables.ages import age
from jobcore_fake.server.tables.jsonpath import first_match
from tests.fake.server.harness import TABLE, job

HOUR, DAY = 3600, 86_400


@pytest.mark.parametrize(
    ("seconds", "text"),
    [
        (-2, "<invalid>"),
        (-1, "0s"),
        (119, "119s"),
        (120, "2m"),
        (599, "9m59s"),
        (3 * HOUR - 1, "179m"),
        (3 * HOUR + 60, "3h1m"),
        (47 * HOUR + 60, "47h"),
        (2 * DAY + HOUR, "2d1h"),
        (729 * DAY, "729d"),
        (731 * DAY, "2y1d"),
        (3000 * DAY, "8y"),
    ],
)
def test_ages(seconds, text):
    assert age(format_time(10), 10 + seconds) == text


@pytest.mark.parametrize(
    ("path", "value"),
    [
        (r".labels.a\.io/b", "c"),
        (".labels['a.io/b']", "c"),
        (".items[*].n", 2),
        (".items[-1].on", True),
        (".items[2]", None),
        ('.items[?(@.type=="B")].n', 2),
        (".items[?(@.type != 'B')].type", "A"),
        (".items[?(@.on==true)].type", "B"),
        (".items.type", None),
        (".items[0:1]", None),
    ],
)
def test_json_paths(path, value):
    items = [{"type": "A"}, {"type": "B", "n": 2, "on": True}]
    assert first_match(path, {"labels": {"a.io/b": "c"}, "items": items}) == value


def test_a_batch_job_shows_its_printer_columns(cluster, http):
    cluster.run(job() | {"apiVersion": "jobcore.dev/v1", "kind": "BatchJob"})
    table = http.get("/apis/jobcore.dev/v1/batchjobs", headers=TABLE).json()
    names = [column["name"] for column in table["columnDefinitions"]]
    row = dict(zip(names, table["rows"][0]["cells"], strict=True))
    assert (row["Name"], row["Succeeded"]) == ("work", 1)
