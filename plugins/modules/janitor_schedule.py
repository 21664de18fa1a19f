#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: janitor_schedule
short_description: Run a deployment's janitor as a CronJob
version_added: 0.2.0
author: The gatehouse.kueue contributors (!UNKNOWN)
description:
  - Private to the playbook C(janitor_schedule), which gives it the roles of C(rbac/janitor.yaml).
  - The CronJob does what M(gatehouse.kueue.janitor) does with O(gatehouse.kueue.janitor#module:free_sandboxes=true).
    Its code comes in a ConfigMap.
extends_documentation_fragment:
  - gatehouse.kueue._connection
  - gatehouse.kueue._attributes
  - gatehouse.kueue._options.log
  - gatehouse.kueue._options.confirmations
  - gatehouse.kueue._options.naming
options:
  deployment:
    description: The deployment, in whose namespace the CronJob is.
    type: str
    required: true
  image:
    description:
      - An image with Python 3.11 or newer.
      - Empty removes the CronJob, if the collection made it. That needs O(remove=true).
    type: str
    required: true
  schedule:
    description: When it runs, as a CronJob takes it.
    type: str
    required: true
  pod:
    description: Laid over the Pod's spec, for a placement or an image pull secret. A key that leaves it goes.
    type: dict
    default: {}
  roles:
    description: The janitor's two ClusterRoles, of which it gets copies.
    type: list
    elements: dict
    required: true
  grace_seconds:
    description: How long a release stays after its runner has ended.
    type: int
    default: 3600
  timeout:
    description: The most seconds that the janitor waits for each step of a removal.
    type: int
    default: 180
"""

EXAMPLES = r"""
- name: Put the janitor on its schedule
  ansible.builtin.import_role:
    name: gatehouse.kueue.incident
    tasks_from: janitor_schedule
"""

RETURN = r"""
cron_job:
  description: The CronJob's namespace and name, or null if there is none.
  returned: success
  type: str
changes:
  description: What was changed, one object each.
  returned: once the cluster was reached
  type: list
  elements: str
"""

from ..module_utils._base.checks import require_seconds
from ..module_utils._base.objects import JSON
from ..module_utils._boundary.job_options import NAMING_OPTIONS, site_of
from ..module_utils._boundary.log_options import LOG_OPTIONS
from ..module_utils._boundary.review_options import CONFIRMATION_OPTIONS
from ..module_utils._boundary.task import Task, run_module
from ..module_utils._features.cleanup.rules import DEFAULT_GRACE_SECONDS
from ..module_utils._features.cleanup.schedule import JanitorSchedule
from ..module_utils._hawk.runners.removal import REMOVAL_SECONDS

OPTIONS: JSON = {
    "deployment": {"type": "str", "required": True},
    "image": {"type": "str", "required": True},
    "schedule": {"type": "str", "required": True},
    "pod": {"type": "dict", "default": {}},
    "roles": {"type": "list", "elements": "dict", "required": True},
    "grace_seconds": {"type": "int", "default": DEFAULT_GRACE_SECONDS},
    **NAMING_OPTIONS,
    "timeout": {"type": "int", "default": REMOVAL_SECONDS},
    **CONFIRMATION_OPTIONS,
    **LOG_OPTIONS,
}


def run(task: Task) -> JSON:
    params = task.params
    require_seconds(params, grace_seconds=0, timeout=1)
    settings = {key: params[key] for key in ("grace_seconds", "timeout", *NAMING_OPTIONS)}
    settings["deployment"] = site_of(params).deployment
    schedule = JanitorSchedule(params["image"], params["schedule"], params["pod"], params["roles"], settings)
    return schedule.apply(task.writer, task.review, task.warn)


def main() -> None:
    run_module(OPTIONS, run)


if __name__ == "__main__":
    main()
