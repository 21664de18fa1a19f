#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: workload_priority
short_description: Move work up or down its queue
version_added: 0.1.0
author: The gatehouse.kueue contributors (!UNKNOWN)
description:
  - Changes a Job's class by its label, or one Workload's number, and reads the result back.
  - Priority orders work that waits. Where queues preempt, a change that would or may evict work needs O(evict_work).
extends_documentation_fragment:
  - gatehouse.kueue._connection
  - gatehouse.kueue._attributes
  - gatehouse.kueue._options.log
  - gatehouse.kueue._options.confirmations
  - gatehouse.kueue._options.naming
options:
  job_id:
    description: A job of O(deployment), or C(namespace/name) for a Job in a standing namespace.
    type: str
  deployment:
    description: The job's deployment. Not needed for C(namespace/name).
    type: str
  workload:
    description: A Workload, in place of O(job_id). It needs O(namespace), O(uid) and O(priority).
    type: str
  namespace:
    description: That Workload's namespace.
    type: str
  uid:
    description: The UID that the Workload must have. The patch tests it first, so it never hits a successor.
    type: str
  priority_class:
    description:
      - V(low), V(medium), V(high), or the name of a WorkloadPriorityClass.
      - It lasts through retries, and sandboxes that the runner starts later get it too.
    type: str
  priority:
    description: A number for the Workload alone. Higher goes first. It is lost when the Workload is replaced.
    type: int
  timeout:
    description: The most seconds to wait for Kueue to pass a new class on to the Workload.
    type: int
    default: 60
"""

EXAMPLES = r"""
- name: Let one job go first
  gatehouse.kueue.workload_priority:
    deployment: production
    job_id: demo-eval
    priority_class: high

- name: Put one sandbox service ahead of every class
  gatehouse.kueue.workload_priority:
    namespace: inspect-demo-eval-s
    workload: statefulset-agent-env-sample-1-default-4f1c2
    uid: 0b6f1c0e-3c57-4a53-9f0e-7d1c5a2b8e11
    priority: 500
"""

RETURN = r"""
namespace:
  description: The Workload's namespace.
  returned: success
  type: str
workload:
  description: Its name.
  returned: success
  type: str
uid:
  description: Its UID.
  returned: success
  type: str
priority_class:
  description: Its class, as read back. In check mode, the present one.
  returned: success
  type: str
priority:
  description: Its number, as read back. In check mode, the present one.
  returned: success
  type: int
waiting:
  description: Whether it still waits, so that its priority matters.
  returned: success
  type: bool
note:
  description: How long the change lasts.
  returned: success
  type: str
"""

from ..module_utils._base.checks import require_seconds
from ..module_utils._base.errors import InvalidInput, raise_faults
from ..module_utils._base.names import name_faults
from ..module_utils._base.objects import JSON
from ..module_utils._boundary.job_options import NAMING_OPTIONS, site_of
from ..module_utils._boundary.log_options import LOG_OPTIONS
from ..module_utils._boundary.review_options import CONFIRMATION_OPTIONS
from ..module_utils._boundary.task import Task, run_module
from ..module_utils._features.priority import run as workload_priority
from ..module_utils._hawk.job_names import job_id_faults

OPTIONS: JSON = {
    "job_id": {"type": "str"},
    "deployment": {"type": "str"},
    **NAMING_OPTIONS,
    "workload": {"type": "str"},
    "namespace": {"type": "str"},
    "uid": {"type": "str"},
    "priority_class": {"type": "str"},
    "priority": {"type": "int"},
    "timeout": {"type": "int", "default": 60},
    **CONFIRMATION_OPTIONS,
    **LOG_OPTIONS,
}
CONSTRAINTS: JSON = {
    "required_one_of": [("job_id", "workload"), ("priority_class", "priority")],
    "mutually_exclusive": [("job_id", "workload"), ("priority_class", "priority"), ("priority_class", "uid")],
    "required_by": {"workload": ("namespace", "uid", "priority")},
}
_PRIORITIES = range(-(2**31), 2**31)


def run(task: Task) -> JSON:
    params = task.params
    _check(params)
    if params["priority_class"]:
        return workload_priority.set_class(
            task.writer, task.review, _job(task), params["priority_class"], params["timeout"]
        )
    if params["workload"]:
        workload = workload_priority.find_workload(task.cluster, params["namespace"], params["workload"])
    else:
        workload = workload_priority.require_workload_of(task.cluster, _job(task))
    return workload_priority.set_number(task.writer, task.review, workload, params["priority"], params["uid"])


def _check(params: JSON) -> None:
    require_seconds(params, timeout=1)
    names = ("job_id", "deployment", "workload", "namespace", "uid", "priority_class")
    raise_faults(f"{name} is empty. Give a value, or leave it out." for name in names if params[name] == "")
    if params["priority"] is not None and params["priority"] not in _PRIORITIES:
        raise InvalidInput(f"priority is {params['priority']}. Give {_PRIORITIES[0]} to {_PRIORITIES[-1]}.")


def _job(task: Task) -> JSON:
    params = task.params
    namespace, is_plain, name = params["job_id"].partition("/")
    if is_plain:
        raise_faults(name_faults("The namespace in job_id", namespace), [] if name else ["job_id ends in a slash."])
        return workload_priority.find_job(task.cluster, namespace, name)
    raise_faults(job_id_faults("job_id", params["job_id"]), name_faults("deployment", params["deployment"]))
    site = site_of(params)
    return workload_priority.find_runner(task.cluster, site, params["job_id"])


def main() -> None:
    run_module(OPTIONS, run, **CONSTRAINTS)


if __name__ == "__main__":
    main()
