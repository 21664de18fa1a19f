#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: janitor
short_description: Remove the releases of runners that ended a while ago
version_added: 0.1.0
author: The gatehouse.kueue contributors (!UNKNOWN)
description:
  - Removes a runner release, as M(gatehouse.kueue.delete_job) would, once its Job has been finished for
    O(grace_seconds).
  - It notes the end on the job's namespaces, since the Job may be deleted before the time is up. If a Job is gone and
    its end was never seen, the time counts from the latest moment at which it can have ended.
  - A release of any other chart is never touched.
  - One release that cannot be removed fails the task, after the others are gone.
extends_documentation_fragment:
  - gatehouse.kueue._connection
  - gatehouse.kueue._attributes
  - gatehouse.kueue._options.naming
options:
  deployment:
    description: The deployment, which is also the namespace of its releases.
    type: str
    required: true
  grace_seconds:
    description: How long a release stays after its runner has ended.
    type: int
    default: 3600
  free_sandboxes:
    description:
      - Also delete at once the sandboxes of a runner that has ended, and those that the hook installed from a runner
        Pod that has died. The release still stays for O(grace_seconds).
      - The playbook C(janitor) and the CronJob do so by default.
    type: bool
    default: false
    version_added: 0.2.0
  timeout:
    description: The most seconds to wait for each step of a removal.
    type: int
    default: 180
"""

EXAMPLES = r"""
- name: Clear away what ended over an hour ago
  gatehouse.kueue.janitor:
    deployment: production
"""

RETURN = r"""
removed:
  description: The jobs that are gone now.
  returned: once the releases were read
  type: list
  elements: str
not_removed:
  description: For each release that could not be judged or removed, the reason.
  returned: once the releases were read
  type: dict
in_grace:
  description: The jobs that have ended, but not long enough ago.
  returned: once the releases were read
  type: list
  elements: str
stopped:
  description: The jobs that M(gatehouse.kueue.stop_job) has ended. They stay until they are resumed or deleted.
  returned: once the releases were read
  type: list
  elements: str
freed:
  description: With O(free_sandboxes), the jobs of which sandboxes were deleted.
  returned: once the releases were read
  type: list
  elements: str
running:
  description: How many runners have not ended.
  returned: once the releases were read
  type: int
unrelated:
  description: The releases of other charts.
  returned: once the releases were read
  type: list
  elements: str
orphaned_sandboxes:
  description:
    - Sandboxes that outlived their runner, each with C(job_id), C(namespace), C(services), C(quota) and C(removed),
      and the C(command) that deletes them.
  returned: once the releases were read
  type: list
  elements: dict
changes:
  description: What was deleted, the ends that were noted, and the queues that were woken.
  returned: once the cluster was reached
  type: list
  elements: str
"""

from ..module_utils._base.checks import require_seconds
from ..module_utils._base.objects import JSON
from ..module_utils._boundary.job_options import NAMING_OPTIONS, site_of
from ..module_utils._boundary.task import Task, run_module
from ..module_utils._features.cleanup.janitor import tidy
from ..module_utils._features.cleanup.rules import DEFAULT_GRACE_SECONDS
from ..module_utils._hawk.ending.delete import Removal
from ..module_utils._hawk.runners.removal import REMOVAL_SECONDS

OPTIONS: JSON = {
    "deployment": {"type": "str", "required": True},
    "grace_seconds": {"type": "int", "default": DEFAULT_GRACE_SECONDS},
    "free_sandboxes": {"type": "bool", "default": False},
    **NAMING_OPTIONS,
    "timeout": {"type": "int", "default": REMOVAL_SECONDS},
}


def run(task: Task) -> JSON:
    params = task.params
    require_seconds(params, grace_seconds=0, timeout=1)
    site = site_of(params)
    removal = Removal(task.writer, site, params["timeout"], task.warn)
    return tidy(removal, params["grace_seconds"], frees_sandboxes=params["free_sandboxes"])


def main() -> None:
    run_module(OPTIONS, run)


if __name__ == "__main__":
    main()
