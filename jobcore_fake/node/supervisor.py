"""A program that runs one command and, like a container, takes all its descendants with it.

It reads the command as a line of JSON. Each further byte of input asks for SIGTERM. The end of
input, which also comes if jobcore is killed, asks for SIGKILL. Standard error carries only the
reason why the command could not start. It imports little, because it starts for every run.
"""

import contextlib
import json
import os
import runpy
import select
import signal
import subprocess
import sys

_PR_SET_CHILD_SUBREAPER = 36


def _adopt_orphans() -> None:
    """Make daemons our children, so that leaving the process group does not hide them."""
    if sys.platform == "linux":
        with contextlib.suppress(ImportError, OSError):
            import ctypes

            ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def _mount_service_account(directory: str) -> None:
    """By path, since this program runs without its package. A Python may lack ctypes."""
    with contextlib.suppress(ImportError):
        mounts = runpy.run_path(os.path.join(os.path.dirname(__file__), "mounts.py"))
        mounts["mount_service_account"](directory)


def _children() -> list[int]:
    try:
        with open(f"/proc/self/task/{os.getpid()}/children") as listing:
            return [int(pid) for pid in listing.read().split()]
    except OSError:
        pids = os.listdir("/proc") if sys.platform == "linux" else []
        return [int(pid) for pid in pids if pid.isdecimal() and _parent(pid) == os.getpid()]


def _parent(pid: str) -> int | None:
    with contextlib.suppress(OSError, IndexError), open(f"/proc/{pid}/stat", "rb") as stat:
        return int(stat.read().rpartition(b")")[2].split()[1])
    return None


def _kill_descendants(command: "subprocess.Popen[bytes]") -> None:
    with contextlib.suppress(OSError):
        os.killpg(command.pid, signal.SIGKILL)
    command.wait()
    with contextlib.suppress(PermissionError):
        while orphans := _children():
            for pid in orphans:
                os.kill(pid, signal.SIGKILL)
            for pid in orphans:
                os.waitpid(pid, 0)


def _read_request() -> bytes:
    """The first line, and any signal requests that came right behind it."""
    data = b""
    while b"\n" not in data and (more := os.read(0, 65536)):
        data += more
    return data


def main() -> int:
    line, complete, early_sigterm = _read_request().partition(b"\n")
    if not complete:
        return 128
    request = json.loads(line)
    if request["serviceAccount"]:
        _mount_service_account(request["serviceAccount"])
    _adopt_orphans()
    woken, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake)
    for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: None)
    try:
        command = subprocess.Popen(
            request["argv"],
            env=request["env"],
            cwd=request["cwd"],
            stdin=subprocess.DEVNULL,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or str(error)
        print(f"exec: {json.dumps(request['argv'][0])}: {cause.lower()}", file=sys.stderr)
        return 128
    abandoned = False
    try:
        if early_sigterm:
            command.terminate()
        while command.poll() is None:
            readable, _, _ = select.select([0, woken], [], [])
            if woken in readable and set(os.read(woken, 512)) != {signal.SIGCHLD}:
                break
            if 0 in readable:
                if abandoned := not os.read(0, 512):
                    break
                command.terminate()
    finally:
        _kill_descendants(command)
    if abandoned:  # If jobcore has been killed, nobody else will remove the command's files.
        import shutil

        shutil.rmtree(request["sandbox"], ignore_errors=True)
    return command.returncode if command.returncode >= 0 else 128 - command.returncode


if __name__ == "__main__":
    sys.exit(main())
