"""Virtual environments: one with the pinned Python tools, and small ones for what a single check needs."""

from pathlib import Path

from lab import CHECKOUT
from lab.setup import conda, pip, versions
from lab.setup.cache import cached, fingerprint

USER_REQUIREMENTS = CHECKOUT / "meta" / "ee-requirements.txt"


def virtual_environment() -> Path:
    """Return the environment in which commands run.

    Its Python is conda-forge's, which is optimised by profile. One built by pyenv takes a third longer to run Ansible.
    """
    python, pins = versions.OLDEST.python, pip.pins()
    if versions.ANSIBLE_CORE:
        python = versions.NEWEST.python
        others = [pin for pin in pins if not pin.startswith("ansible-core==")]
        pins = [f"ansible-core=={versions.ANSIBLE_CORE}.*", *others]

    def install(folder: Path) -> None:
        _create(folder, python)
        # pip compiles bytecode as it installs, which every Ansible task would otherwise pay for.
        pip.install(folder, "--compile", *pins)
        # Only this package's Helm chart is used, so its many dependencies are left out.
        pip.install(folder, "--no-deps", f"inspect-k8s-sandbox=={versions.INSPECT_K8S_SANDBOX}")

    return cached(f"tools-{fingerprint(python, *pins, versions.INSPECT_K8S_SANDBOX)}", install)


def user_environment(stack: versions.Stack) -> Path:
    """Return the `bin` folder of an environment with ansible-core and the collection's requirements, and no more."""

    def install(folder: Path) -> None:
        # As constraints, the pins choose versions but cannot supply a package that the collection fails to declare.
        constraints = folder / "constraints.txt"
        constraints.write_text("\n".join(stack.pins))
        _create(folder, stack.python)
        pip.install(folder, "ansible-core", "--requirement", USER_REQUIREMENTS, "--constraint", constraints)

    contents = fingerprint(stack.python, *stack.pins, USER_REQUIREMENTS.read_text())
    return cached(f"user-{stack.name}-{contents}", install) / "bin"


def moto() -> Path:
    """Return the folder with moto's server."""
    return _apart("moto", versions.MOTO)


def publishing_tools() -> Path:
    """Return the folder with antsibull-docs and galaxy-importer, whose pins are at odds with the other tools'."""
    return _apart("publishing", versions.PUBLISHING_TOOLS)


def awx_tools() -> Path:
    """Return the folder with ansible-runner, ansible-builder and bindep. It has no Ansible."""
    return _apart("awx", versions.AWX_TOOLS)


def pproxy() -> Path:
    """Return the folder with pproxy, a proxy server for HTTP, HTTPS and SOCKS."""
    return _apart("pproxy", (f"pproxy=={versions.PPROXY}",))


def runner_packages() -> Path:
    """Return the `bin` folder of an environment with Inspect and its sandbox provider, and nothing of Ansible."""
    pins = (f"inspect-ai=={versions.INSPECT_AI}", f"inspect-k8s-sandbox=={versions.INSPECT_K8S_SANDBOX}")

    def install(folder: Path) -> None:
        _create(folder, versions.OLDEST.python)
        pip.install(folder, "--compile", *pins)
        # Inspect's provider refuses the version that conda-forge's Helm reports, which has two plus signs.
        helm = folder / "bin" / "helm"
        helm.write_text(f'#!/bin/sh\n[ "$1" = version ] && exec echo v{versions.HELM}\nexec "$LAB_HELM" "$@"\n')
        helm.chmod(0o755)

    return cached(f"runner-{fingerprint(*pins, versions.OLDEST.python, versions.HELM)}", install) / "bin"


def _apart(name: str, pins: tuple[str, ...]) -> Path:
    def install(folder: Path) -> None:
        _create(folder, versions.OLDEST.python)
        pip.install(folder, "--no-compile", *pins)  # Each runs once, and imports little of what it brings.

    return cached(f"{name}-{fingerprint(*pins, versions.OLDEST.python)}", install) / "bin"


def _create(folder: Path, python: str) -> None:
    pip.create_environment(folder, conda.python(python) / "python")
