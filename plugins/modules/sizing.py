#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: sizing
short_description: Measure Kueue's controller under a backlog, and recommend its memory
version_added: 0.1.0
author: The gatehouse.kueue contributors (!UNKNOWN)
description:
  - Parks suspended Jobs and gated Pods under two test queues that have no quota, and holds them there. It then runs the
    checks of M(gatehouse.kueue.canary), and restarts the controller.
  - It removes all that it made, also after a failure, and then waits for an unbroken healthy period. What a killed run
    left is removed by the next.
  - Memory is read from C(metrics.k8s.io). Where that gives no reading, the result says so and recommends nothing.
  - In check mode it checks the cluster and the permissions, and reports each step as not run.
notes:
  - The step C(prepare) removes what a killed run left, and reads the memory at rest. C(park) creates the backlog, at
    most about 1,000 ahead of Kueue, and fails if the webhook lets one through. C(hold) reads memory and restarts every
    two seconds, and fails if part of the backlog stops waiting. C(admission) runs the canary's checks.
  - The step C(restart) deletes all of the controller's Pods, and times how long until the webhook answers and a Job is
    admitted. C(watch) repeats C(hold) for at most two minutes. C(remove) deletes the namespaces and then the queues,
    and strips no finalizer. In C(settle), a restart, an unready Pod or a failed read starts the healthy period again.
  - From C(park) to C(watch), the run fails if the controller restarts by itself, loses a Pod, or reaches 90% of its
    memory limit. It then goes on with C(remove) and C(settle).
  - The backlog can have up to 100,000 Jobs and Pods, and its Pods need Kueue's Pod integration. They suit no node, so
    they could not run even if admitted. Every object's name starts with C(gatehouse-sizing). While the backlog exists,
    the doctor reports it as work that can never be admitted, and an uninstall is refused.
  - Memory is the working set of the largest replica, so a peak between two readings of the metrics server is missed.
    The recommended request and limit are rounded up to 256Mi, and are at least 512Mi. The result says nothing of
    budgets, running work, churn or GPUs.
extends_documentation_fragment:
  - gatehouse.kueue._connection
  - gatehouse.kueue._attributes
  - gatehouse.kueue._options.lease
