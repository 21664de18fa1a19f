#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: survey
short_description: Draft the variables for a cluster, from what is in it
version_added: 0.2.0
author: The gatehouse.kueue contributors (!UNKNOWN)
description:
  - Reads the nodes, NodePools, work and queues of a cluster, with or without Kueue, and writes a commented draft of
    the variables that would suit it. It writes nothing to the cluster.
  - The draft passes the checks of a rollout before it is written. What cannot be part of it is named in a comment.
notes:
  - It fails if a read is forbidden. It copies no Pod's image, command or environment, and marks text that Ansible would
    take for a template as C(!unsafe). In check mode it writes no file, and the diff shows the draft.
  - In a cluster without queues, the draft has admission on, and leaves only C(kueue_acknowledge_limits) to you. The
    budget is the nodes plus the NodePool limits, less the requests of the Pods that will not queue. A node counts if
    work that was seen can run there, or if it has an accelerator that no such work uses.
  - Nodes with accelerators get a flavor for each kind of accelerator and of capacity, by the labels of the clouds, of
    Karpenter and of the vendors, or else by instance type. Without any accelerator, each kind of capacity gets one.
  - With an autoscaler that has no limit, the budget is at least what batch work requests now, plus 20%. It is raised to
    fit a larger Job, since Kueue admits all of a Job's Pods at once. The rollout then warns that it is above the nodes.
  - The namespaces are those with Jobs, CronJobs or Pods that run to an end. The shapes
    are each CronJob and the largest of the other Jobs and Pods, also suspended and finished ones. A JobSet, a RayJob or
    the like is seen through the Jobs and Pods that it has at that moment.
  - Someone else's queues are drafted as C(kueue_manifests), and their Kueue must have its usual object names. For this
    collection's own queues, the controller's variables, classes, guardrails, projects and telemetry are not drafted.
  - Work is left out of the budget and the shapes if no node or NodePool could run it, unless O(node_autoscaler=true).
    It is left out of the shapes if its present queue could never admit it.
  - A namespace is left out if it has no batch work, belongs to one job or has Pods of a C(system-) priority, or if
    Kueue would stop work that runs there today. One of Kueue's objects is left out if it is being deleted, is not
    active, or needs a missing object.
extends_documentation_fragment:
  - gatehouse.kueue._connection
  - gatehouse.kueue._attributes
options:
  deployment:
    description: The deployment that the draft is for. It becomes the cluster's owner, unless the cluster has one.
    type: str
    required: true
  path:
    description: The file to write.
    type: path
    required: true
  host_name:
    description: Put this into the file's name, since several hosts write.
    type: str
  overwrite:
    description: Replace a file that holds something else. Otherwise that is refused.
    type: bool
    default: false
  node_autoscaler:
    description: Whether something adds nodes that is neither Karpenter nor detected as the Cluster Autoscaler.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Draft the variables of production
  gatehouse.kueue.survey:
    deployment: production
    path: /srv/fleet/host_vars/production.yml
"""

RETURN = r"""
survey:
  description: What the draft holds.
  returned: success
  type: dict
  contains:
    path:
      description: The file.
      type: str
    written:
      description: Whether the file holds the draft. In check mode it may not.
      type: bool
    command:
      description: The command that shows what a rollout of the draft would do.
      type: str
    cluster:
      description: The cluster's context and server.
      type: str
    cluster_id:
      description: The cluster's identity.
      type: str
    found:
      description: The queues that the cluster had. V(none), V(theirs), or V(ours) if this collection manages them.
      type: str
    queues:
      description: The budget of each queue, summed over its flavors.
      type: dict
    flavors:
      description: The C(name) and C(budget) of each flavor, for the queues that have named ones.
      type: dict
    cautions:
      description: A sentence for each thing to settle before the first rollout.
      type: list
      elements: str
    namespaces:
      description: The entries of C(kueue_namespaces).
      type: list
      elements: dict
    shapes:
      description: How many shapes each queue has.
      type: dict
    admission_enabled:
      description: Whether the draft has admission on.
      type: bool
    broken_promises:
      description: What the draft accepts of someone else's Kueue.
      type: list
      elements: str
    left_out:
      description: A sentence for each piece of work, namespace or object that the draft passes over.
      type: list
      elements: str
"""

from ..module_utils._base.files import output_paths
from ..module_utils._base.objects import JSON
from ..module_utils._boundary.task import Task, prefetches, run_module
from ..module_utils._features.survey.run import survey

OPTIONS: JSON = {
    "deployment": {"type": "str", "required": True},
    "path": {"type": "path", "required": True},
    "host_name": {"type": "str"},
    "overwrite": {"type": "bool", "default": False},
    "node_autoscaler": {"type": "bool", "default": False},
}


@prefetches
def run(task: Task) -> JSON:
    params = task.params
    (path,) = output_paths({"kueue_survey_path": params["path"]}, params["host_name"]).values()
    choices = {name: params[name] for name in ("overwrite", "node_autoscaler")}
    return {"survey": survey(task.occasional_writer, params["deployment"], path, **choices)}


def main() -> None:
    run_module(OPTIONS, run)


if __name__ == "__main__":
    main()
