"""A proxy on loopback in front of a lab's API server, which can fail or hold chosen requests, and counts them all."""

import base64
import json
import re
import ssl
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import urllib3
import yaml

_FORWARDED = ("Accept", "Content-Type")


class Answer(NamedTuple):
    code: int
    content_type: str
    body: bytes


def refusal(code, **more):
    status = {"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": code, "message": f"injected {code}"}
    return Answer(code, "application/json", json.dumps(status | more).encode())


class Exchange(BaseHTTPRequestHandler):
    """One request. If nothing is sent, the connection just closes."""

    def answer(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.line = f"{self.command} {self.path}"
        self.server.requests.append(self.line)
        with suppress(ConnectionError):
            self.server.serve(self)

    def send(self, answer, headers=None, only_bytes=None):
        self.send_response(answer.code)
        usual = {"Content-Type": answer.content_type, "Content-Length": str(len(answer.body))}
        for name, value in (usual | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(answer.body[:only_bytes])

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
        super().__init__(("127.0.0.1", 0), Exchange)
        self.failing, self.before, self.last = failing, before, last
        self.requests, self.sizes = [], []
        self.reached, self.closing = threading.Event(), threading.Event()
        with open(kubeconfig) as file:
            config = yaml.safe_load(file)
        upstream = config["clusters"][0]["cluster"]
        self._token = config["users"][0]["user"]["token"]
        authority = upstream.get("certificate-authority-data")
        tls = ssl.create_default_context(
            cafile=upstream.get("certificate-authority"), cadata=authority and base64.b64decode(authority).decode()
        )
        self._upstream = urllib3.connection_from_url(upstream["server"], ssl_context=tls, maxsize=32)
        config["clusters"][0]["cluster"] = {"server": f"http://127.0.0.1:{self.server_port}"}
        config["users"][0]["user"] = {}
        self.kubeconfig = f"{kubeconfig}.{self.server_port}"
        with open(self.kubeconfig, "w") as file:
            yaml.safe_dump(config, file)

    def serve(self, exchange):
        if self.before and re.search(self.before[0], exchange.line):
            self.before[1]()
        is_failing = self.failing and re.search(self.failing[0], exchange.line)
        if not self.reached.is_set():
            answer = refusal(self.failing[1]) if is_failing else self.forward(exchange)
            self.sizes.append(len(answer.body))
            if self.last and re.search(self.last, exchange.line) and "dryRun" not in exchange.line:
                self.reached.set()
        if self.reached.is_set():
            self.closing.wait()
        else:
            exchange.send(answer)

    def forward(self, exchange):
        headers = {name: exchange.headers[name] for name in _FORWARDED if name in exchange.headers}
        headers["Authorization"] = f"Bearer {self._token}"
        response = self._upstream.urlopen(exchange.command, exchange.path, exchange.body, headers, retries=False)
        return Answer(response.status, response.headers.get("Content-Type", ""), response.data)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()
        self._upstream.close()
