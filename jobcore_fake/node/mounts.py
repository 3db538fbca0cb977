"""Shows the supervisor's children a service account at the path where clients look for one.

Go's client takes no other path. On Linux the supervisor therefore moves to a private mount
namespace. The supervisor runs outside the package: this module must not import jobcore.
"""

import ctypes
import os
import sys

_ACCOUNT_PATH = "/var/run/secrets/kubernetes.io/serviceaccount"
_CLONE_NEWNS, _CLONE_NEWUSER = 0x20000, 0x10000000
_MS_BIND, _MS_REC, _MS_SLAVE = 0x1000, 0x4000, 0x80000


def mount_service_account(directory: str) -> None:
    """Where the system does not allow it, nothing changes."""
    if sys.platform != "linux":
        return
    # A namespace cannot be left, so a throwaway child finds out whether every step works.
    if (child := os.fork()) == 0:
        try:
            _mount_in_own_namespace(directory)
            os._exit(0)
        finally:
            os._exit(1)
    if os.waitpid(child, 0)[1] == 0:
        _mount_in_own_namespace(directory)


def _mount_in_own_namespace(directory: str) -> None:
    user, group = os.geteuid(), os.getegid()
    _call("unshare", _CLONE_NEWNS if user == 0 else _CLONE_NEWNS | _CLONE_NEWUSER)
    if user != 0:
        maps = {"setgroups": "deny", "uid_map": f"{user} {user} 1", "gid_map": f"{group} {group} 1"}
        for name, text in maps.items():
            with open(f"/proc/self/{name}", "w") as file:
                file.write(text)
    _mount("none", "/", _MS_REC | _MS_SLAVE)  # No mount from here on reaches the machine.
    source = os.open(directory, os.O_PATH)
    parent = target = os.path.realpath(_ACCOUNT_PATH)
    while not os.path.isdir(parent):
        parent = os.path.dirname(parent)
    if parent != target:
        _make_private(parent)
        os.makedirs(target)
    _mount(f"/proc/self/fd/{source}", target, _MS_BIND)


def _make_private(directory: str) -> None:
    """Cover a directory with one in memory that has the same entries, so that we can add one."""
    real = f"/proc/self/fd/{os.open(directory, os.O_PATH)}"
    _call("mount", b"tmpfs", os.fsencode(directory), b"tmpfs", ctypes.c_ulong(0), b"mode=755")
    for entry in os.scandir(real):
        copy = os.path.join(directory, entry.name)
        if entry.is_symlink():
            os.symlink(os.readlink(entry), copy)
            continue
        if entry.is_dir():
            os.mkdir(copy)
        else:
            os.close(os.open(copy, os.O_CREAT))
        _mount(entry.path, copy, _MS_BIND | _MS_REC)


def _mount(source: str, target: str, flags: int) -> None:
    _call("mount", os.fsencode(source), os.fsencode(target), None, ctypes.c_ulong(flags), None)


def _call(function: str, *arguments: object) -> None:
    if getattr(ctypes.CDLL(None, use_errno=True), function)(*arguments) != 0:
        raise OSError(ctypes.get_errno(), f"{function} failed")
