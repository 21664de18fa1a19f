"""A proxy on loopback in front of a lab's API server, which can fail or hold chosen requests, and counts them all."""

import base64
import json
import re
import ssl
import threading
from http.client import HTTPSConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import yaml

_FORWARDED = ("Accept", "Content-Type")


class _Handler(BaseHTTPRequestHandler):
    def answer(self):
        proxy, request = self.server, f"{self.command} {self.path}"
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if proxy.before and re.search(proxy.before[0], request):
            proxy.before[1]()
        if proxy.failing and re.search(proxy.failing[0], request):
            code, kind = proxy.failing[1], "application/json"
            reply = json.dumps({"kind": "Status", "code": code, "message": f"injected {code}"}).encode()
        else:
            code, kind, reply = proxy.forward(self.command, self.path, body, self.headers)
        proxy.sizes.append(len(reply))
        if proxy.last and re.search(proxy.last, request) and "dryRun" not in request:
            proxy.reached.set()
        if proxy.reached.is_set():
            proxy.closing.wait()
            return
        self.send_response(code)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    def log_message(self, *_):
        pass

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = answer  # noqa: N815


class ApiProxy(ThreadingHTTPServer):
    """Patterns match a request's method and path.

    `failing` is a pattern and the status to answer with, and `before` a pattern and a function to call first. The
    request that matches `last` takes effect but is never answered, and no later one arrives.
    """

    request_queue_size = 128

    def __init__(self, kubeconfig, *, failing=None, before=None, last=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.failing, self.before, self.last, self.sizes = failing, before, last, []
        self.reached, self.closing = threading.Event(), threading.Event()
        with open(kubeconfig) as file:
            config = yaml.safe_load(file)
        upstream = config["clusters"][0]["cluster"]
        self._address = urlsplit(upstream["server"]).netloc
        self._token = config["users"][0]["user"]["token"]
        authority = upstream.get("certificate-authority-data")
        self._tls = ssl.create_default_context(
            cafile=upstream.get("certificate-authority"), cadata=authority and base64.b64decode(authority).decode()
        )
        config["clusters"][0]["cluster"] = {"server": f"http://127.0.0.1:{self.server_port}"}
        config["users"][0]["user"] = {}
        self.kubeconfig = f"{kubeconfig}.{self.server_port}"
        with open(self.kubeconfig, "w") as file:
            yaml.safe_dump(config, file)

    def forward(self, method, path, body, headers):
        if self.reached.is_set():
            return 503, "text/plain", b""
        sent = {name: headers[name] for name in _FORWARDED if name in headers}
        connection = HTTPSConnection(self._address, context=self._tls)
        try:
            connection.request(method, path, body, sent | {"Authorization": f"Bearer {self._token}"})
            response = connection.getresponse()
            return response.status, response.getheader("Content-Type", ""), response.read()
        finally:
            connection.close()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()
