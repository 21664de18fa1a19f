#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: enrollment
short_description: Enrol standing namespaces in the shared queues, or take them out
version_added: 0.1.0
author: The gatehouse.kueue contributors (!UNKNOWN)
description:
  - An enrolled namespace has the admission labels, and a LocalQueue that points to the ClusterQueue of its role.
  - Every namespace is checked before the first is changed.
extends_documentation_fragment:
  - gatehouse.kueue._connection
  - gatehouse.kueue._attributes
  - gatehouse.kueue._options.log
  - gatehouse.kueue._options.confirmations
options:
  namespaces:
    description:
      - Up to 10,000 namespaces, each a mapping with a C(name) and a C(queue). In place of that it can have a C(role),
        which is V(runner), V(sandbox) or a further queue's name.
      - An entry's C(services) says what its Deployments, StatefulSets and DaemonSets do. With V(exempt) they run
        outside the quota, and with V(queue) their next Pods wait for it. Without it, only later ones queue.
      - With O(state=absent) the queue can be left out.
    type: list
    elements: raw
    required: true
  deployment:
    description: The deployment whose toggle governs these namespaces.
    type: str
    required: true
  state:
    description:
      - V(present) creates or labels each namespace. It refuses a system namespace, a namespace whose work would be
        captured or broken, and a deployment that is rolled back. A namespace can move to another queue while it has
        work. Running work keeps its Pods. Waiting work goes along, as do the LocalQueues that lead to the old queue.
      - V(absent) removes the labels and the LocalQueue, but never the namespace. It refuses while the namespace holds
        unfinished work that Kueue manages.
    type: str
    choices: [present, absent]
    default: present
  local_queue:
    description:
      - The LocalQueue's name. The default is the one in the deployment's record, or else V(default).
      - Under the name V(default), Kueue also manages the namespace's new work that names no queue.
    type: str
"""

EXAMPLES = r"""
- name: Queue the Jobs of two teams
  gatehouse.kueue.enrollment:
    deployment: production
    namespaces:
      - {name: team-a, role: runner}
      - {name: team-b, role: runner}
"""

RETURN = r"""
changes:
  description: What was changed, one object each.
  returned: once the cluster was reached
  type: list
  elements: str
  sample: [create Namespace team-a, create LocalQueue team-a/default]
work:
  description: All the work that stands in the way, each with C(namespace), C(kind), C(name) and C(why).
  returned: when refused because of work
  type: list
  elements: dict
rollback_id:
  description: The rollback that is in force.
  returned: when refused because of a rollback
  type: str
"""

from ..module_utils._base.errors import raise_faults
from ..module_utils._base.names import name_faults
from ..module_utils._base.objects import JSON
from ..module_utils._boundary.log_options import LOG_OPTIONS
from ..module_utils._boundary.review_options import CONFIRMATION_OPTIONS
from ..module_utils._boundary.task import Task, run_module
from ..module_utils._changes.enrollment.run import enrol_namespaces
from ..module_utils._changes.enrollment.withdrawal import withdraw_namespaces
from ..module_utils._changes.turns import in_enrollment_turn
from ..module_utils._inventory.namespaces import parse_namespaces

OPTIONS: JSON = {
    "namespaces": {"type": "list", "elements": "raw", "required": True},
    "deployment": {"type": "str", "required": True},
    "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
    "local_queue": {"type": "str"},
    **CONFIRMATION_OPTIONS,
    **LOG_OPTIONS,
}


def run(task: Task) -> JSON:
    deployment, local_queue = task.params["deployment"], task.params["local_queue"]
    present = task.params["state"] == "present"
    raise_faults(name_faults("deployment", deployment), name_faults("local_queue", local_queue) if local_queue else [])
    namespaces = parse_namespaces(task.params["namespaces"], "namespaces", role_required=present)

    def change() -> None:
        if not present:
            withdraw_namespaces(task.writer, deployment, namespaces, task.review, local_queue)
        elif not enrol_namespaces(task.writer, deployment, namespaces, local_queue, task.review):
            task.warn(
                f"Admission is off for {deployment}, so new work that names no queue runs unqueued until it is on."
            )

    in_enrollment_turn(task.writer, deployment, change)
    return {}


def main() -> None:
    run_module(OPTIONS, run)


if __name__ == "__main__":
    main()
