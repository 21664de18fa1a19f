#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: queue_info
short_description: Read each queue's budget, use and counts
version_added: 0.1.0
author: The gatehouse.kueue contributors (!UNKNOWN)
description:
  - Reads only the queues' status, which costs the same under any backlog. It is stale while the controller is down.
  - The status of a queue with concurrent admission counts variants. While work waits there, its Workloads are listed
    and counted instead.
  - With O(detail=true) it also streams the backlog.
extends_documentation_fragment:
  - gatehouse.kueue._connection
  - gatehouse.kueue._attributes.info
  - gatehouse.kueue._options.users
options:
  names:
    description: The ClusterQueues. The default is those that the cluster's owner published, or else all.
    type: list
    elements: str
  others:
    description: Without O(names), also report the ClusterQueues that the cluster's owner did not publish.
    type: bool
    default: false
  detail:
    description: Add who holds the quota, the oldest waits and counts by cause.
    type: bool
    default: false
  top:
    description: How many holders and waits to list for each queue.
    type: int
    default: 10
  node_autoscaler:
    description: Something that the cluster does not show adds nodes, so a Pod that suits no node is no fault.
    type: bool
    default: false
  query:
    description: A JMESPath expression over the result. Its answer is returned as RV(result), in place of the rest.
    type: str
"""

EXAMPLES = r"""
- name: Read the queues
  gatehouse.kueue.queue_info:
  register: now

- name: Ask who holds the sandboxes' quota
  gatehouse.kueue.queue_info:
    detail: true
    query: "queues[?partition == 'sandboxes'].holders[].[id, requests.cpu]"
"""

RETURN = r"""
missing_queues:
  description: The published ClusterQueues that do not exist. Each also gives a warning.
  returned: success, without O(query)
  type: list
  elements: str
queues:
  description:
    - Each has C(name), C(partition), C(active), C(held) and Kueue's C(message); the counts C(pending), C(reserving)
      and C(admitted); and C(budget), C(reserved), C(used) and C(free), in total and for each of its C(flavors).
    - A held queue's C(hold) says C(by) whom it was held, C(at) what time and for what C(reason). If that was done by
      hand, it has only the time and the field C(manager).
    - C(windows) has the C(name) of each quota window that is C(open) or still to come, with C(from) and C(until).
    - C(allowance) is null, or has the C(resource) of which most is used, its C(hours), the C(used) hours and C(share)
      as C(counted_until), whether it is C(low) or C(spent), what happens C(then), and when the C(period) C(renews).
    - C(borrowed) is what it holds beyond its budget, C(lent) the part of C(free) that the rest of its
      C(cohort) holds, and C(available) what new work can have now. The last two are null if cohorts may not be listed.
    - C(admission_checks) names its checks, and C(concurrent_admission) says whether it tries its flavors at once.
    - With O(detail=true) also C(holders), C(holder_count), C(oldest), C(causes), and C(faults) with one example and
      a C(count) for each cause that waiting does not mend.
    - With O(detail=true) and O(user_label) also C(user_count), and C(users) with those who hold the largest C(share)
      and those who have the most C(waiting). Each has its C(user), and how many pieces of work are C(reserving).
    - With O(detail=true) also C(preempted_count), and in C(preempted) the latest C(work) that lost its quota, C(by)
      which work and C(by_queue), with Kueue's C(reason). C(by) is null once that work has ended, and C(at) once the
      preempted work runs again.
  returned: success, without O(query)
  type: list
  elements: dict
unqueued:
  description: The same detail for work that reaches no ClusterQueue, such as a Job whose LocalQueue is missing.
  returned: with O(detail=true)
  type: dict
controller_fault:
  description: Why the controller is down, or null.
  returned: with O(detail=true)
  type: str
result:
  description: The answer to O(query).
  returned: with O(query)
  type: raw
"""

from functools import partial

from ..module_utils._base.objects import JSON
from ..module_utils._boundary.job_options import USER_OPTIONS
from ..module_utils._boundary.task import Task, prefetches, run_module
from ..module_utils._features.status.query import compile_query
from ..module_utils._features.status.queue_report import detailed_report, queue_report
from ..module_utils._live.work.findings import missing_queue_finding
from ..module_utils._live.work.snapshot import Snapshot
from ..module_utils._live.work.snapshot_reads import backlog_reads, queue_reads

OPTIONS: JSON = {
    "names": {"type": "list", "elements": "str"},
    "others": {"type": "bool", "default": False},
    "detail": {"type": "bool", "default": False},
    "top": {"type": "int", "default": 10},
    "node_autoscaler": {"type": "bool", "default": False},
    **USER_OPTIONS,
    "query": {"type": "str"},
}


@prefetches
def run(task: Task) -> JSON:
    params = task.params
    answer = compile_query(params["query"])
    snapshot = Snapshot(task.cluster, node_autoscaler=params["node_autoscaler"])
    report = (
        partial(detailed_report, top=params["top"], user_label=params["user_label"])
        if params["detail"]
        else queue_report
    )
    with task.cluster.prefetched(*(backlog_reads if params["detail"] else queue_reads)(snapshot)):
        result = report(snapshot, params["names"], others=params["others"])
    for name in result["missing_queues"]:
        task.warn(str(missing_queue_finding(name)))
    return answer(result)


def main() -> None:
    run_module(OPTIONS, run)


if __name__ == "__main__":
    main()
