"""Installs one conda-forge package: `python -m lab.setup.conda_install SPEC FOLDER`."""

import asyncio
import os
import sys
from pathlib import Path

import rattler

from lab.setup.cache import ROOT


async def install(spec: str, folder: Path) -> None:
    """Install the package and its dependencies into `folder`, and end the process."""
    records = await rattler.solve(
        ["conda-forge"],
        [spec],
        gateway=rattler.Gateway(cache_dir=ROOT / "conda" / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, folder, cache_dir=ROOT / "conda" / "packages", show_progress=False)
    # rattler's threads can still touch Python objects while the interpreter shuts down, and crash it.
    os._exit(0)


if __name__ == "__main__":
    asyncio.run(install(sys.argv[1], Path(sys.argv[2])))
