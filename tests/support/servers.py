"""Real servers on loopback, for as long as a test needs them."""

import json
import socket
import subprocess
import threading
import urllib.request
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.error import HTTPError
from urllib.parse import urlencode

import yaml

from lab.setup import conda, python
from lab.supervisor.ports import LOOPBACK, reserve_port

from .kubectl import eventually


@contextmanager
def valkey_server(folder):
    port = reserve_port()
    command = [conda.valkey() / "valkey-server", "--bind", LOOPBACK, "--port", str(port), "--save", "", "--dir", folder]
    with running(command, port) as process:
        yield process, f"valkey://{LOOPBACK}:{port}"


@contextmanager
def moto_server(folder):
    """Yields the variables that send every AWS client there, and nowhere else."""
    port = reserve_port()
    env = {
        "AWS_ENDPOINT_URL": f"http://{LOOPBACK}:{port}",
        "AWS_URL": f"http://{LOOPBACK}:{port}",
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_SECRET_ACCESS_KEY": "dummy",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": str(folder / "none"),
        "AWS_SHARED_CREDENTIALS_FILE": str(folder / "none"),
        "NO_PROXY": LOOPBACK,
    }
    with running([python.moto() / "moto_server", "--host", LOOPBACK, "--port", str(port)], port, env):
        yield env


@contextmanager
def prometheus_server(folder, rules, exposition):
    """It has loaded the alert rules and scraped the text. Yields a function that asks its API."""

    class Target(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response_only(200)
            self.end_headers()
            self.wfile.write(exposition.encode())

    def ask(path, **query):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(f"http://{LOOPBACK}:{port}/api/v1/{path}?{urlencode(query)}") as reply:
            return json.load(reply)["data"]

    def has_scraped():
        with suppress(HTTPError):  # It listens before it is ready.
            return ask("query", query="up == 1")["result"]

    port, config = reserve_port(), folder / "prometheus.yml"
    with HTTPServer((LOOPBACK, 0), Target) as target:
        threading.Thread(target=target.serve_forever, daemon=True).start()
        scrape = {"job_name": "kueue", "static_configs": [{"targets": [f"{LOOPBACK}:{target.server_port}"]}]}
        (folder / "rules.yml").write_text(yaml.safe_dump({"groups": [{"name": "kueue", "rules": rules}]}))
        config.write_text(
            yaml.safe_dump(
                {"global": {"scrape_interval": "2s"}, "rule_files": ["rules.yml"], "scrape_configs": [scrape]}
            )
        )
        flags = (
            f"--config.file={config}",
            f"--storage.tsdb.path={folder / 'data'}",
            f"--web.listen-address={LOOPBACK}:{port}",
        )
        try:
            with running([conda.prometheus() / "prometheus", *flags], port):
                eventually(has_scraped)
                yield ask
        finally:
            target.shutdown()


@contextmanager
def running(command, port, env=None):
    def listens():
        assert process.poll() is None, f"{command[0]} has ended"
        with socket.socket() as probe:
            return probe.connect_ex((LOOPBACK, port)) == 0

    with subprocess.Popen(command, env=env or {}, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            eventually(listens)
            yield process
        finally:
            process.kill()
