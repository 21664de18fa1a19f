#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: queues
short_description: Create the shared queues from budgets
version_added: 0.1.0
author: The gatehouse.kueue contributors (!UNKNOWN)
description:
  - Creates a ClusterQueue for each partition, its flavors and admission checks, and three WorkloadPriorityClasses. It
    repairs drift in them, and waits for the queues to be Active.
  - It deletes the partitions, flavors and checks that it made and that are no longer declared, once nothing uses them.
  - Then it publishes their names in the cluster, where every deployment reads them.
  - A queue that someone stopped stays stopped, with a warning. Lowering a budget evicts nothing.
extends_documentation_fragment:
  - gatehouse.kueue._connection
  - gatehouse.kueue._attributes
options:
  deployment:
    description: The deployment that owns the cluster. The task fails if the cluster's record names another.
    type: str
    required: true
  queues:
    description: V(runners), V(sandboxes) and any further partitions, as M(gatehouse.kueue.budget_info) takes them.
    type: dict
    required: true
  name_prefix:
    description: The start of the names of the queues, classes, flavor and namespace labels.
    type: str
    default: hawk
  quotas_only:
    description: Change the quotas of the ClusterQueues, which must exist with these flavors, and nothing else.
    type: bool
    default: false
  overwrite_quotas:
    description: Go on although a quota was edited by hand since it was last applied.
    type: bool
    default: false
  strand_work:
    description: Go on although waiting work could then never be admitted.
    type: bool
    default: false
  exceed_budget:
    description: Go on although new flavors could admit work beside what still runs in the old ones.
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
flavors:
  description: For each partition that names flavors, their C(name) and C(budget), in order.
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

from ..module_utils._base.errors import raise_faults
from ..module_utils._base.names import name_faults
from ..module_utils._base.objects import JSON
from ..module_utils._boundary.task import Task, run_module
from ..module_utils._features.queues.review import Confirmed
from ..module_utils._features.queues.run import SharedQueues
from ..module_utils._site.names import DEFAULT_NAME_PREFIX, QueueNames, name_prefix_faults
from ..module_utils._site.queues.inventory.budgets import budget_warnings, parse_budgets

OPTIONS: JSON = {
    "deployment": {"type": "str", "required": True},
    "queues": {"type": "dict", "required": True},
    "name_prefix": {"type": "str", "default": DEFAULT_NAME_PREFIX},
    "quotas_only": {"type": "bool", "default": False},
    "overwrite_quotas": {"type": "bool", "default": False},
    "strand_work": {"type": "bool", "default": False},
    "exceed_budget": {"type": "bool", "default": False},
    "after_controller": {"type": "bool", "default": False},
    "adopt": {"type": "bool", "default": False},
    "timeout": {"type": "int", "default": 300},
}


def run(task: Task) -> JSON:
    params = task.params
    owner, prefix = params["deployment"], params["name_prefix"]
    raise_faults(name_faults("deployment", owner), name_prefix_faults("name_prefix", prefix))
    partitions = parse_budgets(params["queues"])
    for warning in budget_warnings(partitions):
        task.warn(warning)
    confirmed = Confirmed(params["adopt"], params["overwrite_quotas"], params["strand_work"], params["exceed_budget"])
    queues = SharedQueues(task.writer, owner, QueueNames(prefix), partitions, confirmed, params["timeout"], task.warn)
    return (
        queues.change_quotas() if params["quotas_only"] else queues.ensure(after_controller=params["after_controller"])
    )


def main() -> None:
    run_module(OPTIONS, run)


if __name__ == "__main__":
    main()
