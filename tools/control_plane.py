"""A throwaway Kubernetes control plane on loopback, for tests and benchmarks.

with ControlPlane("1.34.3") as plane:
    plane.start_controller_manager("job", "garbagecollector")
    plane.kubectl("get", "jobs")
"""

import json
import secrets
import socket
import ssl
import subprocess
import tempfile
import time
from contextlib import ExitStack, suppress
from http.client import HTTPException, HTTPSConnection
from pathlib import Path

LATEST = "1.34.3"
OLDEST = "1.20.3"
TOOLS = Path(__file__).resolve().parents[1] / ".tools"


class MissingBinaries(Exception):
    pass


def free_ports(count):
    with ExitStack() as stack:
        listeners = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
        return [stack.enter_context(each).getsockname()[1] for each in listeners]


class ControlPlane:
    """etcd and kube-apiserver with RBAC. `kubeconfig` is an administrator's.

    `flags` go to kube-apiserver. Pods need no ServiceAccount, and nothing runs them.
    """

    def __init__(self, version=LATEST, *, flags=()):
        self.version = version
        self.bin = TOOLS / f"kubernetes-{version}" / "bin"
        if not all((self.bin / name).exists() for name in ("etcd", "kube-apiserver")):
            raise MissingBinaries(f"needs Kubernetes {version}: `make test-cluster` installs it")
        self.token = secrets.token_hex(16)
        self.processes = {}
        self._flags = flags

    def __enter__(self):
        with ExitStack() as stack:
            memory = "/dev/shm" if Path("/dev/shm").is_dir() else None  # etcd syncs every write.
            folder = tempfile.TemporaryDirectory(prefix="jobcore-plane-", dir=memory)
            self.folder = Path(stack.enter_context(folder))
            stack.callback(lambda: [self.stop(name) for name in reversed(list(self.processes))])
            self._port, self._etcd_port, peer_port = free_ports(3)
            self.url = f"https://127.0.0.1:{self._port}"
            self._write_credentials()
            self._spawn(
                "etcd",
                f"--data-dir={self.folder / 'etcd'}",
                f"--listen-client-urls=http://127.0.0.1:{self._etcd_port}",
                f"--advertise-client-urls=http://127.0.0.1:{self._etcd_port}",
                f"--listen-peer-urls=http://127.0.0.1:{peer_port}",
                "--experimental-watch-progress-notify-interval=250ms",
            )
            self.start_apiserver()
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._cleanup.close()

    def start_apiserver(self):
        """Returns once it is ready. After `stop("kube-apiserver")`, it has the same address."""
        key = self.folder / "server.key"
        self._spawn(
            "kube-apiserver",
            f"--etcd-servers=http://127.0.0.1:{self._etcd_port}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            f"--secure-port={self._port}",
            f"--tls-cert-file={self.folder / 'server.crt'}",
            f"--tls-private-key-file={key}",
            f"--token-auth-file={self.folder / 'tokens.csv'}",
            "--authorization-mode=RBAC",
            "--service-account-issuer=https://jobcore.test",
            f"--service-account-key-file={key}",
            f"--service-account-signing-key-file={key}",
            "--service-cluster-ip-range=10.96.0.0/24",
            "--endpoint-reconciler-type=none",
            "--disable-admission-plugins=ServiceAccount",
            *self._flags,
        )
        self._wait_until_ready()

    def start_controller_manager(self, *controllers, flags=()):
        """Runs the named controllers until `stop("kube-controller-manager")`, or the end."""
        return self._spawn(
            "kube-controller-manager",
            f"--kubeconfig={self.kubeconfig}",
            f"--controllers={','.join(controllers)}",
            "--leader-elect=false",
            "--secure-port=0",
            *(["--port=0"] if self.version == OLDEST else []),
            *flags,
        )

    def stop(self, name):
        process = self.processes.pop(name)
        process.kill()
        process.wait()

    def write_kubeconfig(self, name, user, namespace="default"):
        """`user` is a kubeconfig's user entry, such as {"token": ...}."""
        cluster = {"server": self.url, "certificate-authority": str(self.authority)}
        context = {"cluster": "local", "user": name, "namespace": namespace}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "local",
            "contexts": [{"name": "local", "context": context}],
            "clusters": [{"name": "local", "cluster": cluster}],
            "users": [{"name": name, "user": user}],
        }
        path = self.folder / f"{name}.kubeconfig"
        path.write_text(json.dumps(config))
        return path

    def kubectl(self, *words, stdin=None):
        """Its output, as the administrator."""
        command = [self.bin / "kubectl", f"--kubeconfig={self.kubeconfig}"]
        command += [f"--cache-dir={self.folder / 'cache'}", *words]
        done = subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=120)
        if done.returncode:
            raise RuntimeError(f"kubectl {' '.join(words)}: {done.stderr}")
        return done.stdout

    def _write_credentials(self):
        import trustme

        authority = trustme.CA()
        certificate = authority.issue_cert("127.0.0.1", "localhost")
        self.authority = self.folder / "authority.crt"
        authority.cert_pem.write_to_path(self.authority)
        certificate.cert_chain_pems[0].write_to_path(self.folder / "server.crt")
        certificate.private_key_pem.write_to_path(self.folder / "server.key")
        (self.folder / "tokens.csv").write_text(f"{self.token},admin,admin,system:masters\n")
        self.kubeconfig = self.write_kubeconfig("admin", {"token": self.token})

    def _spawn(self, name, *flags):
        with (self.folder / f"{name}.log").open("ab") as log:
            self.processes[name] = subprocess.Popen(
                [self.bin / name, *flags], stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        return self.processes[name]

    def _wait_until_ready(self):
        deadline = time.monotonic() + 120
        while not all(map(self._answers, ("/readyz", "/api/v1/namespaces/default"))):
            for name in ("kube-apiserver", "etcd"):
                if self.processes[name].poll() is not None or time.monotonic() > deadline:
                    log = (self.folder / f"{name}.log").read_text(errors="replace")
                    raise RuntimeError(f"{name} did not start:\n{log[-3000:]}")
            time.sleep(0.1)

    def _answers(self, path):
        tls = ssl.create_default_context(cafile=self.authority)
        connection = HTTPSConnection("127.0.0.1", self._port, timeout=5, context=tls)
        with ExitStack() as stack, suppress(OSError, HTTPException):
            stack.callback(connection.close)
            connection.request("GET", path, headers={"Authorization": f"Bearer {self.token}"})
            return connection.getresponse().status == 200
        return False
