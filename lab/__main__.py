"""`python3 -m lab` starts on any Python 3.11 and hands over to the command line in the pinned environment."""

import os
import sys

from lab import LabError
from lab.setup.python import virtual_environment

try:
    python = str(virtual_environment() / "bin" / "python")
except LabError as error:
    sys.exit(f"lab: {error}")
os.execv(python, [python, "-m", "lab.cli", *sys.argv[1:]])
