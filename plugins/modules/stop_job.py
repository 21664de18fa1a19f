#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: stop_job
short_description: End jobs gracefully, and keep what a resume needs
version_added: 0.2.0
author: The gatehouse.kueue contributors (!UNKNOWN)
description:
  - Deletes each job's Job, so that its runner gets SIGTERM and its grace period. Then it removes the sandboxes that are
    left, and waits until the quota is back. It prints its progress.
  - The release, the namespaces and the job's own objects stay, and the janitor leaves them alone.
    M(gatehouse.kueue.runner) resumes the job by its id, and M(gatehouse.kueue.delete_job) removes it.
extends_documentation_fragment:
  - gatehouse.kueue._connection
  - gatehouse.kueue._attributes
  - gatehouse.kueue._options.naming
options:
  job_ids:
    description: Up to 10,000 exact job ids.
    type: list
    elements: str
    required: true
  deployment:
    description: The jobs' deployment.
    type: str
    required: true
  timeout:
    description: The most seconds to wait. Keep it above the runners' grace period.
    type: int
    default: 180
  cursor:
    description: Private. The action plugin passes it from one poll to the next.
    type: dict
"""

EXAMPLES = r"""
- name: Make room for something urgent
  gatehouse.kueue.stop_job:
    deployment: production
    job_ids: [demo-eval]
"""

RETURN = r"""
stopped:
  description: The jobs that are stopped now.
  returned: unless refused
  type: list
  elements: str
not_found:
  description: The ids of which the deployment has no release.
  returned: unless refused
  type: list
  elements: str
history:
  description: The last 200 lines of progress.
  returned: always
  type: list
  elements: str
changes:
  description: What was marked and deleted.
  returned: always
  type: list
  elements: str
"""

from ..module_utils._base.checks import require_seconds
from ..module_utils._base.objects import JSON
from ..module_utils._boundary.job_options import NAMING_OPTIONS, site_of
from ..module_utils._boundary.task import Task, run_module
from ..module_utils._features.cleanup.other_work import how_to_stop, require_submitted_jobs
from ..module_utils._features.cleanup.rules import parse_job_ids
from ..module_utils._hawk.ending.delete import Removal
from ..module_utils._hawk.ending.stop import stop_jobs
from ..module_utils._hawk.runners.removal import REMOVAL_SECONDS

OPTIONS: JSON = {
    "job_ids": {"type": "list", "elements": "str", "required": True},
    "deployment": {"type": "str", "required": True},
    **NAMING_OPTIONS,
    "timeout": {"type": "int", "default": REMOVAL_SECONDS},
    "cursor": {"type": "dict"},
}


def run(task: Task) -> JSON:
    params = task.params
    require_submitted_jobs(lambda: task.cluster, params["job_ids"], how_to_stop)
    job_ids = parse_job_ids(params["job_ids"], "kueue_job_ids")
    require_seconds(params, timeout=1)
    site = site_of(params)
    return stop_jobs(Removal(task.writer, site, params["timeout"], task.warn), job_ids, params["cursor"])


def main() -> None:
    run_module(OPTIONS, run)


if __name__ == "__main__":
    main()
