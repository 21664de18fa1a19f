#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: doctor_report
short_description: The step of the doctor playbook that examines the cluster
version_added: 0.1.0
author: The gatehouse.kueue contributors (!UNKNOWN)
description:
  - Private to the playbook gatehouse.kueue.doctor, which prints the findings and fails on a fault.
  - A part of the cluster that cannot be read is a fault, and the other parts are still examined.
extends_documentation_fragment:
  - gatehouse.kueue._connection
  - gatehouse.kueue._attributes.info
options:
  settings:
    description: The deployment's variables, as M(gatehouse.kueue._settings) returns them.
    type: dict
    required: true
"""

EXAMPLES = r"""
- name: Examine the installation through the role, which calls this module
  ansible.builtin.import_role:
    name: gatehouse.kueue.status
    tasks_from: doctor
"""

RETURN = r"""
report:
  description:
    - C(healthy), C(cluster_id), the parts that were C(checked), and the lists C(faults) and C(warnings).
    - Each finding has a C(code), C(what) was found, and the C(next) step.
    - C(outside_quota) has the C(pods), C(requests) and C(reasons) of what runs outside the quota, for each C(queue).
    - A fault C(concerns) the V(installation) or someone's V(work). C(installation_healthy) goes by the first alone.
  returned: success
  type: dict
"""

from ..module_utils._base.objects import JSON
from ..module_utils._boundary.task import Task, prefetches, run_module
from ..module_utils._features.doctor.run import examine
from ..module_utils._inventory.settings import Settings

OPTIONS: JSON = {"settings": {"type": "dict", "required": True}}


@prefetches
def run(task: Task) -> JSON:
    return {"report": examine(task.cluster, Settings.of(task.params["settings"]))}


def main() -> None:
    run_module(OPTIONS, run)


if __name__ == "__main__":
    main()
