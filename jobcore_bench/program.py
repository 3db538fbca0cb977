"""A Job controller that is a program of its own, in any language."""

from __future__ import annotations

import os
import shlex
import shutil
import sys
from pathlib import Path

from attrs import frozen

from jobcore.model.keys import DEFAULT_MANAGER

KUBECONFIG = "{kubeconfig}"


@frozen
class Program:
    """`managed_by` is the manager that its Jobs name."""

    name: str
    words: tuple[str, ...]
    managed_by: str | None

    @classmethod
    def parse(cls, command: str, managed_by: str | None) -> Program:
        try:
            first, *rest = shlex.split(command) or [""]
        except ValueError as error:
            raise ValueError(f"the command cannot be split into words: {error}") from None
        # A program that was not told of the run's cluster might go to work on the user's.
        if not any(KUBECONFIG in word for word in rest):
            raise ValueError(f"the command needs {KUBECONFIG}, as in --kubeconfig {KUBECONFIG}")
        assets = os.path.expanduser(os.environ.get("KUBEBUILDER_ASSETS", ""))
        folders = os.pathsep.join(filter(None, [assets, *os.get_exec_path()]))
        if not (path := shutil.which(os.path.expanduser(first), path=folders)):
            where = "" if os.sep in first else " in KUBEBUILDER_ASSETS or on PATH"
            raise ValueError(f"cannot find the program {first!r}{where}")
        name = Path(first).name
        name += " (yours)" if name in ("jobcore", "floor") else ""
        return cls(name, (path, *rest), managed_by or None)

    def command_for(self, kubeconfig: Path) -> list[str]:
        return [word.replace(KUBECONFIG, str(kubeconfig)) for word in self.words]


_RUN = f"-P -m jobcore run --no-leader-elect --log-level=warning --kubeconfig={KUBECONFIG}"
JOBCORE_PROGRAM = Program("jobcore", (sys.executable, *_RUN.split()), DEFAULT_MANAGER)
