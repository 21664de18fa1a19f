#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: deployment_info
short_description: Read a deployment's toggle, and its cluster's identity, owner and queues
version_added: 0.1.0
author: The gatehouse.kueue contributors (!UNKNOWN)
description:
  - Works on a cluster without Kueue, and while the controller is down.
  - A record that is lost or damaged is an error, which says how to rebuild it.
extends_documentation_fragment:
  - gatehouse.kueue._connection
  - gatehouse.kueue._attributes.info
options:
  deployment:
    description: The deployment.
    type: str
    required: true
    aliases: [name]
  remains:
    description: Also return RV(remains).
    type: bool
    default: false
  rebuilding:
    description: Private. A rollout, which rebuilds lost records, is given what is left of them and not an error.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Read the toggle, and the value for kueue_cluster_id
  gatehouse.kueue.deployment_info:
    deployment: production
  register: production
"""

RETURN = r"""
admission_enabled:
  description: The toggle. It is off for a deployment that has no record.
  returned: success
  type: bool
recorded:
  description: Whether the cluster has a record of this deployment.
  returned: success
  type: bool
changed_at:
  description: When the toggle last changed, in UTC.
  returned: success
  type: str
reason:
  description: Why it last changed.
  returned: success
  type: str
rollback:
  description: The rollback in force, with C(id), C(at), C(reason) and C(external_submitter_off), or null.
  returned: success
  type: dict
rollback_id:
  description: That rollback's id, or null.
  returned: success
  type: str
still_enrolling:
  description: Whether it is rolled back while its external submitter is not confirmed to be off.
  returned: success
  type: bool
external_submitter:
  description: Whether another system submits its jobs.
  returned: success
  type: bool
namespace_prefix:
  description: The start of its job namespaces' names.
  returned: success
  type: str
label_domain:
  description: The domain of its Job labels.
  returned: success
  type: str
local_queue:
  description: The name of the LocalQueue in its standing namespaces.
  returned: success
  type: str
namespaces:
  description: Its enrolled standing namespaces, each with C(name), C(role) and, if it was chosen, C(services).
  returned: success
  type: list
  elements: dict
cluster_id:
  description: The cluster's identity, the UID of its C(kube-system) namespace.
  returned: success
  type: str
owner:
  description: The deployment that owns the cluster, or null.
  returned: success
  type: str
destinations:
  description: The queues that the owner published, or null until the install stage has passed.
  returned: success
  type: dict
passed_stages:
  description: When the stages that the cluster remembers passed.
  returned: success
  type: dict
  sample: {install: "2026-03-02T09:14:07Z", canary: "2026-03-02T09:14:41Z"}
telemetry:
  description: Private. The telemetry that was set up.
  returned: with O(rebuilding=true), for the cluster's owner
  type: dict
remains:
  description:
    - C(waiting) and C(running) count its Workloads, as Kueue last wrote them into its LocalQueues.
    - C(work), C(can_still_enrol) and C(outage_blocks) list findings, each with C(what) and C(next).
  returned: with O(remains=true)
  type: dict
"""

from ..module_utils._base.errors import raise_faults
from ..module_utils._base.names import name_faults
from ..module_utils._base.objects import JSON
from ..module_utils._boundary.task import Task, prefetches, run_module
from ..module_utils._features.admission.describe import deployment_report

OPTIONS: JSON = {
    "deployment": {"type": "str", "required": True, "aliases": ["name"]},
    "remains": {"type": "bool", "default": False},
    "rebuilding": {"type": "bool", "default": False},
}


@prefetches
def run(task: Task) -> JSON:
    params = task.params
    raise_faults(name_faults("deployment", params["deployment"]))
    return deployment_report(
        task.cluster, params["deployment"], with_remains=params["remains"], rebuilding=params["rebuilding"]
    )


def main() -> None:
    run_module(OPTIONS, run)


if __name__ == "__main__":
    main()
