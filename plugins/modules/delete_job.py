#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: delete_job
short_description: Remove jobs with their sandboxes, and return their quota
version_added: 0.1.0
author: The gatehouse.kueue contributors (!UNKNOWN)
description:
  - Removes each job's Helm release and namespaces, whether it waits, runs, has finished or has crashed.
  - A namespace goes only if both its label and Helm's annotation say that it is that job's. Every id is checked before
    the first job is touched.
  - It returns when the namespaces are gone, the quota is back, and waiting work that now fits is admitted.
extends_documentation_fragment:
  - gatehouse.kueue._connection
  - gatehouse.kueue._attributes
  - gatehouse.kueue._options.naming
options:
  job_ids:
    description: Up to 10,000 exact job ids. An id of which nothing is left is no error.
    type: list
    elements: str
    required: true
  deployment:
    description: The jobs' deployment.
    type: str
    required: true
  timeout:
    description: The most seconds to wait for each step. Keep it above the Pods' grace period.
    type: int
    default: 180
"""

EXAMPLES = r"""
- name: Free what a crashed runner left
  gatehouse.kueue.delete_job:
    deployment: production
    job_ids: [demo-eval]
"""

RETURN = r"""
removed:
  description: The jobs that are gone now.
  returned: unless refused
  type: list
  elements: str
not_found:
  description: The ids of which the deployment had nothing.
  returned: unless refused
  type: list
  elements: str
not_removed:
  description: For each job that is not fully gone, the reason. The task fails if there is one.
  returned: unless refused
  type: dict
left_alone:
  description: Namespaces that have one of these jobs' ids or names, but are not theirs.
  returned: unless refused
  type: list
  elements: str
changes:
  description: What was deleted, and the queues that were woken.
  returned: once the cluster was reached
  type: list
  elements: str
"""

from ..module_utils._base.checks import require_seconds
from ..module_utils._base.objects import JSON
from ..module_utils._boundary.job_options import NAMING_OPTIONS, site_of
from ..module_utils._boundary.task import Task, run_module
from ..module_utils._features.cleanup.other_work import how_to_delete, require_submitted_jobs
from ..module_utils._features.cleanup.rules import parse_job_ids
from ..module_utils._hawk.ending.delete import Removal, delete_jobs
from ..module_utils._hawk.runners.removal import REMOVAL_SECONDS

OPTIONS: JSON = {
    "job_ids": {"type": "list", "elements": "str", "required": True},
    "deployment": {"type": "str", "required": True},
    **NAMING_OPTIONS,
    "timeout": {"type": "int", "default": REMOVAL_SECONDS},
}


def run(task: Task) -> JSON:
    params = task.params
    require_submitted_jobs(lambda: task.cluster, params["job_ids"], how_to_delete)
    job_ids = parse_job_ids(params["job_ids"], "kueue_job_ids")
    require_seconds(params, timeout=1)
    site = site_of(params)
    return delete_jobs(Removal(task.writer, site, params["timeout"], task.warn), job_ids)


def main() -> None:
    run_module(OPTIONS, run)


if __name__ == "__main__":
    main()
