#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: drain
short_description: Wait until no work that Kueue manages is left
version_added: 0.1.0
author: The gatehouse.kueue contributors (!UNKNOWN)
description:
  - Prints its progress, and names at once what will not end by itself. It cancels nothing.
  - It succeeds only when a fresh list shows no work and the controller runs. A read that fails is tried again until
    O(timeout), except after a 400, 401 or 403.
  - Its one change is to wake a queue in which work waits beside free quota.
  - In check mode it looks once, and reports without waiting.
notes:
  - It lists all work once, follows up to 20 pieces by name, and lists again when those have gone. So a poll makes fewer
    than 30 small requests under any backlog, and new work appears at the next list. Work whose Workload has finished
    counts as gone.
  - A queue stalls when quota is freed after its LocalQueue has gone, as when a job's namespace is deleted by hand. To
    wake it, the namespace C(gatehouse-kueue) gets the admission labels for a moment.
  - Credentials that are refused at the start fail it at once. Later it tries for 30 seconds, since a restarting API
    server refuses everyone.
extends_documentation_fragment:
  - gatehouse.kueue._connection
  - gatehouse.kueue._attributes
options:
  deployment:
    description: The deployment.
    type: str
    required: true
  scope:
    description: Whose work to wait for. A deployment's work is all in its job and standing namespaces.
    type: str
    choices: [deployment, cluster]
    default: deployment
  until:
    description:
      - V(empty) waits until no work is left.
      - V(idle) waits until nothing holds quota and nothing can start. Work in a held queue stays.
    type: str
    choices: [empty, idle]
    default: empty
    version_added: 0.2.0
  timeout:
    description: The seconds after which it fails with what remains. With V(0) it looks once.
    type: int
    default: 3600
  interval:
    description: The seconds between two polls.
    type: int
    default: 5
  namespace_prefix:
    description: The start of the deployment's job namespaces. Used only if the cluster has no record of it.
    type: str
    default: inspect
  label_domain:
    description: The domain of the Job labels. Used only if the cluster has no record of the deployment.
    type: str
    default: inspect-ai.metr.org
  must_exist:
    description:
      - Fail if the cluster has no trace of the deployment. The playbook sets this for a host whose inventory has
        admission on.
    type: bool
    default: false
    version_added: 0.2.0
  cursor:
    description: Private. The action plugin passes it from one poll to the next.
    type: dict
"""

EXAMPLES = r"""
- name: Wait up to four hours for all the work in the cluster
  gatehouse.kueue.drain:
    deployment: production
    scope: cluster
    timeout: 14400
"""

RETURN = r"""
drained:
  description: Whether no managed work is left.
  returned: once the cluster was asked
  type: bool
remaining_count:
  description: How many pieces of work are left.
  returned: unless a read failed
  type: int
backlog_count:
  description: How many pieces of work stay, and are not among those that are left.
  returned: with O(until=idle), unless a read failed
  type: int
remaining:
  description:
    - The first 100 of them, each with C(kind), C(namespace), C(name), C(state), C(service), C(queue), C(deployments),
      C(job_id), C(created), and the C(cause) that M(gatehouse.kueue.queue_info) gives it.
  returned: unless a read failed
  type: list
  elements: dict
findings:
  description: Why work is left and what may bring more, each with C(code), C(what) and C(next).
  returned: unless a read failed
  type: list
  elements: dict
deployments:
  description: The deployments that the cluster has.
  returned: when refused because of O(must_exist)
  type: list
  elements: str
  version_added: 0.2.0
history:
  description: The last 200 lines of progress.
  returned: always
  type: list
  elements: str
changes:
  description: The queues that were woken.
  returned: always
  type: list
  elements: str
"""

import time

from ..module_utils._base.checks import require_seconds
from ..module_utils._base.errors import ClusterError
from ..module_utils._base.objects import JSON
from ..module_utils._boundary.job_options import NAMING_OPTIONS
from ..module_utils._boundary.task import Task, run_module
from ..module_utils._features.drain.rules import Cursor
from ..module_utils._features.drain.run import Drain, after_failed_poll
from ..module_utils._records.toggle import DeploymentSettings

OPTIONS: JSON = {
    "deployment": {"type": "str", "required": True},
    "scope": {"type": "str", "choices": ["deployment", "cluster"], "default": "deployment"},
    "until": {"type": "str", "choices": ["empty", "idle"], "default": "empty"},
    "timeout": {"type": "int", "default": 3600},
    "interval": {"type": "int", "default": 5},
    **NAMING_OPTIONS,
    "must_exist": {"type": "bool", "default": False},
    "cursor": {"type": "dict"},
}


def run(task: Task) -> JSON:
    params = task.params
    require_seconds(params, timeout=0, interval=1)
    described = DeploymentSettings(params["deployment"], params["namespace_prefix"], params["label_domain"]).laid_over(
        None
    )
    cursor = Cursor(**params["cursor"]) if params["cursor"] else Cursor(deadline=time.time() + params["timeout"])
    if params["cursor"]:
        time.sleep(max(0, min(params["interval"], cursor.deadline - time.time())))
    try:
        whole_cluster, until_idle = params["scope"] == "cluster", params["until"] == "idle"
        drain = Drain(
            task.occasional_writer,
            described,
            whole_cluster,
            until_idle,
            params["timeout"],
            task.warn,
            must_exist=params["must_exist"],
        )
        return drain.poll(cursor)
    except ClusterError as error:
        # Connecting can fail too: each poll checks the cluster's identity first.
        return after_failed_poll(error, cursor, check_mode=task.check_mode)


def main() -> None:
    run_module(OPTIONS, run)


if __name__ == "__main__":
    main()
