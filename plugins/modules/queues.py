#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: queues
short_description: Create the shared queues from budgets
version_added: 0.1.0
author: The gatehouse.kueue contributors (!UNKNOWN)
description:
  - Creates the ClusterQueues with their flavors, checks and cohorts, the WorkloadPriorityClasses, the objects of
    O(manifests) and the guardrails, and waits for the queues to be Active. docs/teams.md describes the options.
  - What a person has set on one of these objects is kept, or the task fails until O(overwrite_quotas=true).
  - It deletes what it made and is no longer declared, once nothing uses it. What it adopted is kept, and loses its
    marks. Either needs O(remove=true) if its option is empty, and so does deleting what someone held or edited.
  - Then it publishes their names in the cluster, where every deployment reads them.
  - A queue that someone stopped stays stopped, with a warning.
  - A change that would or may evict running work needs O(evict_work). Quotas are cut before any is raised.
notes:
  - A flavor has a C(name) and a C(budget). Its ResourceFlavor gets the name prefix, and queues that share a name must
    describe it alike. C(default) is the flavor of plain amounts. A budget may be zero, and a resource that only other
    flavors have is zero. If several flavors have a resource, set its C(borrowing_limit) and C(lending_limit) in each.
  - A flavor can have up to 8 each of C(node_labels), which select its nodes, C(node_taints), which work must tolerate,
    and C(tolerations), which Kueue adds to admitted work. The taints are not put on nodes. C(topology) lists node
    labels from the widest level to the narrowest, and needs C(node_labels).
  - Each of C(resource_groups) has amounts or flavors. A resource or a flavor is in one group only.
  - An entry of C(admission_checks) has a C(name), and applies to all flavors unless it lists C(flavors). With
    C(provisioning) it makes an AdmissionCheck and a ProvisioningRequestConfig. Without that, it names someone else's
    check, which must be Active.
  - The keys of C(provisioning) are C(class_name), by default C(best-effort-atomic-scale-up.autoscaling.x-k8s.io);
    C(parameters) for the autoscaler; C(managed_resources), so that Pods which request none of these are not held; and
    C(retry), whose C(count), C(base_seconds) and C(max_seconds) are 3, 60 and 1800 by default.
  - A queue's C(weight) is 1 by default. A cohort's name gets no prefix. A cohort takes amounts, flavors and limits as a
    queue does, but only one with a parent can have limits.
  - O(manifests) takes every kind but Workload. Each object gains a label and an annotation, and its spec stays as it
    is.
  - The check for stranded work covers every queue of the cohort, and held and gated work too. It treats a new budget of
    C(pods) as a lowered one.
extends_documentation_fragment:
  - gatehouse.kueue._connection
  - gatehouse.kueue._attributes
  - gatehouse.kueue._options.log
  - gatehouse.kueue._options.confirmations
