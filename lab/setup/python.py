"""Virtual environments: one with the pinned Python tools, and small ones for what a single check needs."""

import sys
from pathlib import Path

from lab import CHECKOUT
from lab.setup import conda, versions
from lab.setup.cache import cached, fingerprint, run_quietly

REQUIREMENTS = CHECKOUT / "lab" / "requirements.txt"
USER_REQUIREMENTS = CHECKOUT / "meta" / "ee-requirements.txt"


def base_environment() -> Path:
    """Return the pinned tools on the Python that runs this. They include the installer for conda-forge."""
    contents = fingerprint(REQUIREMENTS.read_text(), versions.INSPECT_K8S_SANDBOX, sys.base_prefix)
    name = f"python-{sys.version_info.major}.{sys.version_info.minor}-{contents}"
    return cached(name, lambda folder: _install_tools(folder, Path(sys.executable), _pins()))


def virtual_environment() -> Path:
    """Return the environment in which commands run: the base one, unless another ansible-core is asked for."""
    if not versions.ANSIBLE_CORE:
        return base_environment()
    others = [pin for pin in _pins() if not pin.startswith("ansible-core==")]
    pins = [f"ansible-core=={versions.ANSIBLE_CORE}.*", *others]
    python = versions.NEWEST.python
    return cached(
        f"ansible-core-{versions.ANSIBLE_CORE}-{fingerprint(*pins, versions.INSPECT_K8S_SANDBOX, python)}",
        lambda folder: _install_tools(folder, conda.python(python) / "python", pins),
    )


def user_environment(stack: versions.Stack) -> Path:
    """Return the `bin` folder of an environment with ansible-core and the collection's requirements, and no more."""

    def install(folder: Path) -> None:
        # As constraints, the pins choose versions but cannot supply a package that the collection fails to declare.
        constraints = folder / "constraints.txt"
        constraints.write_text("\n".join(stack.pins))
        _create(folder, conda.python(stack.python) / "python")
        _pip_install(folder, "ansible-core", "--requirement", USER_REQUIREMENTS, "--constraint", constraints)

    contents = fingerprint(stack.python, *stack.pins, USER_REQUIREMENTS.read_text())
    return cached(f"user-{stack.name}-{contents}", install) / "bin"


def moto() -> Path:
    """Return the folder with moto's server."""
    return _apart("moto", versions.MOTO)


def publishing_tools() -> Path:
    """Return the folder with antsibull-docs and galaxy-importer, whose pins are at odds with the other tools'."""
    return _apart("publishing", versions.PUBLISHING_TOOLS)


def _apart(name: str, pins: tuple[str, ...]) -> Path:
    def install(folder: Path) -> None:
        _create(folder, Path(sys.executable))
        _pip_install(folder, "--no-compile", *pins)  # Each runs once, and imports little of what it brings.

    return cached(f"{name}-{fingerprint(*pins, sys.base_prefix)}", install) / "bin"


def _pins() -> list[str]:
    return [line for line in REQUIREMENTS.read_text().splitlines() if line and not line.startswith("#")]


def _install_tools(folder: Path, python: Path, pins: list[str]) -> None:
    _create(folder, python)
    # pip compiles bytecode as it installs, which every Ansible task would otherwise pay for.
    _pip_install(folder, "--compile", *pins)
    # Only this package's Helm chart is used, so its many dependencies are left out.
    _pip_install(folder, "--no-deps", f"inspect-k8s-sandbox=={versions.INSPECT_K8S_SANDBOX}")


def _create(folder: Path, python: Path) -> None:
    run_quietly(python, "-m", "venv", folder)


def _pip_install(folder: Path, *arguments: str | Path) -> None:
    run_quietly(folder / "bin" / "python", "-m", "pip", "install", *arguments)
