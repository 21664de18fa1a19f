"""A real proxy on loopback, and host names that need no DNS.

kubectl never sends a loopback address to the environment's proxy, so the lab's API server needs a name.
"""

import re
import subprocess
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from urllib.parse import quote

import pytest

from lab.setup import python
from lab.supervisor.ports import LOOPBACK, reserve_port

from .certificates import issued
from .servers import running

# Only the proxy resolves this name, so whoever reaches the server by it has gone through the proxy.
BEHIND_PROXY = "behind.lab.test"
USER, PASSWORD = "agent", "pass/word@4711"
_UNSHARE = ["unshare", "--map-root-user", "--mount"]
_MOUNT = 'mount --bind "$0/hosts" /etc/hosts && mount --bind "$0/nsswitch.conf" /etc/nsswitch.conf && exec "$@"'


@cache
def has_own_names():
    return subprocess.run([*_UNSHARE, "true"], capture_output=True).returncode == 0


def require_own_names():
    if not has_own_names():
        pytest.skip("host names for a test need user and mount namespaces, which are refused")


def resolving(folder, *names):
    """The start of a command for which these names mean loopback, and no other name resolves."""
    if not has_own_names():
        return []
    files = Path(tempfile.mkdtemp(dir=folder))
    (files / "hosts").write_text(f"{LOOPBACK} {' '.join(['localhost', *names])}\n")
    (files / "nsswitch.conf").write_text("passwd: files\ngroup: files\nhosts: files\n")
    return [*_UNSHARE, "sh", "-c", _MOUNT, str(files)]


@dataclass(frozen=True)
class Proxy:
    ports: dict[str, int]
    certificate: bytes

    def url(self, scheme="http", password=PASSWORD):
        login = f"{USER}:{quote(password, safe='')}@" if password else ""
        return f"{scheme}://{login}{LOOPBACK}:{self.ports[scheme]}"


@contextmanager
def proxy_server(folder):
    """It wants a password, and refuses every host but loopback, by its address or as BEHIND_PROXY."""
    require_own_names()
    ports = {scheme: reserve_port() for scheme in ("http", "https", "socks5")}
    certificate = issued("proxy", names=[LOOPBACK])
    other_hosts = f"{{(?!({re.escape(BEHIND_PROXY)}|{re.escape(LOOPBACK)})$)}}"
    command = [*resolving(folder, BEHIND_PROXY), python.pproxy() / "pproxy", "-b", other_hosts]
    # By default, one login lets in all that comes from the same address.
    command += ["--auth", "-1", "--ssl", certificate.written(folder / "proxy.pem")]
    for scheme, port in ports.items():
        command += ["-l", f"{scheme.replace('https', 'http+ssl')}://{LOOPBACK}:{port}#{USER}:{PASSWORD}"]
    with running(command, ports["socks5"]):
        yield Proxy(ports, certificate.pem)


def behind_proxy(cluster, name=BEHIND_PROXY):
    """A kubeconfig's cluster of the lab, by that name. The lab's certificate has only addresses."""
    return cluster | {"server": cluster["server"].replace(LOOPBACK, name), "tls-server-name": LOOPBACK}
