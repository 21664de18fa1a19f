#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: controller_recovery
short_description: Say why Kueue's controller is down, and bring it back
version_added: 0.1.0
author: The gatehouse.kueue contributors (!UNKNOWN)
description:
  - Scales up a controller that is at zero, restarts one whose certificate is not trusted, and raises its memory if
    asked. Then it waits until the webhook answers and the controller stays up.
  - It needs neither Helm, the chart registry nor Kueue's API, and never goes back to an earlier release.
  - Later rollouts keep raised memory until the inventory asks for as much.
extends_documentation_fragment:
  - gatehouse.kueue._connection
  - gatehouse.kueue._attributes
  - gatehouse.kueue._options.log
  - gatehouse.kueue._options.lease
options:
  deployment:
    description: The deployment that owns the cluster.
    type: str
    required: true
  memory:
    description: A higher memory limit. The request is raised to three quarters of it.
    type: str
  replicas:
    description: How many Pods to start if the controller is scaled to zero.
    type: int
    default: 1
  timeout:
    description: Seconds to wait for the controller.
    type: int
    default: 300
"""

EXAMPLES = r"""
- name: Bring back a controller that runs out of memory
  gatehouse.kueue.controller_recovery:
    deployment: production
    memory: 4Gi
"""

RETURN = r"""
cause:
  description: Why the controller was down, or null if it was up.
  returned: once the controller was read
  type: str
  sample: Pod kueue-controller-manager-5d9c7-x2x8z was killed for lack of memory
changes:
  description: What was changed, one object each.
  returned: once the cluster was reached
  type: list
  elements: str
"""

from ..module_utils._base.errors import raise_faults
from ..module_utils._base.objects import JSON
from ..module_utils._base.quantity import Quantity
from ..module_utils._boundary.log_options import LOG_OPTIONS
from ..module_utils._boundary.task import Task, run_module
from ..module_utils._features.controller.recovery import recover
from ..module_utils._live.controller.memory import memory_faults

OPTIONS: JSON = {
    "deployment": {"type": "str", "required": True},
    "memory": {"type": "str"},
    "replicas": {"type": "int", "default": 1},
    "timeout": {"type": "int", "default": 300},
    "lease_seconds": {"type": "int", "default": 60},
    **LOG_OPTIONS,
}


def run(task: Task) -> JSON:
    params = task.params
    raise_faults(memory_faults("memory", params["memory"]))
    return recover(
        task.writer,
        params["deployment"],
        Quantity.parse(params["memory"]) if params["memory"] else None,
        replicas=max(params["replicas"], 1),
        timeout=params["timeout"],
        lease_seconds=params["lease_seconds"],
    )


def main() -> None:
    run_module(OPTIONS, run)


if __name__ == "__main__":
    main()