options:
  deployment:
    description: The deployment that owns the cluster.
    type: str
    required: true
  production:
    description:
      - Whether it is a production deployment. Then O(confirm) must name it.
      - So it must if any other deployment of the cluster is production, which each is unless its host in the inventory
        has C(kueue_production=false).
    type: bool
    default: true
  confirm:
    description: The owners whose clusters may be loaded although they have production.
    type: list
    elements: str
    default: []
  jobs:
    description: How many suspended Jobs to park.
    type: int
    default: 100
  pods:
    description: How many gated Pods to park.
    type: int
    default: 9900
  namespaces:
    description: How many namespaces to spread them over, half for each kind.
    type: int
    default: 200
  hold_seconds:
    description: How long to hold the backlog.
    type: int
    default: 1200
  restart:
    description:
      - Restart the controller under the backlog. Enrolled namespaces in the whole cluster refuse new work meanwhile.
      - Someone else's controller is never restarted.
    type: bool
    default: true
  healthy_seconds:
    description: How long the controller must stay healthy once the backlog has gone.
    type: int
    default: 600
  clean_up_only:
    description: Only remove what a killed run left.
    type: bool
    default: false
  timeout:
    description: The seconds after which a step that gets no further fails.
    type: int
    default: 600
  interval:
    description: The seconds between two lines of progress.
    type: int
    default: 10
  canary_image:
    description: As O(gatehouse.kueue.canary#module:image). The backlog names it too, and never pulls it.
    type: str
    default: registry.k8s.io/pause:3.10
  canary_pod:
    description: Merged over the spec of each Pod, in the checks and in the backlog.
    type: dict
    default: {}
  canary_sandbox_values:
    description: As O(gatehouse.kueue.canary#module:sandbox_values).
    type: dict
    default: {}
  canary_timeout:
    description: Seconds to wait for each of the checks.
    type: int
    default: 300
  helm_binary:
    description: Helm 3 or 4, as a name on the PATH or as a path.
    type: str
    default: helm
  _inventory:
    description: Private to the collection's action plugin.
    type: dict
  cursor:
    description: Private. The action plugin passes it from one poll to the next.
    type: dict
"""

EXAMPLES = r"""
- name: Size the controller for twice the default backlog
  gatehouse.kueue.sizing:
    deployment: staging
    production: false
    pods: 19900
"""

RETURN = r"""
steps:
  description: Each step, as V(passed), V(failed) or V(not run).
  returned: unless refused
  type: dict
  sample: {prepare: passed, park: passed, hold: failed, admission: not run}
backlog:
  description: The C(jobs), C(pods), C(namespaces) and C(hold_seconds) that were asked for.
  returned: &measured with O(clean_up_only=false), unless refused
  type: dict
version:
  description: Kueue's version.
  returned: *measured
  type: str
checks:
  description: The outcome of each of the canary's checks.
  returned: *measured
  type: dict
memory:
  description: The largest reading as C(peak) and as C(peak_by_step), the C(limit), and why it was C(not_measured).
  returned: *measured
  type: dict
restarts:
  description: How often the controller restarted without being asked to.
  returned: *measured
  type: int
oom_kills:
  description: How many of those restarts were for lack of memory.
  returned: *measured
  type: int
cold_start:
  description:
    - The seconds from deleting the controller's Pods until a new one's webhook answered (C(webhook_seconds)) and until
      it admitted a Job (C(admission_seconds)). Null without a restart.
  returned: *measured
  type: dict
recommended_resources:
  description: A value for C(kueue_controller_resources). Null unless the whole backlog was held and measured.
  returned: *measured
  type: dict
  sample: {requests: {memory: 1536Mi}, limits: {memory: 2Gi}}
not_established:
  description: What this run says nothing about.
  returned: *measured
  type: list
  elements: str
history:
  description: The last 200 lines of progress.
  returned: always
  type: list
  elements: str
"""

from ..module_utils._base.objects import JSON
from ..module_utils._boundary.task import Task, run_module
from ..module_utils._features.sizing.rules.backlog import Backlog
from ..module_utils._features.sizing.rules.cursor import Cursor
from ..module_utils._features.sizing.rules.request import SizingRequest, production_beside
from ..module_utils._features.sizing.run import poll, start
from ..module_utils._hawk.canary.objects import DEFAULT_IMAGE, CanarySettings
from ..module_utils._hawk.sandboxes.chart import has_sandbox_chart
from ..module_utils._helm.command import Helm
from ..module_utils._kube import Writer
from ..module_utils._records.store import read_deployment_records

OPTIONS: JSON = {
    "deployment": {"type": "str", "required": True},
    "production": {"type": "bool", "default": True},
    "confirm": {"type": "list", "elements": "str", "default": []},
    "jobs": {"type": "int", "default": 100},
    "pods": {"type": "int", "default": 9900},
    "namespaces": {"type": "int", "default": 200},
    "hold_seconds": {"type": "int", "default": 1200},
    "restart": {"type": "bool", "default": True},
    "healthy_seconds": {"type": "int", "default": 600},
    "clean_up_only": {"type": "bool", "default": False},
    "timeout": {"type": "int", "default": 600},
    "interval": {"type": "int", "default": 10},
    "canary_image": {"type": "str", "default": DEFAULT_IMAGE},
    "canary_pod": {"type": "dict", "default": {}},
    "canary_sandbox_values": {"type": "dict", "default": {}},
    "canary_timeout": {"type": "int", "default": 300},
    "helm_binary": {"type": "str", "default": "helm"},
    "lease_seconds": {"type": "int", "default": 60},
    "cursor": {"type": "dict"},
    "_inventory": {"type": "dict"},
}


def run(task: Task) -> JSON:
    def connect() -> tuple[Writer, Helm]:
        return task.writer, Helm(task.cluster, params["helm_binary"])

    params = task.params
    request = _request(params)
    if params["cursor"]:
        return poll(connect, request, Cursor(**params["cursor"]))
    request.require_confirmed(production=params["production"], confirmed=params["confirm"])
    writer, _helm = connect()
    if (inventory := params["_inventory"]) and not request.clean_up_only:
        recorded = (record.deployment for record in read_deployment_records(task.cluster))
        beside = production_beside(request.deployment, recorded, inventory)
        request.require_confirmed(production=False, confirmed=params["confirm"], beside=beside)
    return start(writer, request, task.warn)


def _request(params: JSON) -> SizingRequest:
    canary = CanarySettings(
        image=params["canary_image"],
        pod=params["canary_pod"],
        sandbox=params["canary_sandbox_values"],
        outage_drill=False,
        extra_checks="",
        has_sandbox_chart=has_sandbox_chart(),
    )
    return SizingRequest(
        deployment=params["deployment"],
        backlog=Backlog(params["jobs"], params["pods"], params["namespaces"]),
        hold_seconds=params["hold_seconds"],
        healthy_seconds=params["healthy_seconds"],
        restart=params["restart"],
        clean_up_only=params["clean_up_only"],
        timeout=params["timeout"],
        interval=params["interval"],
        lease_seconds=params["lease_seconds"],
        canary=canary,
        canary_timeout=params["canary_timeout"],
    )


def main() -> None:
    run_module(OPTIONS, run)


if __name__ == "__main__":
    main()
