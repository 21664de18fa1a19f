#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _plan_jobs
short_description: The step of the plan playbook that says what would become of jobs
version_added: 0.3.0
author: The gatehouse.kueue contributors (!UNKNOWN)
description:
  - Private to the playbook gatehouse.kueue.plan. Use that.
  - Each job is sent to the API server as a dry run, if the credentials may create it. Nothing is created.
extends_documentation_fragment:
  - gatehouse.kueue._connection
  - gatehouse.kueue._attributes.info
options:
  files:
    description: Files with manifests of jobs.
    type: list
    elements: path
    required: true
"""

EXAMPLES = r"""
- name: Ask about a job through the role that the playbook uses
  ansible.builtin.import_role:
    name: gatehouse.kueue.rollout
    tasks_from: plan
  vars:
    kueue_plan_jobs: [train.yaml]
"""

RETURN = r"""
jobs:
  description: The answer for each job.
  returned: success
  type: list
  elements: dict
"""

from ..module_utils._base.objects import JSON
from ..module_utils._boundary.task import Task, run_module
from ..module_utils._features.plan.jobs import plan_jobs, read_manifests

OPTIONS: JSON = {"files": {"type": "list", "elements": "path", "required": True}}


def run(task: Task) -> JSON:
    return {"jobs": plan_jobs(read_manifests(task.params["files"]), task.cluster)}


def main() -> None:
    run_module(OPTIONS, run)


if __name__ == "__main__":
    main()
