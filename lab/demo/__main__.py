"""Runs the demo."""

import sys
import tempfile
from pathlib import Path

from lab import LabError
from lab.cluster import Lab
from lab.demo.story import tell
from lab.demo.terminal import Terminal


def main() -> int:
    print("Starting a bare Kubernetes cluster on this machine.", flush=True)
    try:
        with tempfile.TemporaryDirectory() as folder, Lab(Path(folder, "lab")) as lab:
            tell(Terminal(lab, Path(folder)))
    except LabError as error:
        print(f"The demo stopped: {error}", file=sys.stderr)
        return 1
    return 0


sys.exit(main())
