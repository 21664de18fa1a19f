"""An HTTP server on loopback that gives a fixed series of answers."""

import json
import threading
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

DROP, CUT, STALL = "drop the connection", "cut the body short", "never answer"


class Received(NamedTuple):
    method: str
    path: str
    body: bytes
    headers: Message


def status(code, message="refused", **more):
    return code, {"kind": "Status", "code": code, "message": message} | more


class _Handler(BaseHTTPRequestHandler):
    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append(Received(self.command, self.path, body, self.headers))
        step = self.server.steps.pop(0)
        if step is STALL:
            self.server.closing.wait()
        elif step is CUT:
            self._send(200, '{"kind"', {"Content-Length": "100"})
        elif step is not DROP:
            self._send(*step)

    def _send(self, code, document, headers=None):
        body = (document if isinstance(document, str) else json.dumps(document)).encode()
        self.send_response(code)
        for name, value in ({"Content-Length": len(body)} | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass

    do_GET = do_POST = do_PATCH = do_DELETE = answer  # noqa: N815


class ScriptedServer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.steps, self.requests, self.closing = [], [], threading.Event()

    def script(self, *steps):
        """Each step is DROP, CUT, STALL, or a status code, a body and perhaps headers."""
        self.steps += steps

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()
