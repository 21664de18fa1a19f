"""The folder in which Ansible and Python find this checkout as `gatehouse.kueue`, beside what it uses."""

import compileall
import sys
import tempfile
import zipfile
from pathlib import Path

from lab import CHECKOUT
from lab.setup import versions
from lab.setup.cache import cached, fingerprint, run_quietly

KUBERNETES_CORE = "ansible_collections/kubernetes/core/"
DEPENDENCIES = (KUBERNETES_CORE, "ansible_collections/amazon/aws/")
THIS_COLLECTION = "ansible_collections/gatehouse/kueue/"


def collections_path() -> Path:
    """Return the folder that holds `ansible_collections` for this checkout."""
    dependencies = cached(f"ansible-{versions.ANSIBLE_PACKAGE}-{fingerprint(*DEPENDENCIES)}", _extract_dependencies)

    def link(folder: Path) -> None:
        for path, target in ((THIS_COLLECTION, CHECKOUT), *((path, dependencies / path) for path in DEPENDENCIES)):
            (folder / path).parent.mkdir(parents=True)
            (folder / path).symlink_to(target)

    return cached(f"collections-{fingerprint(str(CHECKOUT), dependencies.name)}", link)


def _extract_dependencies(folder: Path) -> None:
    """Take the collections from the `ansible` wheel, which can be had where Galaxy cannot."""
    with tempfile.TemporaryDirectory() as downloads:
        # The wheel as a whole asks for a newer Python than these collections do.
        run_quietly(
            *(sys.executable, "-m", "pip", "download", "--no-deps", "--only-binary=:all:", f"--dest={downloads}"),
            *("--ignore-requires-python", "--python-version=3.13", f"ansible=={versions.ANSIBLE_PACKAGE}"),
        )
        with zipfile.ZipFile(next(Path(downloads).glob("*.whl"))) as wheel:
            wheel.extractall(folder, [name for name in wheel.namelist() if name.startswith(DEPENDENCIES)])
    compileall.compile_dir(folder / KUBERNETES_CORE / "plugins", quiet=2)
