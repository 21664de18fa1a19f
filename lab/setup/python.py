"""The virtual environment with the pinned Python tools."""

import sys
import venv
from pathlib import Path

from lab import CHECKOUT
from lab.setup import versions
from lab.setup.cache import cached, fingerprint, run_quietly

REQUIREMENTS = CHECKOUT / "lab" / "requirements.txt"


def virtual_environment() -> Path:
    """Return the environment's folder."""
    contents = fingerprint(REQUIREMENTS.read_text(), versions.INSPECT_K8S_SANDBOX, sys.base_prefix)
    return cached(f"python-{sys.version_info.major}.{sys.version_info.minor}-{contents}", _install)


def moto() -> Path:
    """Return the folder with moto's server. It is large and one test uses it, so it has its own environment."""

    def install(folder: Path) -> None:
        venv.create(folder, symlinks=True)
        pip = (sys.executable, "-m", "pip", "--python", folder / "bin" / "python")
        run_quietly(*pip, "install", "--no-compile", *versions.MOTO)

    return cached(f"moto-{fingerprint(*versions.MOTO, sys.base_prefix)}", install) / "bin"


def _install(folder: Path) -> None:
    venv.create(folder, symlinks=True, with_pip=True)
    # pip compiles bytecode as it installs, which every Ansible task would otherwise pay for.
    pip_install = (folder / "bin" / "python", "-m", "pip", "install", "--compile")
    run_quietly(*pip_install, "--requirement", REQUIREMENTS)
    # Only this package's Helm chart is used, so its many dependencies are left out.
    run_quietly(*pip_install, "--no-deps", f"inspect-k8s-sandbox=={versions.INSPECT_K8S_SANDBOX}")
