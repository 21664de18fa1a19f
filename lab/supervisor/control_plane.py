"""etcd, the Kubernetes control plane and kwok: their flags and their order."""

import time
from pathlib import Path

from lab import CHECKOUT, LabError
from lab.setup.toolchain import Toolchain
from lab.state import State
from lab.supervisor import credentials
from lab.supervisor.api import Api
from lab.supervisor.children import Child, Children
from lab.supervisor.ports import LOOPBACK, reserve_port
from lab.waiting import wait_until

MANIFESTS = CHECKOUT / "lab" / "manifests"

SINGLE_FAST_CLIENT = ("--leader-elect=false", "--secure-port=0", "--kube-api-qps=2000", "--kube-api-burst=4000")


class ControlPlane:
    """The components that run for as long as the cluster does."""

    # The garbage collector has a process of its own. Nothing here judges a node's health.
    controllers: tuple[str, ...] = (
        "clusterrole-aggregation-controller",
        "cronjob-controller",
        "daemonset-controller",
        "deployment-controller",
        "disruption-controller",
        "job-controller",
        "namespace-controller",
        "persistentvolumeclaim-protection-controller",
        "pod-garbage-collector-controller",
        "replicaset-controller",
        "replicationcontroller-controller",
        "resourceclaim-controller",
        "resourcequota-controller",
        "root-ca-certificate-publisher-controller",
        "serviceaccount-controller",
        "serviceaccount-token-controller",
        "statefulset-controller",
        "ttl-after-finished-controller",
        "validatingadmissionpolicy-status-controller",
    )

    def __init__(self, state: State, children: Children, toolchain: Toolchain, port: int) -> None:
        """Make the credentials for an API server on that port."""
        self._state = state
        self._children = children
        self._toolchain = toolchain
        self._components: dict[str, Child] = {}
        self._port = port
        self._etcd_url = ""
        server = f"https://{LOOPBACK}:{self._port}"
        self.credentials = credentials.Credentials(state.runtime, server)
        self.api = Api(server, self.credentials.certificate, self.credentials.tokens[credentials.SUPERVISOR])

    def start(self) -> None:
        """Start every component, and return when the API server is ready."""
        self.credentials.write_kubeconfig(self._state.kubeconfig, credentials.ADMIN, server=self._public_server)
        self._etcd_url = self._start_etcd()
        self._start_api_server()
        self._start("kube-controller-manager", *self._controller_manager(*self.controllers))
        self._start(
            "kube-scheduler",
            self._toolchain.control_plane / "kube-scheduler",
            self._kubeconfig_flag(credentials.SCHEDULER),
            *SINGLE_FAST_CLIENT,
        )
        self._start_nodes()

    def start_garbage_collector(self) -> Child:
        """Start a controller manager that runs the garbage collector alone."""
        return self._children.start("garbage-collector", self._controller_manager("garbage-collector-controller"))

    def check_components(self) -> None:
        """Raise an error if a component has ended."""
        for name, component in self._components.items():
            if component.poll() is not None:
                raise LabError(f"{self._state.log_tail(name)}\n{name} ended with status {component.returncode}")

    def play_outage(self) -> None:
        """Kill the API server, and start another when the outage's marker has gone."""
        with self.api.paused():
            server = self._components["kube-apiserver"]
            server.kill()
            server.wait()
            self._state.ready_marker.unlink()
            while self._state.outage_marker.exists():
                time.sleep(0.1)
            self._start_api_server()
        self._state.ready_marker.touch()

    @property
    def _public_server(self) -> str:
        return f"https://{LOOPBACK}:{self._port}"

    def _network_flags(self) -> list[str]:
        return [
            f"--bind-address={LOOPBACK}",
            f"--advertise-address={LOOPBACK}",
            "--service-cluster-ip-range=127.96.0.0/16",
            f"--egress-selector-config-file={MANIFESTS / 'egress-selector.yaml'}",
        ]

    def _start_nodes(self) -> None:
        self._start(
            "kwok",
            self._toolchain.kwok,
            self._kubeconfig_flag(credentials.NODES),
            f"--config={MANIFESTS / 'kwok-stages.yaml'}",
            "--manage-all-nodes",
            "--node-lease-duration-seconds=0",
        )

    def _start_etcd(self) -> str:
        client_url, peer_url = (f"http://{LOOPBACK}:{reserve_port()}" for _ in range(2))
        self._start(
            "etcd",
            self._toolchain.etcd,
            f"--data-dir={self._state.runtime / 'etcd'}",
            f"--listen-client-urls={client_url}",
            f"--advertise-client-urls={client_url}",
            f"--listen-peer-urls={peer_url}",
            f"--initial-advertise-peer-urls={peer_url}",
            f"--initial-cluster=default={peer_url}",
            "--unsafe-no-fsync",
            # Even a lone member waits out an election before it serves. A faster beat would cost CPU while idle.
            "--heartbeat-interval=100",
            "--election-timeout=500",
            "--log-level=error",
        )
        return client_url

    def _start_api_server(self) -> None:
        self._start(
            "kube-apiserver",
            self._toolchain.control_plane / "kube-apiserver",
            f"--etcd-servers={self._etcd_url}",
            f"--secure-port={self._port}",
            *self._network_flags(),
            "--endpoint-reconciler-type=none",
            f"--tls-cert-file={self.credentials.certificate}",
            f"--tls-private-key-file={self.credentials.key}",
            f"--token-auth-file={self.credentials.token_file}",
            "--authorization-mode=RBAC",
            "--service-account-issuer=lab",
            f"--service-account-key-file={self.credentials.service_account_key}",
            f"--service-account-signing-key-file={self.credentials.service_account_key}",
            f"--audit-policy-file={MANIFESTS / 'audit-policy.yaml'}",
            f"--audit-log-path={self._state.log('audit')}",
            # No controller would remove the not-ready taint that this plugin gives a new Node.
            "--disable-admission-plugins=TaintNodesByCondition",
            "--enable-priority-and-fairness=false",
            "--profiling=false",
        )
        wait_until(self._api_server_is_ready, "the API server")

    def _api_server_is_ready(self) -> bool:
        self.check_components()
        return self.api.answers("/readyz")

    def _controller_manager(self, *controllers: str) -> list[str | Path]:
        return [
            self._toolchain.control_plane / "kube-controller-manager",
            self._kubeconfig_flag(credentials.CONTROLLER_MANAGER),
            f"--controllers={','.join(controllers)}",
            f"--service-account-private-key-file={self.credentials.service_account_key}",
            *SINGLE_FAST_CLIENT,
        ]

    def _kubeconfig_flag(self, user: str) -> str:
        path = self._state.runtime / f"{user.removeprefix('system:')}.kubeconfig"
        return f"--kubeconfig={path if path.exists() else self.credentials.write_kubeconfig(path, user)}"

    def _start(self, name: str, *command: str | Path) -> None:
        self._components[name] = self._children.start(name, command)
