"""Run a command against a throwaway control plane, whose `--kubeconfig FILE` is appended to it."""

import subprocess
import sys

from tools.control_plane import ControlPlane

if __name__ == "__main__":
    with ControlPlane() as plane:
        sys.exit(subprocess.call([*sys.argv[1:], "--kubeconfig", str(plane.kubeconfig)]))
