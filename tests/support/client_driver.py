"""Runs in a user's Python. For each line of options and variables, it connects and prints the error or null."""

import json
import os
import sys

from ansible_collections.gatehouse.kueue.plugins.module_utils._base.errors import GatehouseError
from ansible_collections.gatehouse.kueue.plugins.module_utils._kube import Cluster


def error_of(options, env):
    os.environ.clear()
    os.environ.update(env)
    try:
        return None if Cluster(options).identity else "no identity"
    except GatehouseError as error:
        return str(error)


if __name__ == "__main__":
    for line in sys.stdin:
        print(json.dumps(error_of(*json.loads(line))), flush=True)
