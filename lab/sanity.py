"""Run `ansible-test sanity` on the built collection: `python3 -m lab run python -m lab.sanity [ITS OPTIONS]`.

ansible-test wants a real folder named ansible_collections/gatehouse/kueue, which a checkout need not be.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from lab import CHECKOUT, LabError
from lab.setup.ansible_test import ansible_test_home
from lab.setup.cache import locked, run_quietly
from lab.setup.collections import THIS_COLLECTION


def run_sanity(options: list[str]) -> int:
    """Return ansible-test's exit code."""
    home = ansible_test_home()
    python = f"{sys.version_info.major}.{sys.version_info.minor}"
    # Two runs at once would both make the virtual environments that are missing.
    with tempfile.TemporaryDirectory(prefix="sanity-") as folder, locked(home / "lock"):
        return subprocess.run(
            ["ansible-test", "sanity", "--local", "--python", python, *options],
            cwd=_built_collection(Path(folder)),
            env=os.environ | {"HOME": str(home), "PYTHONPATH": ""},
            check=False,
        ).returncode


def _built_collection(folder: Path) -> Path:
    """Unpack what users install into the folder, with ansible-test's settings, and return its root."""
    root = folder / THIS_COLLECTION
    run_quietly("ansible-galaxy", "collection", "build", "--output-path", folder, CHECKOUT)
    shutil.unpack_archive(next(folder.glob("*.tar.gz")), root, filter="data")
    shutil.copytree(CHECKOUT / "tests/sanity", root / "tests/sanity")
    shutil.copy(CHECKOUT / "tests/config.yml", root / "tests")
    return root


if __name__ == "__main__":
    try:
        sys.exit(run_sanity(sys.argv[1:]))
    except LabError as error:
        sys.exit(f"lab: {error}")
