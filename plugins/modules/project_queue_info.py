#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: project_queue_info
short_description: Resolve a project's LocalQueue, and check that it exists
version_added: 0.1.0
author: The gatehouse.kueue contributors (!UNKNOWN)
description:
  - Fails with the reason V(KueueQueueNotFound), which is final, or V(KueueQueueCheckFailed), which can be retried.
  - It reads any Kueue, also one that serves only C(v1beta1). Without O(deployment) it needs only C(get) on LocalQueues.
notes:
  - A project's name must be a valid label value, and its queue's name must also be in lower case. No project may have
    the queue C(default). A queue that exists but is not active gives a warning.
extends_documentation_fragment:
  - gatehouse.kueue._connection
  - gatehouse.kueue._attributes.info
  - gatehouse.kueue._options.cloudwatch
options:
  namespace:
    description: The namespace that the work goes to.
    type: str
    required: true
  project:
    description: The project, as the trusted caller knows it. The default is the namespace's name.
    type: str
  template:
    description: The name of a project's queue, in which C({project}) stands for the project.
    type: str
    default: ma-{project}
  overrides:
    description: For some projects, a queue name that takes the template's place.
    type: dict
    default: {}
  deployment:
    description:
      - If given, its toggle in the cluster says whether that cluster has opted in. Where it is off or was never on,
        the task succeeds with RV(enabled=false) and no queue.
    type: str
  event_log:
    description: A file to which each failure's RV(event) is appended as one JSON line, except in check mode.
    type: path
"""

EXAMPLES = r"""
- name: Find the queue, and wait out a cluster that does not answer
  gatehouse.kueue.project_queue_info:
    deployment: staging
    namespace: ml-jobs
    project: vision
    event_log: /var/log/project-queues.jsonl
  register: found
  until: not found.retryable | default(false)
"""

RETURN = r"""
enabled:
  description: Whether new work queues on this cluster. If not, it starts at once.
  returned: success
  type: bool
project:
  description: The project.
  returned: success, and when the check failed or found no queue
  type: str
queue:
  description: The LocalQueue's name. It is null where work does not queue.
  returned: success, and when the check failed or found no queue
  type: str
cluster_queue:
  description: The ClusterQueue that it points to.
  returned: when the queue exists
  type: str
api_version:
  description: The version of Kueue's API that was read.
  returned: when the queue exists
  type: str
  sample: kueue.x-k8s.io/v1beta2
reason:
  description: V(KueueQueueNotFound) or V(KueueQueueCheckFailed).
  returned: when the check failed or found no queue
  type: str
retryable:
  description: Whether the same call may succeed later without a change of configuration.
  returned: when the check failed or found no queue
  type: bool
event:
  description: The C(kueue_project_queue) event.
  returned: when the check failed or found no queue
  type: dict
  sample:
    event: kueue_project_queue
    reason: KueueQueueNotFound
    deployment: staging
    namespace: ml-jobs
    project: vision
    queue: ma-vision
"""

from ..module_utils._base.objects import JSON
from ..module_utils._boundary.project_options import QUEUE_CHECK_OPTIONS, queue_check_of
from ..module_utils._boundary.task import Task, run_module
from ..module_utils._kueue.local_queue import LocalQueue

OPTIONS: JSON = QUEUE_CHECK_OPTIONS


def run(task: Task) -> JSON:
    check = queue_check_of(task, task.params["project"])
    with check.retryable_on_failure():
        cluster = task.cluster
    if not check.is_switched_on(cluster):
        return {"enabled": False, "project": check.queue.project, "queue": None}
    live = check.require_queue(cluster)
    return {
        "enabled": True,
        "project": check.queue.project,
        "queue": check.queue.name,
        "cluster_queue": LocalQueue.from_json(live).cluster_queue,
        "api_version": live["apiVersion"],
    }


def main() -> None:
    run_module(OPTIONS, run)


if __name__ == "__main__":
    main()