options:
  deployment:
    description: The deployment that owns the cluster. The task fails if the cluster's record names another.
    type: str
    required: true
  queues:
    description:
      - The queues, by name. There must be one here or in O(manifests). docs/queues.md has examples.
      - Each maps resources to their nominal quotas, such as C(cpu) to V(64), and can have the keys below.
      - C(flavors) replaces the amounts with a list of kinds of node, in the order in which they fill. Each has a
        C(name) and a C(budget), and can have C(borrowing_limit), C(lending_limit) and the keys of an entry of
        O(flavors).
      - C(resource_groups) replaces them with a list of groups. Each has amounts or C(flavors), for resources of its
        own.
      - C(cohort) names the cohort in which it lends and borrows. C(borrowing_limit) and C(lending_limit) map resources
        to the most that it borrows and lends. C(weight) is its share under fair sharing, which any weight turns on.
      - C(preemption) has Kueue's policies, which are all V(Never) by default. C(withinClusterQueue) takes
        V(LowerPriority) or V(LowerOrNewerEqualPriority), and C(reclaimWithinCohort) takes V(LowerPriority) or V(Any).
        C(borrowWithinCohort) has a C(policy) of V(LowerPriority), and can have a C(maxPriorityThreshold).
      - C(queueing_strategy) is V(BestEffortFIFO), the default, or V(StrictFIFO).
      - C(admission_checks) lists up to eight checks. Each has a C(name), and can be limited to some C(flavors). A check
        with C(provisioning) is created here, and any other must exist. That takes C(class_name), C(managed_resources),
        C(parameters), and C(retry) with C(count), C(base_seconds) and C(max_seconds).
      - C(concurrent_admission) has a C(mode) of V(TryPreferredFlavors) or V(RetainFirstAdmission). The former can have
        a C(last_acceptable_flavor).
      - C(gated_jobs) adds the check with which M(gatehouse.kueue.gated_job) keeps two runs of a job apart.
      - C(max_run_time) and C(max_wait) are lengths such as V(12h), after which work is held. Services are spared
        unless C(limit_services) is true.
      - C(allowance) has the C(hours) of each resource for a C(period) of V(week) or V(month), in a C(timezone). Its
        C(then) says what follows when they are spent, which is V(warn), V(no_borrowing) or V(hold).
    type: dict
  flavors:
    description:
      - For each flavor, its C(node_labels), C(node_taints), C(tolerations) and C(topology), as in O(queues).
      - A queue then lists it with only its C(name) and C(budget). One that no queue lists is not created.
    type: dict
    default: {}
  cohorts:
    description: For each cohort that has any, its C(parent), its own quota and its C(weight).
    type: dict
    default: {}
  quota_windows:
    description:
      - Times in which some of O(queues) have other quotas, as docs/time.md describes. The task gives the queues those
        of the present moment, and records the windows for the timekeeper.
    type: raw
    default: []
    version_added: 0.3.0
  at:
    description: In check mode, the moment to work out the quotas for, such as V(2027-03-05T18:00:00+01:00).
    type: str
    version_added: 0.3.0
  priority_classes:
    description: Classes beside low, medium and high, each with a C(value) and the C(namespaces) that may use it.
    type: dict
    default: {}
  manifests:
    description: Kueue's own objects, or their text, to apply as they are written.
    type: raw
    default: []
  guardrails:
    description:
      - V(off), or V(warn) or V(deny) to have the cluster object to work and queues that break the rules.
      - Without it, only a priority class that lists namespaces is enforced. Deleting the others needs O(remove=true).
    type: raw
  namespaces:
    description:
      - For some deployments, all their standing namespaces, as M(gatehouse.kueue.enrollment) takes them.
      - When a queue goes, their namespaces in it move to the queue that is given here, or else are taken out.
      - Any other move to another queue is only reviewed. M(gatehouse.kueue.deployment) makes it.
    type: dict
    default: {}
  name_prefix:
    description: The start of the names of the queues, classes, flavor and namespace labels.
    type: str
    default: hawk
  quotas_only:
    description: Change the quotas of the ClusterQueues, which must exist with these flavors, and nothing else.
    type: bool
    default: false
  after_controller:
    description: In check mode, take it that the controller role will have turned on the feature gates that are needed.
    type: bool
    default: false
  adopt:
    description: Take over queues and classes of these names that someone else created. A queue keeps its flavors.
    type: bool
    default: false
  timekeeper:
    description:
      - With V(auto), the cluster gets the timekeeper's CronJob if it has a rule over time, or with O(status_publish).
      - With V(cron_job) it always does. With V(external) it never does, and you run M(gatehouse.kueue.timekeeper).
    type: str
    choices: [auto, cron_job, external]
    default: auto
    version_added: 0.3.0
  timekeeper_image:
    description: The CronJob's image. It needs Python 3.11 or newer and the time zone database, and no package.
    type: str
    default: python:3.13-slim
    version_added: 0.3.0
  timekeeper_minutes:
    description: The minutes from one pass of the timekeeper to the next, from 1 to 30.
    type: int
    default: 1
    version_added: 0.3.0
  timekeeper_pod:
    description: Laid over the spec of the timekeeper's Pods, for a placement or an image pull secret.
    type: dict
    default: {}
    version_added: 0.3.0
  timekeeper_prometheus:
    description:
      - Where the CronJob counts the queues' use against their allowances.
      - It takes a C(token), C(password) or C(ca.crt) from the Secret C(gatehouse-kueue/gatehouse-timekeeper).
    type: dict
    version_added: 0.3.0
    suboptions:
      url:
        description: Prometheus' address from within the cluster, up to C(/api/v1).
        type: str
        default: ""
      username:
        description: The user, for basic authentication.
        type: str
        default: ""
      tenant:
        description: The value of the header C(X-Scope-OrgID).
        type: str
        default: ""
      labels:
        description: The labels of this cluster's series, where Prometheus holds several clusters.
        type: dict
        default: {}
  status_publish:
    description: Have the timekeeper write on each waiting job, as an Event, why it waits.
    type: bool
    default: false
    version_added: 0.3.0
  status_publish_limit:
    description: The most such Events that one pass writes.
    type: int
    default: 200
    version_added: 0.3.0
  timeout:
    description: Seconds to wait for the queues to be Active.
    type: int
    default: 300
"""

EXAMPLES = r"""
- name: Create the queues
  gatehouse.kueue.queues:
    deployment: production
    queues:
      runners: {cpu: 64, memory: 512Gi}
      sandboxes: {cpu: 400, memory: 1600Gi, nvidia.com/gpu: 8}
