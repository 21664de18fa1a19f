#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: budget_info
short_description: Check budgets, and work out what Kueue would charge for a Pod
version_added: 0.1.0
author: The gatehouse.kueue contributors (!UNKNOWN)
description:
  - Validates and normalises the budget of each queue, and tells for each shape what Kueue would charge and how
    many fit at once.
  - Fails on an invalid budget, and on a shape that can never be admitted or that no node or NodePool could run. A
    budget above capacity only warns.
  - Needs neither a cluster nor the C(kubernetes) package unless O(check_cluster=true), and never needs Kueue.
notes:
  - A budget can list any resource, also one that Kueue's configuration derives. Amounts are compared by their exact
    value. CPU is counted in thousandths, and bytes and extended resources are whole. A plain number for memory means
    bytes, so a small one warns.
  - A proposal adds up the unfinished Pods that are on a node, and rounds up to whole CPUs, GiB and units. It is never
    smaller than a declared shape, 1 CPU or 1Gi.
  - A Job or CronJob is charged for the smaller of C(parallelism) and C(completions), and a StatefulSet or Deployment
    for its C(replicas). A shape fails if it is larger than the budget, requests a resource without a budget, requests
    more than its own limit, or breaks a LimitRange. One that is charged nothing, or fits only in part, warns.
  - Charges follow the installed version of Kueue, or else the default one. From 0.17.7, 0.18.3 and 0.19.0 on, a
    pod-level limit stands in for a missing pod-level request. From 0.18.7 and 0.19.3 on, a container's limit goes
    before a LimitRange's default request, as in the real Pod. From 0.18.10 and 0.19.6 on, a pod-level request counts as
    no less than the containers' peak, and an excluded resource still yields the outputs of its transformation.
  - Nodes are checked as if they were empty, by allocatable resources, node selector, required node affinity and taints.
    Cordoned and unready nodes count. A queue that has shapes is compared with the nodes and NodePools that suit one of
    them. A missing RuntimeClass fails.
  - Tolerations include those of the flavor and the RuntimeClass, and the two that every Pod gets for unready and
    unreachable nodes. No API shows whether the admission plugin ExtendedResourceToleration is on, so a shape that
    depends on it gets a warning.
  - A label that a shape selects must be set by the NodePool, or be one that Karpenter and its provider know, which
    C(eks.amazonaws.com/nodegroup) is not. A label that may be from a newer release or another provider gets a warning.
  - NodePools are checked by requirements, labels, taints and limits. Instance size comes from the CPU, memory and GPU
    count labels of Karpenter for AWS and Azure and of EKS Auto Mode, and from the instance category on AWS. It is never
    taken from the name of an instance type or family. An instance with exactly the requested CPU or memory is too
    small.
  - RV(unchecked) names a NodePool that has no limit for a resource. It also names a shape that fits no present node, if
    a NodePool allows it, another autoscaler runs, or there are no nodes.
  - Subnet addresses are counted at one for each Pod, with each queue full of the shape that gives the most Pods.
  - With O(check_cluster=true) it lists Nodes, NodePools and the LimitRanges of the shapes' namespaces. It gets
    RuntimeClasses, ClusterQueues, and ConfigMaps in C(gatehouse-kueue), C(kube-system) and Kueue's namespace. A
    proposal also lists Namespaces and Pods. A read that fails or is forbidden fails the task.
extends_documentation_fragment:
  - gatehouse.kueue._connection
  - gatehouse.kueue._attributes.info
options:
  queues:
    description:
      - The queues, as M(gatehouse.kueue.queues) takes them. A shape fits if its queue has or can borrow enough.
      - If it is left out or empty and O(check_cluster=true), the live budgets of the published ClusterQueues are used.
    type: dict
  flavors:
    description: The flavors that O(queues) lists by name, as for M(gatehouse.kueue.queues).
    type: dict
  cohorts:
    description: As M(gatehouse.kueue.queues) takes them. With O(check_cluster=true), other people's queues lend too.
    type: dict
  manifests:
    description: As M(gatehouse.kueue.queues) takes them. Their ClusterQueues count beside O(queues).
    type: raw
  name_prefix:
    description: As M(gatehouse.kueue.queues) takes it.
    type: str
  shapes:
    description:
      - For each queue, a list of pod specs, pod templates, or manifests of a Pod, Job, CronJob, StatefulSet or
        Deployment.
      - With O(check_cluster=true), a shape that has C(metadata.namespace) gets the LimitRanges of that namespace.
    type: dict
  check_cluster:
    description:
      - Add what the cluster adds to a charge, which is RuntimeClass overhead, LimitRange defaults and the resource
        settings of its Kueue.
      - Also compare budgets and shapes with the nodes and with Karpenter's NodePools.
    type: bool
    default: false
  account_limits:
    description:
      - Ceilings of the cloud account, as whole numbers under the keys C(vcpus), C(gpus) and C(subnet_addresses).
      - Each is optional. Comparing with them needs no cluster.
    type: dict
  aws_region:
    description:
      - Ask AWS in this region for the C(vcpus) and C(subnet_addresses) that O(account_limits) leaves out. That needs
        O(check_cluster=true), the package C(boto3), and credentials that it finds.
      - C(vcpus) is the sum of the On-Demand and Spot quotas of the instance families that the nodes have or a NodePool
        lists. C(subnet_addresses) is the number of free addresses in the nodes' subnets.
      - A figure that cannot be read is listed in RV(unchecked).
    type: str
  node_autoscaler:
    description:
      - Whether something other than Karpenter adds nodes. If so, a shape that fits no present node is listed in
        RV(unchecked) and does not fail.
      - By default this is true where the Cluster Autoscaler keeps its status ConfigMap in C(kube-system).
    type: bool
  propose:
    description:
      - Return RV(proposed_queues), worked out from the Pods that run now. Needs O(check_cluster=true). An empty
        mapping takes the defaults.
      - The key C(namespaces) gives each queue a list of namespace names, with shell wildcards. Where the patterns
        of both match, the longer one wins. A queue without a list takes the namespaces whose admission role or
        C(app.kubernetes.io/component) label is C(runner) or C(sandbox).
      - The key C(headroom_percent) is how much to add, 20 by default.
    type: dict
  variable_prefix:
    description: Goes before an option's name in messages, so that a role can have them name its own variables.
    type: str
    default: ""
