"""What `jobcore manifests` prints."""

from itertools import combinations

import pytest
import yaml

from jobcore import BATCH_JOBS, Policy
from jobcore.cli import build_parser, main
from jobcore.policy_flags import policy_from
from jobcore_k8s.commands.run_flags import shard_from
from jobcore_k8s.commands.shard import Shard


@pytest.fixture
def objects(capsys):
    def printed(*words):
        assert main(["manifests", *words]) == 0
        return list(yaml.safe_load_all(capsys.readouterr().out))

    return printed


@pytest.fixture
def manifests(objects):
    return lambda *words: {each["kind"]: each for each in objects(*words)}


def container_of(printed):
    (container,) = printed["Deployment"]["spec"]["template"]["spec"]["containers"]
    return container


def address(obj):
    return obj["kind"], obj["metadata"].get("namespace"), obj["metadata"]["name"]


def test_the_deployment_runs_two_unprivileged_replicas_with_valid_flags(manifests):
    printed = manifests("--namespace=123", "--image=example.com/jobcore:1", "--resource=batchjobs")
    deployment = printed["Deployment"]
    pod = deployment["spec"]["template"]["spec"]
    (container,) = pod["containers"]
    arguments = build_parser().parse_args(container["args"])

    assert deployment["spec"]["replicas"] == 2
    assert pod["securityContext"]["runAsNonRoot"]
    assert pod["terminationGracePeriodSeconds"] >= 30
    assert container["image"] == "example.com/jobcore:1"
    assert arguments.resource == BATCH_JOBS
    assert arguments.lease_namespace == printed["Role"]["metadata"]["namespace"] == "123"
    assert arguments.listen == ("", container["ports"][0]["containerPort"])


def test_no_two_installations_share_an_object(objects):
    shards = ["", "--watch-namespace=a", "--watch-namespace=b", "-l a", "-l !a"]
    kinds = [
        "--admission-policy",
        "--admission-policy --managed-by=example.com/other",
        "--resource=batchjobs --kubernetes-version=1.34",
    ]
    lines = [f"{kind} {shard}" for kind in kinds for shard in shards]
    lines += [f"{kinds[0]} --lease-name=x", "--crd"]
    lines += [f"{kinds[0]} -n {home} {shard}" for home in "ab" for shard in shards[:2]]
    printed = {line: set(map(address, objects(*line.split()))) for line in lines}
    assert [pair for pair in combinations(lines, 2) if printed[pair[0]] & printed[pair[1]]] == []


@pytest.mark.parametrize("resource", ["jobs", "batchjobs"])
def test_deleting_an_installation_takes_no_namespace_and_no_batch_job(manifests, resource):
    assert not {"Namespace", "CustomResourceDefinition"} & set(manifests(f"--resource={resource}"))
    assert list(manifests("--crd")) == ["CustomResourceDefinition"]


def test_the_flags_of_run_reach_the_deployment(manifests):
    words = [
        *("--managed-by=example.com/me", "--selector=a in (x, y),!b", "--lease-name=mine"),
        *("--workers=3", "--qps=0.5", "--log-format=json", "--log-level=debug"),
        *("--on-failure=Finish", "--backoff-base=2s"),
    ]
    printed = manifests(*words, "--watch-namespace=a", "--watch-namespace=b")
    passed = build_parser().parse_args(container_of(printed)["args"])
    own = ["-n", "a", "-n", "b", "--lease-namespace=jobcore-system", "--listen=:8080"]
    typed = build_parser().parse_args(["run", *words, *own])
    assert vars(passed) | {"passed_on": None} == vars(typed) | {"passed_on": None}
    assert policy_from(passed) == Policy(on_failure="Finish", backoff_base=2)
    assert printed["Deployment"]["metadata"]["name"] == "mine"


def test_a_shard_is_named_after_the_lease_that_its_replicas_take(manifests):
    printed = manifests("--selector=tier=ci", "--watch-namespace=a")
    shard = shard_from(build_parser().parse_args(container_of(printed)["args"]))
    assert printed["Deployment"]["metadata"]["name"] == shard.lease_name != "jobcore"


def test_the_kubelet_expands_nothing_in_a_flag(manifests):
    printed = manifests("--managed-by=example.com/$(HOME)")
    assert "--managed-by=example.com/$$(HOME)" in container_of(printed)["args"]


