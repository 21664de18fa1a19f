"""The cluster's network: carries the API server's calls to a Service to a controller's local port."""

import select
import socket
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingUnixStreamServer

from lab.supervisor.api import Api
from lab.supervisor.kubelet import Kubelet
from lab.supervisor.pod_logs import KUBELET_PORT, PodLogs
from lab.supervisor.ports import LOOPBACK

# Also in manifests/egress-selector.yaml. It is relative to the working folder, as a socket's path must be short.
SOCKET = "egress.sock"


class EgressProxy(ThreadingUnixStreamServer):
    """An HTTP CONNECT proxy that reaches ready controller Pods and their logs, and refuses all else."""

    daemon_threads = True
    request_queue_size = socket.SOMAXCONN

    def __init__(self, api: Api, kubelet: Kubelet, logs: PodLogs) -> None:
        """Listen on the socket that the API server's egress selector names."""
        super().__init__(SOCKET, _Tunnel)
        self._api = api
        self._kubelet = kubelet
        self.logs = logs

    def connect(self, address: str) -> socket.socket:
        """Connect to a Pod behind the Service at `address`, which is a cluster IP and a port."""
        cluster_ip, _, port = address.rpartition(":")
        for service in self._api.get("/api/v1/services", fieldSelector=f"spec.clusterIP={cluster_ip}")["items"]:
            targets = {str(entry["port"]): entry["targetPort"] for entry in service["spec"]["ports"]}
            if port in targets and (local_port := self._kubelet.endpoint(service, targets[port])):
                connection = socket.create_connection((LOOPBACK, local_port))
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                return connection
        raise ConnectionRefusedError(address)


class _Tunnel(BaseHTTPRequestHandler):
    server: EgressProxy

    def do_CONNECT(self) -> None:
        if self.path == f"{LOOPBACK}:{KUBELET_PORT}":
            with suppress(OSError):
                self.send_response_only(HTTPStatus.OK)
                self.end_headers()
                self.server.logs.answer(self.connection)
            return
        try:
            pod = self.server.connect(self.path)
        except OSError:
            self.send_response_only(HTTPStatus.SERVICE_UNAVAILABLE, "no endpoints available for service")
            self.end_headers()
            return
        with pod, suppress(OSError):
            self.send_response_only(HTTPStatus.OK)
            self.end_headers()
            relay(self.connection, pod)


def relay(one: socket.socket, other: socket.socket) -> None:
    """Copy both ways until either side closes."""
    peers = {one: other, other: one}
    while True:
        for source in select.select(list(peers), [], [])[0]:
            if not (data := source.recv(1 << 16)):
                return
            peers[source].sendall(data)
