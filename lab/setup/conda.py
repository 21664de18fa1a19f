"""Programs from conda-forge, each in an environment of its own. Every function returns a folder of programs."""

import sys
from pathlib import Path

from lab import CHECKOUT
from lab.setup import pip, versions
from lab.setup.cache import cached, fingerprint, run_quietly


def kubectl() -> Path:
    """Return the folder with kubectl."""
    return _programs("kubernetes-client", versions.KUBERNETES)


def helm(version: str = versions.HELM) -> Path:
    """Return the folder with Helm."""
    return _programs("kubernetes-helm", version)


def control_plane() -> Path:
    """Return the folder with the API server, the controller manager and the scheduler."""
    return _programs("kubernetes-server", versions.KUBERNETES)


def go() -> Path:
    """Return the folder with the Go toolchain."""
    return _programs("go-nocgo", versions.GO)


def python(version: str) -> Path:
    """Return the folder with that Python."""
    return _programs("python", version)


def openssh() -> Path:
    """Return the folder with OpenSSH's client."""
    return _programs("openssh", versions.OPENSSH)


def valkey() -> Path:
    """Return the folder with Valkey's server."""
    return _programs("valkey-server", versions.VALKEY)


def prometheus() -> Path:
    """Return the folder with Prometheus' server. This package has no promtool."""
    return _programs("prometheus", versions.PROMETHEUS)


def chromium() -> Path:
    """Return the folder with a Python that has Qt WebEngine, which is the Chromium that conda-forge builds."""
    return _programs("pyqtwebengine", versions.PYQT_WEBENGINE)


def kubelet() -> Path:
    """Return the folder with the kubelet."""
    return _programs("kubernetes-node", versions.KUBERNETES)


def runc() -> Path:
    """Return the folder with runc."""
    return _programs("runc", versions.RUNC)


def cni_plugins() -> Path:
    """Return the folder with the plugins that connect Pods."""
    return _programs("cni-plugins", versions.CNI_PLUGINS).with_name("lib") / "cni"


def coredns() -> Path:
    """Return the folder with CoreDNS, the sidecar of every sandbox."""
    return _programs("coredns", versions.COREDNS)


def shell_tools() -> list[Path]:
    """Return the folders with Bash and with the core utilities."""
    return [_programs("bash", versions.BASH), _programs("coreutils", versions.COREUTILS)]


def cpp_library() -> Path:
    """Return libstdc++, which wheels such as numpy's expect of the system."""
    return (_programs("libstdcxx", versions.LIBSTDCXX).with_name("lib") / "libstdc++.so.6").resolve()


def _programs(package: str, version: str) -> Path:
    # A single `=` also accepts the start of a version, such as `3` for the newest Helm 3.
    spec = f"{package}={version.removesuffix('.x')}"

    def install(folder: Path) -> None:
        # In a process of its own, so that the installer's native threads never live in one that forks.
        run_quietly(_installer(), "-m", "lab.setup.conda_install", spec, folder, cwd=CHECKOUT)

    return cached(f"{package}-{version}", install) / "bin"


def _installer() -> Path:
    """Return a Python that has rattler. It is made from the one that runs this, as there may be no other yet."""
    (rattler,) = (pin for pin in pip.pins() if pin.startswith("py-rattler=="))

    def install(folder: Path) -> None:
        pip.create_environment(folder, Path(sys.executable))
        pip.install(folder, rattler)

    return cached(f"installer-{fingerprint(rattler, sys.base_prefix)}", install) / "bin" / "python"
