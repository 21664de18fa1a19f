#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: jobs
short_description: List, hold, release, reprioritise or delete many jobs at once
version_added: 0.3.0
author: The gatehouse.kueue contributors (!UNKNOWN)
description:
  - Selects unfinished work of any kind that Kueue manages, and acts on the very objects that it has listed.
  - Stopping work that runs needs O(evict_work), unless O(select) has C(ids), or has V(running) among its C(states).
    Holding a Pod that runs needs O(remove), because Kueue deletes it.
  - A job that cannot be changed keeps no other from it. The task then fails, and returns every job's outcome.
  - A job that M(gatehouse.kueue.runner) submitted is held as by M(gatehouse.kueue.stop_job), and deleted as by
    M(gatehouse.kueue.delete_job).
extends_documentation_fragment:
  - gatehouse.kueue._connection
  - gatehouse.kueue._attributes
  - gatehouse.kueue._options.log
  - gatehouse.kueue._options.confirmations
  - gatehouse.kueue._options.naming
  - gatehouse.kueue._options.users
options:
  select:
    description:
      - What a job must be. Every key that is given must match, and at least one must be given.
      - C(ids), C(users), C(namespaces), C(queues), C(kinds), C(states) and C(causes) are lists, of which a job must
        match one entry. An id is C(namespace/name), or that of a submitted job. A state is V(running), V(waiting),
        V(held) or V(idle).
      - C(labels) is a mapping of labels that a job must all have. C(older_than) is a length such as V(90m) or V(2d).
    type: dict
    required: true
  action:
    description: What to do.
    type: str
    choices: [list, hold, release, priority, delete]
    default: list
  priority:
    description:
      - For O(action=priority), V(low), V(medium), V(high), the name of a WorkloadPriorityClass, or a number.
      - A Job gets the class where Kueue allows that. Any other Workload gets the class's number, which lasts as long as
        that Workload.
    type: str
  at_most:
    description: An action that would change more jobs is refused, and returns their list.
    type: int
    default: 10
  deployment:
    description:
      - The deployment whose jobs these are. The work of another one is left out, unless C(namespaces) or C(ids) names
        its standing namespace. Work in a namespace of no deployment is always included.
    type: str
  timeout:
    description: The most seconds to wait for Kueue to follow, as by giving back the quota of work that was stopped.
    type: int
    default: 180
"""

EXAMPLES = r"""
- name: Hold what one user has waiting
  gatehouse.kueue.jobs:
    deployment: production
    select:
      users: [alice]
      states: [waiting]
    action: hold
    at_most: 200
    reason: Her sweep has a typo

- name: Delete what can never start
  gatehouse.kueue.jobs:
    deployment: production
    select:
      causes: [exceeds_budget]
      older_than: 2d
    action: delete
"""

RETURN = r"""
action:
  description: The action.
  returned: when jobs were selected
  type: str
jobs:
  description: The selected jobs, as they were before the action.
  returned: also when the action is refused, or fails for some
  type: list
  elements: dict
  contains:
    id:
      description: Its id. It also has C(kind), C(namespace), C(name) and C(uid).
      type: str
    submitted:
      description: Whether M(gatehouse.kueue.runner) made it.
      type: bool
    user:
      description: Whose it is, if it says.
      type: str
    cluster_queue:
      description: Its ClusterQueue.
      type: str
    state:
      description: V(running), V(waiting), V(held) or V(idle). A submitted job can also be V(finished).
      type: str
    priority:
      description: Its Workload's priority.
      type: int
    created_at:
      description: When it was created.
      type: str
    cause:
      description:
        - Why it does not run, with C(fault), C(why), C(next) and C(command) as M(gatehouse.kueue.queue_info) has them.
        - That is worked out for O(action=list), and for a selection by C(causes).
      type: str
    outcome:
      description: V(changed), V(unchanged), V(failed), or V(gone) if it ended meanwhile. Null if nothing was tried.
      type: str
    message:
      description: Why it failed and what to do, or how to resume a submitted job.
      type: str
not_found:
  description: The C(ids) that no unfinished work has. Only a list and a deletion go on despite them.
  returned: with RV(jobs)
  type: list
  elements: str
of_other_deployments:
  description: How many more jobs match and were left out, by the deployment whose they are.
  returned: with RV(jobs)
  type: dict
changes:
  description: What was changed and deleted.
  returned: for an action
  type: list
  elements: str
"""

from ..module_utils._base.objects import JSON
from ..module_utils._base.remedies import JOBS_AT_MOST
from ..module_utils._boundary.job_options import NAMING_OPTIONS, USER_OPTIONS, site_of
from ..module_utils._boundary.log_options import LOG_OPTIONS
from ..module_utils._boundary.review_options import CONFIRMATION_OPTIONS
from ..module_utils._boundary.task import Task, run_module
from ..module_utils._features.jobs.rules.request import ACTIONS, LIST, Request
from ..module_utils._features.jobs.run import act_on_jobs, listed
from ..module_utils._features.jobs.selecting import select_jobs
from ..module_utils._hawk.ending.delete import Removal
from ..module_utils._hawk.runners.removal import REMOVAL_SECONDS

OPTIONS: JSON = {
    "select": {"type": "dict", "required": True},
    "action": {"type": "str", "choices": [*ACTIONS], "default": LIST},
    "priority": {"type": "str"},
    "at_most": {"type": "int", "default": JOBS_AT_MOST},
    "deployment": {"type": "str"},
    **NAMING_OPTIONS,
    **USER_OPTIONS,
    "timeout": {"type": "int", "default": REMOVAL_SECONDS},
    **CONFIRMATION_OPTIONS,
    **LOG_OPTIONS,
}


def run(task: Task) -> JSON:
    params = task.params
    request = Request.parse(params)
    if request.action == LIST:
        return listed(request, select_jobs(task.cluster, request))

    def removal() -> Removal:
        return Removal(task.writer, site_of(params), request.seconds, task.warn)

    return act_on_jobs(task.writer, task.review, request, task.reason, removal)


def main() -> None:
    run_module(OPTIONS, run)


if __name__ == "__main__":
    main()
