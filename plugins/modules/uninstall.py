#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: uninstall
short_description: Remove Kueue, and all that the collection added for it, from a cluster
version_added: 0.1.0
author: The gatehouse.kueue contributors (!UNKNOWN)
description:
  - Refuses, and deletes nothing, while admission is on anywhere, or while managed work, someone else's queue or a
    runner release with a LocalQueue remains.
  - Otherwise it saves Kueue's objects, deletes them while the controller can still clear their finalizers, takes the
    admission labels off, removes the chart, verifies that, and removes the collection's records.
  - A run that was interrupted is finished by running it again. A Kueue that someone else installed is never removed.
notes:
  - A Job that is suspended and names no queue is no obstacle. A repeated run adds to its own backup file.
extends_documentation_fragment:
  - gatehouse.kueue._connection
  - gatehouse.kueue._attributes
  - gatehouse.kueue._options.log
  - gatehouse.kueue._options.confirmations
  - gatehouse.kueue._options.lease
requirements:
  - Helm 3.13 or newer, or Helm 4
options:
  deployment:
    description: The deployment that owns the cluster.
    type: str
    required: true
  confirm:
    description: Must hold the name of that deployment.
    type: list
    elements: str
    default: []
  backup_path:
    description: The file for Kueue's objects, or a folder for a new file. Another file is never overwritten.
    type: path
    required: true
  controller_namespace:
    description: Where to look for Kueue if the cluster's record does not say.
    type: str
    default: kueue-system
  controller_external:
    description:
      - Whether someone else installed Kueue, if the cluster's record does not say.
      - Then only this collection's queues, labels and records go. That controller, and other people's work, stay.
    type: bool
    default: false
  timeout:
    description: The most seconds to wait for each step.
    type: int
    default: 300
  helm_binary:
    description: The Helm program. The default is C(helm) on the path.
    type: path
"""

EXAMPLES = r"""
- name: Remove Kueue from the staging cluster
  gatehouse.kueue.uninstall:
    deployment: staging
    confirm: staging
    backup_path: /var/backups/kueue
"""

RETURN = r"""
obstacles:
  description: All that is in the way, each with C(code), C(what) and C(next).
  returned: when refused because Kueue is still needed
  type: list
  elements: dict
backup_path:
  description: The file that holds Kueue's objects, or null if there were none to save.
  returned: unless refused
  type: str
cron_jobs:
  description: The CronJobs whose Jobs still name a queue.
  returned: unless refused
  type: list
  elements: str
  sample: [team-a/nightly]
changes:
  description: What was written, changed and deleted.
  returned: once the cluster was reached
  type: list
  elements: str
"""

from ..module_utils._base.checks import require_seconds
from ..module_utils._base.errors import raise_faults
from ..module_utils._base.names import name_faults
from ..module_utils._base.objects import JSON
from ..module_utils._boundary.log_options import LOG_OPTIONS
from ..module_utils._boundary.review_options import CONFIRMATION_OPTIONS
from ..module_utils._boundary.task import Task, run_module
from ..module_utils._features.uninstall.rules import require_confirmation
from ..module_utils._features.uninstall.run import Uninstall
from ..module_utils._helm.command import Helm
from ..module_utils._records.names import DEFAULT_CONTROLLER_NAMESPACE

OPTIONS: JSON = {
    "deployment": {"type": "str", "required": True},
    "confirm": {"type": "list", "elements": "str", "default": []},
    "backup_path": {"type": "path", "required": True},
    "controller_namespace": {"type": "str", "default": DEFAULT_CONTROLLER_NAMESPACE},
    "controller_external": {"type": "bool", "default": False},
    "timeout": {"type": "int", "default": 300},
    "lease_seconds": {"type": "int", "default": 60},
    "helm_binary": {"type": "path"},
    **CONFIRMATION_OPTIONS,
    **LOG_OPTIONS,
}


def run(task: Task) -> JSON:
    params = task.params
    raise_faults(*(name_faults(name, params[name]) for name in ("deployment", "controller_namespace")))
    require_seconds(params, timeout=1, lease_seconds=1)
    require_confirmation(params["deployment"], params["confirm"])
    return Uninstall(
        writer=task.writer,
        helm=Helm(task.cluster, params["helm_binary"]),
        owner=params["deployment"],
        controller_namespace=params["controller_namespace"],
        controller_external=params["controller_external"],
        backup_path=params["backup_path"],
        timeout=params["timeout"],
        lease_seconds=params["lease_seconds"],
        review=task.review,
    ).run()


def main() -> None:
    run_module(OPTIONS, run)


if __name__ == "__main__":
    main()