"""

RETURN = r"""
queues:
  description: The budgets, each summed over its flavors, with each quantity in its canonical spelling.
  returned: success
  type: dict
windows:
  description: The names of the quota windows that are open, and so count in RV(queues).
  returned: success
  type: list
  elements: str
  version_added: 0.3.0
flavors:
  description: For each queue that names flavors, their C(name) and C(budget), in order.
  returned: success
  type: dict
destinations:
  description: The published C(name_prefix), C(flavor), C(cluster_queues) and C(priority_classes).
  returned: success
  type: dict
excess:
  description:
    - Each C(queue) whose work holds more than its lowered budget, with the C(excess) and the C(holders).
    - A queue with several flavors has one entry for each such C(flavor).
  returned: success
  type: list
  elements: dict
stranded:
  description: The waiting work that the new budget could never admit.
  returned: when refused for that reason
  type: list
  elements: dict
stopped:
  description: The ClusterQueues that someone has stopped.
  returned: success
  type: list
  elements: str
changes:
  description: What was changed, one object each.
  returned: once the cluster was reached
  type: list
  elements: str
  sample: [update ClusterQueue hawk-runners]
"""

from ..module_utils._base.errors import InvalidInput, raise_faults
from ..module_utils._base.moments import parse_moment
from ..module_utils._base.names import name_faults
from ..module_utils._base.objects import JSON
from ..module_utils._boundary import timekeeper_pod
from ..module_utils._boundary.log_options import LOG_OPTIONS
from ..module_utils._boundary.review_options import CONFIRMATION_OPTIONS
from ..module_utils._boundary.task import Task, prefetches, run_module
from ..module_utils._boundary.timekeeper_options import TIMEKEEPER_OPTIONS
from ..module_utils._changes.turns import in_queues_turn
from ..module_utils._features.queues.run import SharedQueues
from ..module_utils._features.timekeeper.schedule import TimekeeperSchedule
from ..module_utils._inventory.declaration import Declaration
from ..module_utils._inventory.namespaces import parse_namespaces
from ..module_utils._inventory.settings import TimekeeperSettings
from ..module_utils._inventory.timekeeper import timekeeper_faults
from ..module_utils._records.names import DEFAULT_NAME_PREFIX, name_prefix_faults

OPTIONS: JSON = {
    "deployment": {"type": "str", "required": True},
    "queues": {"type": "dict"},
    "flavors": {"type": "dict", "default": {}},
    "cohorts": {"type": "dict", "default": {}},
    "quota_windows": {"type": "raw", "default": []},
    "at": {"type": "str"},
    "priority_classes": {"type": "dict", "default": {}},
    "manifests": {"type": "raw", "default": []},
    "guardrails": {"type": "raw"},
    "namespaces": {"type": "dict", "default": {}},
    "name_prefix": {"type": "str", "default": DEFAULT_NAME_PREFIX},
    "quotas_only": {"type": "bool", "default": False},
    "after_controller": {"type": "bool", "default": False},
    "adopt": {"type": "bool", "default": False},
    "timeout": {"type": "int", "default": 300},
    **TIMEKEEPER_OPTIONS,
    **CONFIRMATION_OPTIONS,
    **LOG_OPTIONS,
}


@prefetches
def run(task: Task) -> JSON:
    params = task.params
    owner, prefix = params["deployment"], params["name_prefix"]
    timekeeper = TimekeeperSettings.of(params)
    raise_faults(
        name_faults("deployment", owner), name_prefix_faults("name_prefix", prefix), timekeeper_faults(timekeeper)
    )
    if params["at"] and not task.check_mode:
        raise InvalidInput("at is set, and a real run gives the queues their quotas of now. Use check mode with it.")
    moment = parse_moment(params["at"], "at") if params["at"] else None
    declared = Declaration.parse(params)
    declared.require_queue()
    listed = {name: parse_namespaces(each, f"namespaces.{name}") for name, each in params["namespaces"].items()}
    for warning in declared.warnings():
        task.warn(warning)
    queues = SharedQueues(
        task.writer, owner, declared, task.review, params["timeout"], task.warn, adopt=params["adopt"], moment=moment
    )
    schedule = TimekeeperSchedule(
        task.writer,
        task.review,
        task.warn,
        timekeeper,
        declared,
        timekeeper_pod.__name__,
        params["timekeeper_prometheus"],
    )

    def apply() -> JSON:
        write_schedule = schedule.prepare()
        if params["quotas_only"]:
            result = queues.change_quotas()
        else:
            result = queues.ensure(listed, after_controller=params["after_controller"])
        write_schedule()
        return result

    return in_queues_turn(task.writer, apply, queues.reads(quotas_only=params["quotas_only"]))


def main() -> None:
    run_module(OPTIONS, run)


if __name__ == "__main__":
    main()
