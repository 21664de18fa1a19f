"""Linux namespaces for the node. Its root is not the machine's, so it cannot change a setting of the machine."""

import ctypes
import getpass
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

from lab import CHECKOUT, LabError

USER, NETWORK = 0x10000000, 0x40000000
_MOUNTS, _HOST_NAME, _IPC, _PROCESS_IDS = 0x00020000, 0x04000000, 0x08000000, 0x20000000
BIND, RECURSIVE, SHARED = 0x1000, 0x4000, 0x100000
_SET_PARENT_DEATH_SIGNAL = 1

_ID_COUNT = 65536
# Far above the ranges that useradd hands out.
_FIRST_ID_FOR_ROOT = 2_000_000_000

_libc = ctypes.CDLL(None, use_errno=True)


def why_no_real_node() -> str | None:
    """Say what this machine lacks for a real node, if anything."""
    if os.getuid() and not (shutil.which("newuidmap") and _own_ids("subuid") and _own_ids("subgid")):
        return f"it needs root, or newuidmap and {_ID_COUNT} ids for this user in /etc/subuid and /etc/subgid"
    trial = "from lab.node import namespaces as n; n.unshare(); n.mount('none', '/', flags=n.RECURSIVE | n.SHARED)"
    done = subprocess.run([sys.executable, "-c", trial], cwd=CHECKOUT, capture_output=True, text=True, check=False)
    if done.returncode:
        return f"it needs user, network and mount namespaces, which are refused ({done.stderr.splitlines()[-1]})"
    return None


def unshare() -> None:
    """Move this process into new namespaces. Its first child is the first process there."""
    _check(_libc.unshare(USER | NETWORK | _MOUNTS | _HOST_NAME | _IPC | _PROCESS_IDS), "unshare")


def map_ids(pid: int) -> None:
    """Give the new user namespace of that process its users and groups."""
    for kind in ("uid", "gid"):
        if os.getuid():
            first = str(_own_ids(f"sub{kind}"))
            subprocess.run([f"new{kind}map", str(pid), "0", first, str(_ID_COUNT)], check=True)
        else:
            Path(f"/proc/{pid}/{kind}_map").write_text(f"0 {_FIRST_ID_FOR_ROOT} {_ID_COUNT}")


def enter_network_of(pid: int) -> None:
    """Move this process, which must have one thread, into that network. It keeps its files and its open sockets."""
    with open(f"/proc/{pid}/ns/user") as user, open(f"/proc/{pid}/ns/net") as network:
        _check(_libc.setns(user.fileno(), USER), "setns")
        _check(_libc.setns(network.fileno(), NETWORK), "setns")


def mount(source: str, target: str, kind: str = "", flags: int = 0) -> None:
    """Mount, in this process's own mount namespace."""
    _check(_libc.mount(source.encode(), target.encode(), kind.encode(), ctypes.c_ulong(flags), None), f"mount {target}")


def end_with_parent() -> None:
    """Have the kernel kill this process when its parent ends. A change of user undoes that."""
    _check(_libc.prctl(_SET_PARENT_DEATH_SIGNAL, int(signal.SIGKILL)), "prctl")


def _own_ids(file: str) -> int | None:
    path = Path("/etc", file)
    ranges = (line.split(":") for line in path.read_text().splitlines()) if path.exists() else ()
    mine = (getpass.getuser(), str(os.getuid()))
    return next((int(each[1]) for each in ranges if each[0] in mine and int(each[2]) >= _ID_COUNT), None)


def _check(status: int, call: str) -> None:
    if status:
        raise LabError(f"{call}: {os.strerror(ctypes.get_errno())}")
