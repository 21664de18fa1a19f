"""Runs the demo."""

import argparse
import sys
import tempfile
from pathlib import Path

from lab import LabError
from lab.cluster import Lab
from lab.demo.real_story import tell_on_the_real_node
from lab.demo.story import tell
from lab.demo.terminal import Terminal


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--real-node", action="store_true", help="tell the story that needs real containers")
    real_node = parser.parse_args().real_node
    story, inventory = (tell_on_the_real_node, "real-node") if real_node else (tell, "lab")
    print("Starting a bare Kubernetes cluster on this machine.", flush=True)
    try:
        with tempfile.TemporaryDirectory() as folder, Lab(Path(folder, "lab"), real_node=real_node) as lab:
            story(Terminal(lab, Path(folder), inventory))
    except LabError as error:
        print(f"The demo stopped: {error}", file=sys.stderr)
        return 1
    return 0


sys.exit(main())
