"""The environment variables that put the pinned tools and this collection within a command's reach."""

import os

from lab import CHECKOUT
from lab.setup import conda
from lab.setup.collections import collections_path
from lab.setup.python import virtual_environment


def tool_environment() -> dict[str, str]:
    """Return the variables to lay over `os.environ`. Nothing here waits for a Go build."""
    tools = [str(folder) for folder in (virtual_environment() / "bin", conda.kubectl(), conda.helm())]
    collections = str(collections_path())
    return {
        "PATH": os.pathsep.join(dict.fromkeys([*tools, *os.get_exec_path()])),
        "ANSIBLE_COLLECTIONS_PATH": collections,
        "PYTHONPATH": os.pathsep.join([collections, str(CHECKOUT)]),
        # Many images set this, and every process would then compile the lab, the tests and the collection again.
        "PYTHONDONTWRITEBYTECODE": "",
        # ansible-core 2.19 imports DSA, of which cryptography would warn at the start of every command.
        "PYTHONWARNINGS": "ignore:DSA is deprecated",
    }
