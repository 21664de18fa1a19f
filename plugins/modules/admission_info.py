#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: admission_info
short_description: Say whether each job runs, and why it waits if it does not
version_added: 0.1.0
author: The gatehouse.kueue contributors (!UNKNOWN)
description:
  - Starts from the Job, so it also explains one for which Kueue made no Workload or wrote no reason.
  - Fails if the Jobs cannot be read. If only their admission cannot, its state is V(unknown).
  - With O(until) it watches the jobs, through outages of the API server and through a resume.
notes:
  - It covers the deployment's runners, and the Jobs, RayClusters and TrainJobs in its standing namespaces. It reads
    their Workloads by UID, 100 to a request. A job stays V(queued) while its quota is only reserved.
  - A forecast from time limits alone has an C(earliest) of 0 and no C(expected). A forecast from finished Workloads
    prefers those of the job's own namespace. It expects their median, and its range is from their shortest to their
    longest, widened by 5/n for n runs. Work that has run longer than all of them gives no basis.
  - The cache's key holds the Job's UID and resource version. So a launch, a resume or a delete shows at once, and
    submitters need no access to the cache. Unknown answers are not kept, and a damaged value is ignored. A cache that
    fails or takes over a second is skipped with a warning.
  - O(query) needs the package C(jmespath).
extends_documentation_fragment:
  - gatehouse.kueue._connection
  - gatehouse.kueue._attributes.info
  - gatehouse.kueue._options.users
