#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _plan_report
short_description: The step of the plan playbook that sums up and writes the file
version_added: 0.2.0
author: The gatehouse.kueue contributors (!UNKNOWN)
description:
  - Private to the playbook gatehouse.kueue.plan. Use that.
  - It asks no cluster. In check mode the file is not written.
extends_documentation_fragment:
  - gatehouse.kueue._connection
  - gatehouse.kueue._attributes.info
options:
  rehearsals:
    description: For each host, the results of the rollout's tasks in check mode.
    type: dict
    required: true
  unconfirmed:
    description: What the rollout would refuse before it looks at any queue.
    type: list
    elements: str
    default: []
  failed_hosts:
    description: The hosts that have no rehearsal, because a task failed for them.
    type: list
    elements: str
    default: []
  offline:
    description: Whether the rehearsals had no cluster.
    type: bool
    default: false
  at:
    description: The moment that the rehearsals were for, if that was not now.
    type: str
  json_path:
    description: A file to write the plan to.
    type: str
"""

EXAMPLES = r"""
- name: Make a plan through the role that the playbook uses
  ansible.builtin.import_role:
    name: gatehouse.kueue.rollout
    tasks_from: plan
"""

RETURN = r"""
plan:
  description: What the file holds.
  returned: success
  type: dict
lines:
  description: The plan in words.
  returned: success
  type: list
  elements: str
"""

import json

from ..module_utils._base.files import output_paths, replace_file
from ..module_utils._base.moments import parse_moment
from ..module_utils._base.objects import JSON, timestamp
from ..module_utils._boundary.task import Task, run_module
from ..module_utils._features.plan.report import plan_lines, plan_result

OPTIONS: JSON = {
    "rehearsals": {"type": "dict", "required": True},
    "unconfirmed": {"type": "list", "elements": "str", "default": []},
    "failed_hosts": {"type": "list", "elements": "str", "default": []},
    "offline": {"type": "bool", "default": False},
    "at": {"type": "str"},
    "json_path": {"type": "str"},
}


def run(task: Task) -> JSON:
    params = task.params
    paths = output_paths({"kueue_plan_json": params["json_path"]} if params["json_path"] else {})
    plan = plan_result(params["rehearsals"], params["unconfirmed"], params["failed_hosts"], offline=params["offline"])
    plan["at"] = timestamp(parse_moment(params["at"], "at")) if params["at"] else None
    for path in () if task.check_mode else paths.values():
        replace_file(path, json.dumps(plan, indent=2) + "\n")
    return {"plan": plan, "lines": plan_lines(plan)}


def main() -> None:
    run_module(OPTIONS, run)


if __name__ == "__main__":
    main()
