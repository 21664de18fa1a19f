"""Answers the API server's request to a kubelet for the log of a controller's crashed container."""

import socket
import ssl
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qs, urlsplit

from lab.supervisor.credentials import Credentials
from lab.supervisor.kubelet import Kubelet

KUBELET_PORT = 10250


class PodLogs:
    """The part of a kubelet's server that `kubectl logs --previous` needs."""

    def __init__(self, credentials: Credentials, kubelet: Kubelet) -> None:
        """Serve with the API server's own certificate, which it does not check for a kubelet."""
        self.kubelet = kubelet
        self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self._tls.load_cert_chain(credentials.certificate, credentials.key)

    def answer(self, connection: socket.socket) -> None:
        """Answer one request on a connection that the API server has opened."""
        with self._tls.wrap_socket(connection.dup(), server_side=True) as secured:
            _LogRequest(secured, ("", 0), self)  # type: ignore[arg-type]


class _LogRequest(BaseHTTPRequestHandler):
    server: PodLogs  # type: ignore[assignment]

    def do_GET(self) -> None:
        url = urlsplit(self.path)
        log = None
        if url.path.startswith("/containerLogs/") and parse_qs(url.query).get("previous") == ["true"]:
            namespace, pod = url.path.split("/")[2:4]
            log = self.server.kubelet.crash_log(namespace, pod)
        self.send_response_only(HTTPStatus.NOT_FOUND if log is None else HTTPStatus.OK)
        self.send_header("Content-Length", str(len(log or b"")))
        self.end_headers()
        self.wfile.write(log or b"")
