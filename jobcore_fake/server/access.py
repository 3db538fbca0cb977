"""The ways in which a client can be led to a cluster's API server."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory

from jobcore_fake.server import in_cluster
from jobcore_fake.server import kubeconfig as kubeconfigs


class ClusterAccess:
    url: str
    kubeconfig: Path
    _credentials: tuple[str, bytes]  # A token, and the certificate of the server's authority.

    def as_default(self) -> AbstractContextManager[None]:
        """Within the block, a client that is given no kubeconfig finds this server."""
        return kubeconfigs.as_default(self.kubeconfig)

    @contextmanager
    def as_in_cluster(self, namespace: str = "default") -> Iterator[None]:
        """Like `as_default`, and `load_incluster_config()` finds this server too."""
        with TemporaryDirectory(prefix="jobcore-") as folder:
            variables = self.write_service_account(folder, namespace)
            with in_cluster.as_in_cluster(Path(folder), variables):
                yield

    def write_service_account(
        self, directory: str | PathLike[str], namespace: str = "default"
    ) -> dict[str, str]:
        """Write `token`, `ca.crt`, `namespace` and `kubeconfig`, and return a pod's variables.

        Clients look for the files in /var/run/secrets/kubernetes.io/serviceaccount. Raises
        FileExistsError rather than replace files that jobcore did not write.
        """
        path = Path(directory).absolute()
        return in_cluster.write_service_account(path, namespace, self.url, *self._credentials)
