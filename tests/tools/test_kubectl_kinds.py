"""kubectl on an object of every kind. Its rate limit makes this slow: `make test-tools` runs it."""

import re

from jobcore_fake.api.kinds import NewEventKind, OldAutoscalerKind
from tests.fake.kinds.samples import NAMESPACE, SAMPLES
from tests.fake.server.test_kubectl import Kubectl

VIEWS = (NewEventKind.served.resource, OldAutoscalerKind.served.resource)


def test_kubectl_applies_gets_describes_and_prunes_every_kind(jobcore_sync_cluster, tmp_path):
    cluster = jobcore_sync_cluster
    cluster.submit({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": NAMESPACE}})
    kubectl, mine = Kubectl(cluster.kubeconfig, tmp_path), "-l sample=yes"
    # Two names for one stored kind cannot be pruned apart.
    samples = {each: body for each, body in reversed(SAMPLES) if each not in VIEWS}
    items = [
        body | {"metadata": body["metadata"] | {"labels": {"sample": "yes"}}}
        for body in samples.values()
    ]

    def run(words, items=()):
        done = kubectl.run(
            f"-n {NAMESPACE} {words}", {"apiVersion": "v1", "kind": "List", "items": items}
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    assert run("apply -f -", items).count(" created\n") == len(items)
    assert run("get -f - --no-headers", items).count("/") >= len(items)
    assert len(re.findall(r"^Name:", run("describe -f -", items), re.MULTILINE)) == len(items)
    allowed = (f"--prune-allowlist={r.group or 'core'}/{r.version}/{r.kind}" for r in samples)
    pruning = f"apply -f - --prune {mine} {' '.join(allowed)}"
    assert run(pruning, items[:1]).count(" pruned\n") == len(items) - 1
