import pytest

from jobcore import JobKind, Resource
from jobcore_fake import FOREVER, Run
from jobcore_fake.time import clients, deadlines
from tests.fake.server.harness import JOBS, PIPELINE_CRD, PODS, connect, job, outcome, pod_spec

pytestmark = pytest.mark.jobcore(finish_on_poll=True)
WORK = f"{JOBS}/work"


@pytest.fixture
def cluster(jobcore_sync_cluster, monkeypatch):
    # So that the speed of this machine decides nothing.
    monkeypatch.setattr(clients, "_TICK", 3600)
    monkeypatch.setattr(clients, "_LONGEST_HOLD_UP", 15)
    monkeypatch.setattr(clients, "_LONGEST_WAIT_FOR_END", 15)
    return jobcore_sync_cluster


@pytest.fixture
def http(cluster):
    with connect(cluster.kubeconfig) as client:
        yield client


@pytest.mark.parametrize(
    ("step", "spec", "reason"),
    [
        (1, {}, "BackoffLimitExceeded"),
        (Run(duration=3 * 86_400), {"ttlSecondsAfterFinished": 1}, "CompletionsReached"),
        (Run(duration=FOREVER), {"activeDeadlineSeconds": 3600}, "DeadlineExceeded"),
    ],
)
def test_a_get_sees_the_end(cluster, http, step, spec, reason):
    cluster.script(step)
    http.post(JOBS, json=job(**spec))
    found = http.get(WORK).json()
    assert outcome(found)
    assert found["status"]["conditions"][-1]["reason"] == reason


def test_a_list_shows_a_job_unfinished_once_and_finishes_only_what_it_selects(cluster, http):
    cluster.script(Run(duration=3600), job="other")
    cluster.script(1, 0, job="work")
    for name in ("work", "other"):
        http.post(JOBS, json=job(name))
    work = {"fieldSelector": "metadata.name=work"}
    seen = [outcome(http.get(JOBS, params=work).json()["items"][0]) for _ in range(2)]
    assert (seen, cluster.job("other").outcome) == ([None, "Complete"], None)


def test_polling_pods_finishes_their_job_and_polling_one_pod_finishes_that(cluster, http):
    cluster.script(Run(1, duration=3600))
    http.post(JOBS, json=job())
    first = f"{PODS}/{cluster.pods()[0]['metadata']['name']}"
    phases = [http.get(first).json()["status"]["phase"] for _ in range(3)]
    assert (phases[0], phases[-1], cluster.job("work").outcome) == ("Running", "Failed", None)
    assert [len(http.get(PODS).json()["items"]) for _ in range(3)][::2] == [1, 7]


def test_a_pod_without_a_job(cluster, http):
    cluster.script(Run(duration=3600))
    http.post(PODS, json={"metadata": {"name": "bare"}, "spec": pod_spec()})
    pods = [http.get(PODS).json()["items"][0] for _ in range(3)]
    assert pods[-1]["status"]["phase"] == "Succeeded"


@pytest.mark.jobcore(patience=25)
@pytest.mark.parametrize("spec", [{"suspend": True}, {"backoffLimit": 10**6}])
def test_a_job_that_cannot_end_is_shown_as_it_is(cluster, http, spec, monkeypatch):
    monkeypatch.setattr(clients, "_LONGEST_WAIT_FOR_END", 3600)
    cluster.script(1)
    http.post(JOBS, json=job(**spec))
    assert outcome(http.get(WORK).json()) is None
    assert len(cluster.pods()) < 30


def test_a_ttl_keeps_another_job_until_its_end_has_been_read(cluster, http, monkeypatch):
    monkeypatch.setattr(deadlines, "GRACE", 0)
    monkeypatch.setattr(deadlines, "UNREAD_GRACE", 3600)
    monkeypatch.setattr(clients, "_LONGEST_WAIT_FOR_END", 0.1)
    cluster.script(Run(duration=3600), job="work")
    http.post(JOBS, json=job("quick", ttlSecondsAfterFinished=60))
    http.post(JOBS, json=job())
    assert outcome(http.get(WORK).json()) is None
    monkeypatch.setattr(clients, "_LONGEST_WAIT_FOR_END", 15)
    assert outcome(http.get(f"{JOBS}/quick").json()) == "Complete"
    assert outcome(http.get(WORK).json()) == "Complete"


PIPELINES = Resource("example.com", "v1", "pipelines", "Pipeline")
PIPELINE = JobKind(PIPELINES, spec=lambda obj: obj["spec"]["job"], status_field="job")


@pytest.mark.jobcore(kind=PIPELINE)
def test_a_custom_kind_is_finished_and_then_kept_for_its_ttl(cluster, http, monkeypatch):
    monkeypatch.setattr(deadlines, "GRACE", 0)
    cluster.script(1, 0)
    cluster.submit(PIPELINE_CRD)
    path = "/apis/example.com/v1/namespaces/default/pipelines"
    body = {"apiVersion": "example.com/v1", "kind": "Pipeline", "metadata": {"name": "work"}}
    http.post(path, json=body | {"spec": {"job": job(ttlSecondsAfterFinished=5)["spec"]}})
    assert http.get(f"{path}/work").json()["status"]["job"]["succeeded"] == 1
    assert [len(http.get(PODS).json()["items"]) for _ in range(10)] == [2] * 10
