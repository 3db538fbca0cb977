"""One installation of the Job controller or of an operator, and the names that set it apart."""

from typing import NamedTuple

from attrs import frozen

from jobcore import Backend, BackendWrapper, Json, SystemClock

DEFAULT_NAMESPACE = "jobcore-system"
NO_CLUSTER: Backend = BackendWrapper(object(), clock=SystemClock())  # type: ignore[arg-type]
"""For a Manager that is made only to be asked what it needs."""


class Lease(NamedTuple):
    namespace: str
    name: str

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}"


@frozen
class Installation:
    """Its lease, Deployment and ServiceAccount are called `name`.

    Every other object's name contains `name` and `namespace`, which keeps installations apart. An
    upgrade finds its objects by name: the names must not change between releases.
    """

    namespace: str
    name: str
    program: str = "jobcore"

    @property
    def account(self) -> Json:
        return {"name": self.name, "namespace": self.namespace}

    def new_object(
        self, api_version: str, kind: str, name: str, namespace: str | None = None
    ) -> Json:
        place = {"namespace": namespace} if namespace else {}
        metadata = {"name": name, **place, "labels": {"app.kubernetes.io/name": self.program}}
        return {"apiVersion": api_version, "kind": kind, "metadata": metadata}
