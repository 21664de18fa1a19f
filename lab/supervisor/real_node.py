"""A control plane whose one node is real. All of it runs in the node's network, which has no way out."""

import json
import os
import shutil
import socket
import sys
import threading
from contextlib import suppress
from pathlib import Path

from pyroute2 import IPRoute

from lab import CHECKOUT
from lab.node import layout, namespaces
from lab.setup.cache import ROOT
from lab.setup.toolchain import NodeToolchain, Toolchain
from lab.state import State
from lab.supervisor import credentials
from lab.supervisor.children import Children
from lab.supervisor.control_plane import ControlPlane
from lab.supervisor.egress import relay
from lab.supervisor.ports import LOOPBACK
from lab.waiting import wait_until

_LOOPBACK_INDEX = 1


class RealNodeControlPlane(ControlPlane):
    """Clients come in through one port on the machine's loopback, which leads to the API server."""

    controllers = (*ControlPlane.controllers, "endpoints-controller", "endpointslice-controller")

    def __init__(self, state: State, children: Children, toolchain: Toolchain) -> None:
        """Open that port."""
        super().__init__(state, children, toolchain, layout.API_PORT)
        self._entrance = socket.create_server((LOOPBACK, 0), backlog=socket.SOMAXCONN)

    def enter_the_node(self, tools: NodeToolchain) -> None:
        """Start the node, and move this process into its network. No other thread may run yet."""
        command = [sys.executable, "-m", "lab.node", str(ROOT), str(self._configure(tools))]
        node = self._components["node"] = self._children.start("node", command, {"PYTHONPATH": str(CHECKOUT)})

        def has_unshared() -> bool:
            self.check_components()
            return os.readlink(f"/proc/{node.pid}/ns/user") != os.readlink("/proc/self/ns/user")

        wait_until(has_unshared, "the node's namespaces")
        namespaces.map_ids(node.pid)
        namespaces.enter_network_of(node.pid)
        with IPRoute() as network:
            network.link("set", index=_LOOPBACK_INDEX, state="up")
            network.addr("add", index=_LOOPBACK_INDEX, address=layout.ADDRESS, prefixlen=32)

    def let_clients_in(self) -> None:
        """Carry each connection to the API server, for ever."""

        def carry(client: socket.socket) -> None:
            with client, suppress(OSError), socket.create_connection((LOOPBACK, layout.API_PORT)) as server:
                for end in (client, server):
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                relay(client, server)

        while True:
            threading.Thread(target=carry, args=[self._entrance.accept()[0]], daemon=True).start()

    def wait_for_the_node(self) -> None:
        """Return when it can run a Pod."""

        def is_ready() -> bool:
            self.check_components()
            conditions = (
                each for node in self.api.get("/api/v1/nodes")["items"] for each in node["status"]["conditions"]
            )
            return any((each["type"], each["status"]) == ("Ready", "True") for each in conditions)

        wait_until(is_ready, "the kubelet", timeout=240)

    @property
    def _public_server(self) -> str:
        return f"https://{LOOPBACK}:{self._entrance.getsockname()[1]}"

    def _network_flags(self) -> list[str]:
        certificate = self.credentials.certificate
        return [
            "--bind-address=0.0.0.0",
            f"--advertise-address={layout.ADDRESS}",
            f"--service-cluster-ip-range={layout.SERVICE_RANGE}",
            # There is no kube-proxy, so webhooks and the visibility server are called at their Pods.
            "--enable-aggregator-routing",
            f"--proxy-client-cert-file={certificate}",
            f"--proxy-client-key-file={self.credentials.key}",
            f"--requestheader-client-ca-file={certificate}",
            "--requestheader-username-headers=X-Remote-User",
            "--requestheader-group-headers=X-Remote-Group",
            "--requestheader-extra-headers-prefix=X-Remote-Extra-",
            "--kubelet-preferred-address-types=InternalIP",
            "--allow-privileged",
        ]

    def _start_nodes(self) -> None:
        """The node runs already."""

    def _configure(self, tools: NodeToolchain) -> Path:
        """The folder is readable by all, as the node's root is another user. Its parent is not."""
        folder = self._state.runtime / "node"
        shutil.copytree(CHECKOUT / "lab" / "node" / "configuration", folder)
        self.credentials.write_kubeconfig(folder / "kubeconfig", credentials.NODES)
        plan = {"programs": [*map(str, tools.programs)], "images": [*map(str, tools.images)]}
        (folder / "plan.json").write_text(json.dumps(plan | {"address": layout.ADDRESS}))
        for path in (folder, *folder.rglob("*")):
            path.chmod(0o755)
        (folder / "cni-plugins").symlink_to(tools.cni_plugins)
        return folder
