"""Real servers on loopback, for as long as a test needs them."""

import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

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
    server = [python.moto() / "python", "-P", Path(__file__).with_name("moto_driver.py")]
    with running([*server, "--host", LOOPBACK, "--port", str(port)], port, env):
        yield env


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
