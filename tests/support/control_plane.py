"""The product's control plane, on the versions of Kubernetes that the Makefile installs."""

import socket
import subprocess
from contextlib import ExitStack
from pathlib import Path

from jobcore_fake.real import ControlPlane, MissingBinaries

LATEST = "1.34.3"
OLDEST = "1.20.3"
TOOLS = Path(__file__).resolve().parents[2] / ".tools"
STRICT_OWNERS = "--enable-admission-plugins=OwnerReferencesPermissionEnforcement"


def assets_of(version):
    return TOOLS / f"kubernetes-{version}" / "bin"


def free_ports(count):
    with ExitStack() as stack:
        listeners = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
        return [stack.enter_context(each).getsockname()[1] for each in listeners]


class InstalledControlPlane(ControlPlane):
    """Its pods need no ServiceAccount, since no controller runs to make the default one."""

    def __init__(self, version=LATEST, *, flags=()):
        self.version, self.bin = version, assets_of(version)
        if not self.bin.exists():  # The product would go on to whichever version is on PATH.
            raise MissingBinaries(f"needs Kubernetes {version}: `make test-cluster` installs it")
        super().__init__(self.bin, flags=["--disable-admission-plugins=ServiceAccount", *flags])

    def start_controller_manager(self, *controllers, flags=(), **options):
        no_insecure_port = ["--port=0"] if self.version == OLDEST else []
        flags = [*no_insecure_port, *flags]
        return super().start_controller_manager(*controllers, flags=flags, **options)

    def kubectl(self, *words, stdin=None):
        """Its output, as the administrator."""
        command = [self.bin / "kubectl", f"--kubeconfig={self.kubeconfig}"]
        command += [f"--cache-dir={self.folder / 'cache'}", *words]
        done = subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=120)
        if done.returncode:
            raise RuntimeError(f"kubectl {' '.join(words)}: {done.stderr}")
        return done.stdout