"""

EXAMPLES = r"""
- name: See how many runners fit, without a cluster
  gatehouse.kueue.budget_info:
    queues:
      runners: {cpu: 64, memory: 512Gi}
      sandboxes: {cpu: 400, memory: 1600Gi, nvidia.com/gpu: 8}
    shapes:
      runners:
        - containers:
            - name: runner
              resources:
                limits: {cpu: 2, memory: 16Gi}
  register: budgets

- name: Check a manifest against the live budgets, the nodes and the account
  gatehouse.kueue.budget_info:
    check_cluster: true
    shapes:
      sandboxes:
        - "{{ lookup('ansible.builtin.file', 'database.yaml') | from_yaml }}"
    account_limits: {vcpus: 1024, gpus: 8, subnet_addresses: 4000}

- name: Propose budgets from what runs now
  gatehouse.kueue.budget_info:
    check_cluster: true
    propose:
      namespaces:
        runners: [inspect-*]
        sandboxes: [inspect-*-s]
      headroom_percent: 50
  register: proposal
"""

RETURN = r"""
queues:
  description: The budgets that were checked, in Kubernetes' canonical spelling. Empty if none was given or published.
  returned: unless the input is malformed or a read failed
  type: dict
  sample: {runners: {cpu: "64", memory: 512Gi}, sandboxes: {cpu: "400", memory: 1600Gi}}
flavors:
  description: For each queue that names flavors, their C(name) and C(budget), in order. RV(queues) has the sums.
  returned: unless the input is malformed or a read failed
  type: dict
shapes:
  description: For each queue that has shapes, a list in the order given, with these keys in each entry.
  returned: unless the input is malformed or a read failed
  type: dict
  contains:
    name:
      description: The manifest's name, or null.
      type: str
    pods:
      description: How many Pods it runs at once.
      type: int
    requests:
      description: What Kueue would charge for all of those Pods, as quantity strings.
      type: dict
    uncovered:
      description: The resources that it requests and the budget lacks.
      type: list
      elements: str
    fit:
      description: How many fit the budget at once. Null if there is no budget, or if it is charged nothing.
      type: int
    limited_by:
      description: The resource that runs out first, or null.
      type: str
capacity:
  description: What is above capacity. Each warning is also shown, and each error fails the task.
  returned: unless the input is malformed or a read failed
  type: list
  elements: dict
  contains:
    check:
      description: V(nodes), V(karpenter) or V(account).
      type: str
    severity:
      description: V(warning) or V(error).
      type: str
    message:
      description: What was found, and what to do.
      type: str
    partition:
      description: The queue's key in O(queues), or null if it concerns the budgets together.
      type: str
    resource:
      description: The resource, or null.
      type: str
account_limits:
  description: The C(vcpus), C(gpus) and C(subnet_addresses) that were compared with. One that is not known is null.
  returned: unless the input is malformed or a read failed
  type: dict
proposed_queues:
  description: Budgets that admit the Pods that run now and each shape, in the form of O(queues).
  returned: when O(propose) is given
  type: dict
unchecked:
  description: One short sentence for each thing that could not be checked.
  returned: unless the input is malformed or a read failed
  type: list
  elements: str
  sample: ["No NodePool was checked: the cluster has no Karpenter."]
faults:
  description: Each fault in the input, and each reason why a shape cannot work.
  returned: when the input is refused
  type: list
  elements: str
"""

from ..module_utils._base.objects import JSON
from ..module_utils._boundary.task import Task, prefetches, run_module
from ..module_utils._features.budget_review.rules.request import BudgetRequest
from ..module_utils._features.budget_review.run import review_budgets

OPTIONS: JSON = {
    "queues": {"type": "dict"},
    "flavors": {"type": "dict"},
    "cohorts": {"type": "dict"},
    "manifests": {"type": "raw"},
    "name_prefix": {"type": "str"},
    "shapes": {"type": "dict"},
    "check_cluster": {"type": "bool", "default": False},
    "account_limits": {"type": "dict"},
    "aws_region": {"type": "str"},
    "node_autoscaler": {"type": "bool"},
    "propose": {"type": "dict"},
    "variable_prefix": {"type": "str", "default": ""},
}


@prefetches
def run(task: Task) -> JSON:
    request = BudgetRequest.parse(task.params)
    return review_budgets(task.cluster if task.params["check_cluster"] else None, request, task.warn)


def main() -> None:
    run_module(OPTIONS, run)


if __name__ == "__main__":
    main()
