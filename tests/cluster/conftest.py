import secrets

import pytest

from jobcore import NAMESPACES
from tests.support.deployment import Replica


@pytest.fixture
async def namespace(k8s_backend):
    name = f"test-{secrets.token_hex(4)}"
    await k8s_backend.create(NAMESPACES, None, {"metadata": {"name": name}})
    return name


@pytest.fixture
def start_replica(tmp_path):
    """Takes a kubeconfig and the flags of `jobcore run`. A failed test shows the logs."""
    replicas = []

    def start(kubeconfig, *words):
        replicas.append(Replica(kubeconfig, words, tmp_path / f"replica-{len(replicas)}.log"))
        return replicas[-1]

    yield start
    for replica in replicas:
        replica.process.kill()
        replica.process.wait()
        print(f"--- {replica.process.args}\n{replica.log}")
    assert not any("Traceback" in replica.log for replica in replicas)