options:
  deployment:
    description: The deployment.
    type: str
    required: true
  job_ids:
    description: Only these jobs. Work of any kind that Kueue integrates, and a Pod group, has the id C(namespace/name).
    type: list
    elements: str
  subject:
    description: Only the jobs that this user submitted. With O(user_label), also their unfinished work of any kind.
    type: str
  services:
    description: Also report each job's sandbox services, and the StatefulSets in standing namespaces.
    type: bool
    default: false
  namespace_prefix:
    description: The start of the job namespaces' names. The default is what the deployment's record says.
    type: str
  label_domain:
    description: The domain of the Job labels. The default is what the deployment's record says.
    type: str
  forecast:
    description:
      - Also say where each waiting job stands in its ClusterQueue, and when it should start.
      - If a job waits, this reads the Workloads and queued Jobs of the namespaces that share its quota.
      - The cache keeps no forecast.
    type: bool
    default: false
    version_added: 0.2.0
  node_autoscaler:
    description: Something that the cluster does not show adds nodes, so a Pod that suits no node is no fault.
    type: bool
    default: false
  cache_url:
    description:
      - A Valkey or Redis server, such as C(valkeys://:password@cache:6379/0). Needs the package C(valkey).
      - The default is the variable E(GATEHOUSE_CACHE_URL).
    type: str
  cache_seconds:
    description: How long the cache keeps a job's snapshot.
    type: int
    default: 5
  until:
    description:
      - Watch until each of O(job_ids) has come this far. V(finished) accepts a job that failed.
      - The task fails on a timeout, and for a job that was deleted or failed before it got there.
    type: str
    choices: [admitted, running, finished]
  since:
    description: With O(until), Jobs created before this time are earlier attempts, and are waited out.
    type: str
  timeout:
    description: Seconds to watch.
    type: int
    default: 3600
  interval:
    description: Seconds between two looks.
    type: int
    default: 5
  query:
    description: A JMESPath expression over the result. Its answer is returned as RV(result), in place of the rest.
    type: str
  cursor:
    description: Private. The action plugin passes it from one poll to the next.
    type: dict
"""

EXAMPLES = r"""
- name: Ask why a job and its sandboxes wait
  gatehouse.kueue.admission_info:
    deployment: production
    job_ids: [nightly-eval]
    services: true

- name: List the jobs that need somebody
  gatehouse.kueue.admission_info:
    deployment: production
    query: "jobs[?admission.fault].[id, admission.cause, admission.next]"

- name: Ask when a job starts
  gatehouse.kueue.admission_info:
    deployment: production
    job_ids: [vision/train-7]
    forecast: true

- name: Wait for a job to end
  gatehouse.kueue.admission_info:
    deployment: production
    job_ids: [nightly-eval]
    until: finished
"""

RETURN = r"""
jobs:
  description: In the order of O(job_ids), or else by id.
  returned: success, without O(query)
  type: list
  elements: dict
  contains:
    id:
      description: The job's id. C(kind), C(namespace), C(name), C(uid), C(submitter) and C(created_at) describe it.
      type: str
    status:
      description: V(pending), V(waiting_for_capacity), V(running), V(complete), V(failed) or V(not_found).
      type: str
    summary:
      description: A few words for people, such as V(Status unavailable).
      type: str
    trouble:
      description: What the scheduler or the kubelet says of a Pod that does not run, also outside any queue.
      type: str
    unseen:
      description: What the credentials may not read. The answer then rests on what Kueue last wrote in the namespace.
      type: list
      elements: str
    services:
      description: With O(services=true), its sandbox services, each described as a job is.
      type: list
      elements: dict
    admission:
      description:
        - Null for a job that is finished, missing or not queued.
        - C(state) is V(pending) until there is a Workload, then V(queued) and V(admitted); or V(unknown).
        - C(queue), C(cluster_queue), C(workload), C(priority_class) and C(priority) say where it stands.
        - Once it holds quota, C(flavors) names where, and C(checks) has the C(name), C(state) and C(message) of each
          admission check that has not passed.
        - C(reason) and C(message) are Kueue's words, which can be absent or out of date.
        - C(queued_at), C(reserved_at) and C(admitted_at) are in UTC.
        - While it waits, C(cause) and C(why) explain that, C(fault) is false if waiting will do, C(next) is the next
          step, and C(command) takes that step if one command can.
        - With O(forecast=true), C(position) is its place in Kueue's order, from 1. C(starts_in) has C(earliest),
          C(expected) and C(latest) in seconds, each null if it has no basis, and the C(basis) in words. Both keys
          are null once it holds quota.
      type: dict
cache:
  description: V(on), V(off) or V(failed).
  returned: success, without O(query)
  type: str
result:
  description: The answer to O(query).
  returned: with O(query)
  type: raw
"""

import time

from ansible.module_utils.basic import env_fallback

from ..module_utils._base.checks import require_seconds
from ..module_utils._base.objects import JSON
from ..module_utils._boundary.job_options import USER_OPTIONS
from ..module_utils._boundary.task import Task, run_module
from ..module_utils._features.status.job_cache import LIFETIME_SECONDS, JobCache
from ..module_utils._features.status.job_report import JobReport, poll
from ..module_utils._features.status.job_search import JobSearch
from ..module_utils._features.status.query import compile_query
from ..module_utils._features.status.rules.jobs import GOALS, Watch, parse_since

OPTIONS: JSON = {
    "deployment": {"type": "str", "required": True},
    "job_ids": {"type": "list", "elements": "str"},
    "subject": {"type": "str"},
    "services": {"type": "bool", "default": False},
    "namespace_prefix": {"type": "str"},
    "label_domain": {"type": "str"},
    **USER_OPTIONS,
    "forecast": {"type": "bool", "default": False},
    "node_autoscaler": {"type": "bool", "default": False},
    "cache_url": {"type": "str", "no_log": True, "fallback": (env_fallback, ["GATEHOUSE_CACHE_URL"])},
    "cache_seconds": {"type": "int", "default": LIFETIME_SECONDS},
    "until": {"type": "str", "choices": [*GOALS]},
    "since": {"type": "str"},
    "timeout": {"type": "int", "default": 3600},
    "interval": {"type": "int", "default": 5},
    "query": {"type": "str"},
    "cursor": {"type": "dict"},
}
CONSTRAINTS: JSON = {
    "required_by": {"until": ["job_ids"], "since": ["until"]},
    "mutually_exclusive": [("until", "subject")],
}
_SEARCH_OPTIONS = ("deployment", "job_ids", "subject", "namespace_prefix", "label_domain", "services")


def run(task: Task) -> JSON:
    params = task.params
    require_seconds(params, cache_seconds=0, timeout=0, interval=1)
    answer = compile_query(params["query"])
    cache = JobCache(params["cache_url"], params["cache_seconds"], task.warn)
    search = JobSearch(**{name: params[name] for name in _SEARCH_OPTIONS}, user_label=params["user_label"] or None)
    report = JobReport(search, cache, params["node_autoscaler"], params["forecast"])
    if params["until"] is None:
        return answer({"jobs": report.read(task.cluster), "cache": cache.state})

    if params["cursor"]:
        watch = Watch(**params["cursor"])
        time.sleep(max(0, min(params["interval"], watch.deadline - time.time())))
    else:
        watch = Watch(params["until"], time.time() + params["timeout"], parse_since(params["since"]))
    result = poll(report, lambda: task.cluster, watch)
    return result if "cursor" in result else answer(result | {"cache": cache.state})


def main() -> None:
    run_module(OPTIONS, run, **CONSTRAINTS)


if __name__ == "__main__":
    main()
