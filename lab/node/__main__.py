"""The node's first process: `python -m lab.node CACHE CONFIGURATION`. When it ends, so does every container."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

from lab.node import namespaces
from lab.node.layout import CONFIGURATION, NAME
from lab.waiting import wait_until

_SOCKET = Path("/run/containerd/containerd.sock")


def main(cache: str, configuration: str) -> None:
    """Make the namespaces, wait for the supervisor to map their ids, and run the node in a child."""
    namespaces.unshare()
    namespaces.end_with_parent()
    wait_until(Path("/proc/self/gid_map").read_text, "the ids to be mapped")
    if os.fork():
        sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))
    # The cache keeps its path, since that is where conda's programs look for their libraries.
    _become_root({Path(cache): cache, CONFIGURATION: configuration})
    _run()


def _become_root(folders: dict[Path, str]) -> None:
    # The node's root may not be able to reach these, so they are opened first.
    opened = {target: os.open(source, os.O_PATH) for target, source in folders.items()}
    os.chdir("/")
    os.setgroups([])
    os.setgid(0)
    os.setuid(0)
    namespaces.end_with_parent()
    namespaces.mount("proc", "/proc", "proc")
    for folder in ("/run", "/var/lib", "/var/log"):
        namespaces.mount("tmpfs", folder, "tmpfs")
    for target, descriptor in opened.items():
        for parent in reversed(target.parents):
            if parent.exists() and not os.access(parent, os.X_OK):
                namespaces.mount("tmpfs", str(parent), "tmpfs")
        target.mkdir(parents=True, exist_ok=True)
        namespaces.mount(f"/proc/self/fd/{descriptor}", str(target), flags=namespaces.BIND | namespaces.RECURSIVE)
    namespaces.mount("none", "/", flags=namespaces.RECURSIVE | namespaces.SHARED)
    socket.sethostname(NAME)
    # This belongs to the node's own network, in which the API server has port 443.
    Path("/proc/sys/net/ipv4/ip_unprivileged_port_start").write_text("0")


def _run() -> None:
    plan = json.loads((CONFIGURATION / "plan.json").read_text())
    os.environ.update(PATH=os.pathsep.join([*plan["programs"], "/usr/sbin:/usr/bin:/sbin:/bin"]), HOME="/run")
    containerd = subprocess.Popen(["containerd", f"--config={CONFIGURATION}/containerd.toml"])
    wait_until(_SOCKET.exists, "containerd")
    for image in plan["images"]:
        subprocess.run(["ctr", "--namespace=k8s.io", "images", "import", image], check=True)
    files = (f"--config={CONFIGURATION}/kubelet.yaml", f"--kubeconfig={CONFIGURATION}/kubeconfig")
    kubelet = subprocess.Popen(["kubelet", *files, f"--node-ip={plan['address']}"])
    # The first process inherits every orphan.
    while os.wait()[0] not in (containerd.pid, kubelet.pid):
        pass
    sys.exit("containerd or the kubelet has ended")


if __name__ == "__main__":
    main(*sys.argv[1:])