def test_watched_namespaces_get_roles_and_the_cluster_none(objects, manifests):
    printed = objects("--watch-namespace=a", "--watch-namespace=b", "--watch-namespace=a")
    places = [address(each)[:2] for each in printed if "Role" in each["kind"]]
    homes = ("a", "b", "jobcore-system")
    assert places == [(kind, home) for home in homes for kind in ("Role", "RoleBinding")]
    role = next(each for each in printed if each["kind"] == "Role")
    assert role["rules"] == manifests()["ClusterRole"]["rules"]


def test_the_budget_covers_the_replicas_and_lets_one_go(manifests):
    printed = manifests("--selector=a")
    budget = printed["PodDisruptionBudget"]["spec"]
    assert budget["selector"] == printed["Deployment"]["spec"]["selector"]
    assert (budget["maxUnavailable"], budget["unhealthyPodEvictionPolicy"]) == (1, "AlwaysAllow")


def test_the_memory_limit_can_be_set(manifests):
    assert container_of(manifests("--memory-limit=6Gi"))["resources"]["limits"] == {"memory": "6Gi"}


@pytest.mark.parametrize(
    ("selector", "expected"),
    [
        ("a, !b", [("b", "DoesNotExist"), ("a", "Exists")]),
        ("a==1,b!=", [("a", "In", ["1"]), ("b", "NotIn", [""])]),
        ("a notin (y, x)", [("a", "NotIn", ["x", "y"])]),
    ],
)
def test_a_selector_becomes_match_expressions(selector, expected):
    found = Shard(selector=selector).match_expressions()
    assert [tuple(each.values()) for each in found] == expected


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("--backoff-base=10", "--backoff-base is"),
        ("--admission-policy --resource=batchjobs", "--admission-policy is for jobs.batch"),
        ("--admission-policy --kubernetes-version=1.33", "needs Kubernetes 1.34"),
        ("--kubernetes-version=1.29", "use --resource batchjobs"),
        ("--selector=a=b=c", "invalid --selector"),
        ("--selector=-a", "invalid --selector"),
        ("--lease-name=a.b", "--lease-name also names the Deployment"),
    ],
)
def test_bad_flags_print_no_manifest(capsys, words, complaint):
    assert main(["manifests", *words.split()]) == 2
    printed = capsys.readouterr()
    assert complaint in printed.err
    assert not printed.out


def test_the_rbac_lets_jobs_expire_and_reaches_no_further(manifests):
    granted = {}
    for rule in manifests()["ClusterRole"]["rules"]:
        granted.setdefault(*rule["resources"], set()).update(rule["verbs"])
    assert granted == {
        "jobs": {"get", "list", "watch", "delete"},
        "jobs/status": {"update"},
        "jobs/finalizers": {"update"},
        "pods": {"get", "list", "watch", "create", "patch", "delete"},
        "events": {"create", "list", "patch"},
    }


@pytest.mark.parametrize(
    ("words", "versions"),
    [
        ("", ("v1", "v1", None)),
        ("--flow-schema=none", (None, "v1", None)),
        ("--admission-policy", ("v1", "v1", "v1")),
        ("--admission-policy --kubernetes-version=1.36", ("v1", "v1", "v1")),
        ("--admission-policy --kubernetes-version=v1.35.2-gke.1", ("v1", "v1", "v1beta1")),
        ("--resource=batchjobs", (None, None, None)),
        ("--resource=batchjobs --flow-schema=v1beta2", ("v1beta2", None, None)),
        ("--resource=batchjobs --kubernetes-version=1.20", ("v1beta1", "v1beta1", None)),
        ("--resource=batchjobs --kubernetes-version=1.28", ("v1beta3", "v1", None)),
    ],
)
def test_only_what_the_server_serves_is_printed(manifests, words, versions):
    printed = manifests(*words.split())
    found = {kind: each["apiVersion"].rpartition("/")[2] for kind, each in printed.items()}
    kinds = "FlowSchema", "PodDisruptionBudget", "MutatingAdmissionPolicy"
    assert tuple(map(found.get, kinds)) == versions


@pytest.mark.parametrize(
    ("word", "complaint"),
    [
        ("--kubernetes-version=34", "such as 1.34"),
        ("--kubernetes-version=1.19", "from 1.20"),
        ("--memory-limit=2GB", "a quantity"),
        ("--memory-limit=2", "at least"),
    ],
)
def test_a_bad_value_says_what_is_allowed(capsys, word, complaint):
    with pytest.raises(SystemExit, match="2"):
        main(["manifests", word])
    assert complaint in capsys.readouterr().err
