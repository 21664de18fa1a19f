"""A home folder in which `ansible-test sanity` makes its virtual environments without the network.

ansible-test hides pip's environment variables from pip, and fetches a script that installs pip from a site of its own.
So the ordinary pip downloads all that it will need, and a script of ours stands where it looks for that one first.
"""

import re
import sys
from importlib.resources import files
from pathlib import Path

from lab import LabError
from lab.setup.cache import cached, fingerprint, run_quietly

_INSTALL_PIP = """\
import subprocess, sys
subprocess.run([sys.executable, "{wheel}/pip", "install", "{wheel}"], check=True)
"""


def ansible_test_home() -> Path:
    """Return the folder to give ansible-test as HOME. Call this in the environment that has ansible-core."""
    package = Path(str(files("ansible_test")))
    requirements = sorted(package.glob("_data/requirements/sanity.*.txt"))
    pip_version = _pip_version(package)

    def fill(home: Path) -> None:
        wheels = home / "wheels"
        run_quietly(
            *(sys.executable, "-m", "pip", "wheel", f"--wheel-dir={wheels}", f"pip=={pip_version}"),
            *(f"--requirement={path}" for path in requirements),
        )
        _write(home / ".config/pip/pip.conf", f"[global]\nno-index = true\nquiet = 1\nfind-links = {wheels}\n")
        _write(
            home / f".ansible/test/cache/get_pip_{pip_version.replace('.', '_')}.py",
            _INSTALL_PIP.format(wheel=next(wheels.glob("pip-*.whl"))),
        )

    contents = fingerprint(sys.executable, pip_version, *(path.read_text() for path in requirements))
    return cached(f"sanity-{contents}", fill)


def _pip_version(package: Path) -> str:
    """Return the version of pip that ansible-test installs, which is part of the name of its script."""
    source = package / "_internal/python_requirements.py"
    found = re.search(r"\bpip='([\d.]+)'", source.read_text())
    if not found:
        raise LabError(f"{source} no longer names the version of pip that ansible-test installs")
    return found[1]


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True)
    path.write_text(text)
