"""One installation of the controller: what it manages, and the names that set it apart."""

from attrs import frozen

from jobcore.model.wire import Json
from jobcore_k8s.commands.shard import Shard

DEFAULT_NAMESPACE = "jobcore-system"


@frozen
class Installation:
    """One deployment of the controller. Its lease, Deployment and ServiceAccount are called `name`.

    Every other object's name contains `name` and `namespace`, which keeps installations apart. An
    upgrade finds its objects by name: the names must not change between releases.
    """

    shard: Shard
    namespace: str
    name: str

    @property
    def account(self) -> Json:
        return {"name": self.name, "namespace": self.namespace}


def new_object(api_version: str, kind: str, name: str, namespace: str | None = None) -> Json:
    place = {"namespace": namespace} if namespace else {}
    metadata = {"name": name, **place, "labels": {"app.kubernetes.io/name": "jobcore"}}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata}
