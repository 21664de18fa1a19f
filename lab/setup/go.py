"""Programs built from Go modules. Each has a module of its own, as they need different Kubernetes libraries."""

import os
import threading
from pathlib import Path

from lab.setup import conda, versions
from lab.setup.cache import ROOT, cached, report, run_quietly

# Leaving out debug information saves compile time, link time and disk.
BUILD_FLAGS = ("-trimpath", "-gcflags=all=-dwarf=false", "-ldflags=-s -w")

# One build fills every core, and a later one reuses the packages that an earlier one compiled.
_one_build_at_a_time = threading.Lock()


def etcd() -> Path:
    """Return the etcd server."""
    return _build(_module(f"etcd-{versions.ETCD}", f"go.etcd.io/etcd/server/v3@v{versions.ETCD}"), "server")


def kwok() -> Path:
    """Return kwok, which stands in for the nodes."""
    return _build(_module(f"kwok-{versions.KWOK}", f"sigs.k8s.io/kwok/cmd/kwok@v{versions.KWOK}"), "kwok")


def kueue() -> Path:
    """Return Kueue's controller."""
    return _build(_kueue_module(), "kueue")


def kuberay() -> Path:
    """Return KubeRay's operator."""
    tool = f"github.com/ray-project/kuberay/ray-operator@v{versions.KUBERAY}"
    return _build(_module(f"kuberay-{versions.KUBERAY}", tool), "ray-operator")


def jobset() -> Path:
    """Return JobSet's operator."""
    return _build(_module(f"jobset-{versions.JOBSET}", f"sigs.k8s.io/jobset@v{versions.JOBSET}"), "jobset")


def containerd() -> Path:
    """Return containerd. Its shim and its client `ctr` are beside it."""
    programs = ("containerd", "containerd-shim-runc-v2", "ctr")
    tools = (f"github.com/containerd/containerd/cmd/{name}@v{versions.CONTAINERD}" for name in programs)
    return _build(_module(f"containerd-{versions.CONTAINERD}", *tools), "containerd")


def controller_gen(*arguments: str) -> str:
    """Run controller-gen where Kueue's packages and their dependencies can be imported, and return its output."""
    module = _kueue_module()
    return run_quietly(_build(module, "controller-gen"), *arguments, "output:stdout", cwd=module, env=_environment())


def _kueue_module() -> Path:
    return _module(
        f"kueue-{versions.KUEUE}-controller-tools-{versions.CONTROLLER_TOOLS}",
        f"sigs.k8s.io/kueue/cmd/kueue@v{versions.KUEUE}",
        f"sigs.k8s.io/controller-tools/cmd/controller-gen@v{versions.CONTROLLER_TOOLS}",
    )


def _module(name: str, *tools: str) -> Path:
    """Return a module that pins the tools. Go's version selection then fixes every dependency too."""

    def download(folder: Path) -> None:
        _go(folder, "mod", "init", "lab")
        _go(folder, "get", "-tool", *tools)

    return cached(f"{name}-source", download)


def _build(module: Path, program: str) -> Path:
    def build(folder: Path) -> None:
        with _one_build_at_a_time:
            report(f"compiling {folder.name}, which can take a few minutes")
            _go(module, "build", *BUILD_FLAGS, "-o", f"{folder}/", "tool")

    return cached(module.name.removesuffix("-source"), build) / program


def _go(module: Path, *arguments: str) -> None:
    run_quietly(conda.go() / "go", *arguments, cwd=module, env=_environment())


def _environment() -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if name not in {"GOROOT", "GOOS", "GOARCH"}}
    return inherited | {
        "PATH": os.pathsep.join([str(conda.go()), *os.get_exec_path()]),
        "CGO_ENABLED": "0",
        "GOCACHE": str(ROOT / "go" / "build"),
        "GOMODCACHE": str(ROOT / "go" / "modules"),
        "GOFLAGS": "-modcacherw -buildvcs=false",  # A writable module cache can be erased with `rm -r`.
        "GOGC": "400",  # The compiler otherwise spends much of its time collecting garbage.
        "GOTOOLCHAIN": "local",
        "GOWORK": "off",
    }
