"""A throwaway etcd and kube-apiserver on loopback."""

from __future__ import annotations

import json
import os
import secrets
import shutil
import socket
import ssl
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from http.client import HTTPException, HTTPSConnection
from pathlib import Path
from typing import Self

import trustme

from jobcore import Json
from jobcore_fake.real.errors import MissingBinaries

ETCD_SOCKET = "etcd:0"  # etcd names a Unix socket like a host and port, in its working directory.
_GUARDIAN = str(Path(__file__).with_name("guardian.py"))
_HOST = "127.0.0.1"
_PROGRAMS = ("etcd", "kube-apiserver", "kube-controller-manager")
_STARTUP_SECONDS = 120
_HOW_TO_INSTALL = (
    "To install them: micromamba create --channel conda-forge --prefix ~/kubernetes "
    "kubernetes-server etcd, and then export KUBEBUILDER_ASSETS=~/kubernetes/bin. The assets of "
    "setup-envtest lack kube-controller-manager, which is among Kubernetes' server binaries."
)


class ControlPlane:
    """etcd and kube-apiserver, with RBAC, for the length of a `with`. No node runs its pods.

    The programs are taken from the folder `assets`, or else $KUBEBUILDER_ASSETS, and then from
    PATH. Raises MissingBinaries if one is in neither. `flags` go to kube-apiserver, which listens
    on `port` of 127.0.0.1, by default a free one.

    Its processes and files go when the block ends, and also if this process is killed.
    """

    url: str
    kubeconfig: Path
    """An administrator's."""
    token: str
    authority: Path
    """The certificate of the authority that signed the server's."""
    folder: Path
    """It has each process's log, as NAME.log."""

    def __init__(
        self,
        assets: str | os.PathLike[str] | None = None,
        *,
        flags: Sequence[str] = (),
        port: int = 0,
    ) -> None:
        self._programs = _find_programs(assets or os.environ.get("KUBEBUILDER_ASSETS"))
        self._flags, self._port = flags, port
        self.token = secrets.token_hex(16)
        self.processes: dict[str, subprocess.Popen[bytes]] = {}

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self.folder = Path(tempfile.mkdtemp(prefix="jobcore-plane-"))
            stack.callback(shutil.rmtree, self.folder, ignore_errors=True)
            guardian = [sys.executable, "-IS", _GUARDIAN, str(self.folder)]
            self._guardian = stack.enter_context(
                subprocess.Popen(guardian, stdin=subprocess.PIPE, process_group=0)
            )
            stack.callback(lambda: [*map(self.stop, reversed([*self.processes]))])
            with socket.create_server((_HOST, self._port)) as probe:
                self._port = probe.getsockname()[1]
            self.url = f"https://{_HOST}:{self._port}"
            self._write_credentials()
            self.start_etcd()
            self.start_apiserver()
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def start_etcd(self) -> None:
        """After `stop("etcd")`, start it again on the data in the folder `etcd`."""
        for stale in self.folder.glob("etcd*:0"):  # An etcd that was killed leaves its sockets.
            stale.unlink()
        # It has no password, so it listens only in a folder that other users cannot enter.
        arguments = [
            "--data-dir=etcd",
            "--unsafe-no-fsync",
            f"--listen-client-urls=unix://{ETCD_SOCKET}",
            f"--advertise-client-urls=unix://{ETCD_SOCKET}",
            "--listen-peer-urls=unix://etcd-peer:0",
        ]
        # With etcd 3.4, a watch that names no resourceVersion waits up to two of these intervals,
        # and fails after 3 s. At 250ms, an idle control plane takes 12% of a core.
        # Not as a flag, since an etcd that does not know a flag refuses to start.
        progress = {"ETCD_EXPERIMENTAL_WATCH_PROGRESS_NOTIFY_INTERVAL": "500ms"}
        self.spawn("etcd", [self._programs["etcd"], *arguments], progress, self.folder)

    def start_apiserver(self) -> None:
        """After `stop("kube-apiserver")`, start it again at the same address, and wait for it."""
        arguments = [
            f"--etcd-servers=unix://{ETCD_SOCKET}",
            f"--bind-address={_HOST}",
            f"--advertise-address={_HOST}",
            f"--secure-port={self._port}",
            "--tls-cert-file=server.crt",
            "--tls-private-key-file=server.key",
            "--token-auth-file=tokens.csv",
            "--authorization-mode=RBAC",
            "--service-account-issuer=https://jobcore.test",
            "--service-account-key-file=server.key",
            "--service-account-signing-key-file=server.key",
            "--service-cluster-ip-range=10.96.0.0/12",
            "--endpoint-reconciler-type=none",
            "--disable-admission-plugins=TaintNodesByCondition",  # Nothing would lift the taint.
            "--kubelet-preferred-address-types=InternalIP",
            "--kubelet-certificate-authority=authority.crt",
            "--kubelet-client-certificate=server.crt",
            "--kubelet-client-key=server.key",
            *self._flags,
        ]
        program = self._programs["kube-apiserver"]
        self.spawn("kube-apiserver", [program, *arguments], {}, self.folder)
        deadline = time.monotonic() + _STARTUP_SECONDS
        while not all(map(self.answers, ("/readyz", "/api/v1/namespaces/default"))):
            self.check("etcd", "kube-apiserver")
            if time.monotonic() > deadline:
                raise RuntimeError(f"kube-apiserver is not ready:\n{self._log('kube-apiserver')}")
            time.sleep(0.1)

    def start_controller_manager(
        self, *controllers: str, flags: Sequence[str] = (), name: str = "kube-controller-manager"
    ) -> subprocess.Popen[bytes]:
        """Run the named controllers, such as "job", until `stop(name)`."""
        arguments = [
            f"--kubeconfig={self.kubeconfig}",
            f"--controllers={','.join(controllers)}",
            "--leader-elect=false",
            "--secure-port=0",
            *flags,
        ]
        program = self._programs["kube-controller-manager"]
        return self.spawn(name, [program, *arguments], {}, self.folder)

    def spawn(
        self,
        name: str,
        command: Sequence[str | os.PathLike[str]],
        env: Mapping[str, str] | None = None,
        cwd: Path | None = None,
    ) -> subprocess.Popen[bytes]:
        """Start a process that ends with `stop(name)`, or with the control plane."""
        with (self.folder / f"{name}.log").open("ab") as log:
            self.processes[name] = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=env,
                cwd=cwd,
                process_group=self._guardian.pid,
            )
        return self.processes[name]

    def stop(self, name: str) -> None:
        """Kill a process, if it runs."""
        if process := self.processes.pop(name, None):
            process.kill()
            process.wait()

    def check(self, *names: str) -> None:
        """Raise RuntimeError, with the end of its log, if one of these processes has exited."""
        for name in names:
            if (code := self.processes[name].poll()) is not None:
                raise RuntimeError(f"{name} exited with {code}:\n{self._log(name)}")

    def answers(self, path: str) -> bool:
        """Whether an administrator's GET of this path gets a 200."""
        tls = ssl.create_default_context(cafile=self.authority)
        connection = HTTPSConnection(_HOST, self._port, timeout=5, context=tls)
        with closing(connection), suppress(OSError, HTTPException):
            connection.request("GET", path, headers={"Authorization": f"Bearer {self.token}"})
            return connection.getresponse().status == 200
        return False

    def write_kubeconfig(self, name: str, user: Json, namespace: str = "default") -> Path:
        """A kubeconfig for another user. `user` is its entry there, such as {"token": ...}."""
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
        path.write_text(json.dumps(config), encoding="utf-8")
        return path

    def _write_credentials(self) -> None:
        authority = trustme.CA()
        certificate = authority.issue_cert(_HOST, "localhost")
        self.authority = self.folder / "authority.crt"
        authority.cert_pem.write_to_path(self.authority)
        certificate.cert_chain_pems[0].write_to_path(self.folder / "server.crt")
        certificate.private_key_pem.write_to_path(self.folder / "server.key")
        (self.folder / "tokens.csv").write_text(f"{self.token},admin,admin,system:masters\n")
        self.kubeconfig = self.write_kubeconfig("admin", {"token": self.token})

    def _log(self, name: str) -> str:
        return (self.folder / f"{name}.log").read_text("utf-8", errors="replace")[-3000:]


def _find_programs(assets: str | os.PathLike[str] | None) -> dict[str, str]:
    folders = [os.path.expanduser(assets)] if assets else []
    path = os.pathsep.join([*folders, *os.get_exec_path()])
    found = {name: where for name in _PROGRAMS if (where := shutil.which(name, path=path))}
    if missing := [name for name in _PROGRAMS if name not in found]:
        looked = f"in {assets} or on PATH" if assets else "on PATH, and KUBEBUILDER_ASSETS is unset"
        raise MissingBinaries(f"cannot find {', '.join(missing)} {looked}. {_HOW_TO_INSTALL}")
    return {name: os.path.abspath(where) for name, where in found.items()}
