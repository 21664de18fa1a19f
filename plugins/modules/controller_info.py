#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: controller_info
short_description: Report whether Kueue's controller is ready and healthy
version_added: 0.1.0
author: The gatehouse.kueue contributors (!UNKNOWN)
description:
  - Ready means that only the Deployment's newest Pods run, and that the webhook answers a server-side dry run.
  - A controller that is down is a result, and no failure unless you ask for one. A read that fails is a failure.
extends_documentation_fragment:
  - gatehouse.kueue._connection
  - gatehouse.kueue._attributes.info
options:
  namespace:
    description: The controller's namespace. The default is the one that Kueue's webhooks point to.
    type: str
  require_healthy:
    description: Fail unless the controller is healthy, with its faults as the message.
    type: bool
    default: false
    version_added: 0.2.0
"""

EXAMPLES = r"""
- name: Stop unless Kueue is healthy
  gatehouse.kueue.controller_info:
    require_healthy: true
"""

RETURN = r"""
installed:
  description: Whether the controller's Deployment exists.
  returned: success
  type: bool
ready:
  description: Whether it has rolled out and its webhook answers.
  returned: success
  type: bool
healthy:
  description: Whether RV(faults) is empty.
  returned: success
  type: bool
faults:
  description: What is wrong with readiness, the certificate, the APIServices or the capacity, one sentence each.
  returned: success
  type: list
  elements: str
namespace:
  description: The controller's namespace.
  returned: when installed
  type: str
version:
  description: Kueue's version.
  returned: when installed
  type: str
  sample: 0.19.4
replicas:
  description: How many Pods are wanted.
  returned: when installed
  type: int
ready_replicas:
  description: How many Pods are ready.
  returned: when installed
  type: int
restarts:
  description: The restarts of the present Pods, in all.
  returned: when installed
  type: int
oom_kills:
  description: How many of the present Pods last ended for lack of memory. Kubernetes keeps no earlier causes.
  returned: when installed
  type: int
webhook_answers:
  description:
    - Whether the dry run passed.
    - Null if the credentials may not create a ResourceFlavor. RV(ready) then goes by the Pods alone.
  returned: when installed
  type: bool
certificate:
  description:
    - C(expires_at), and a C(state) of V(valid), V(expiring), V(mismatched) or V(missing).
    - The state is V(unknown) if the Secret may not be read, or the cryptography package is absent.
  returned: when installed
  type: dict
api_services:
  description: Kueue's APIServices, each with C(name), C(available) and C(reason).
  returned: when installed
  type: list
  elements: dict
stored_versions:
  description: For each of Kueue's CRDs, the versions in which objects may be stored.
  returned: when installed
  type: dict
capacity:
  description: The number of C(workloads), the C(estimated_memory) for so many, and the C(memory_limit).
  returned: when installed
  type: dict
"""

from ..module_utils._base.errors import Refused
from ..module_utils._base.objects import JSON
from ..module_utils._boundary.task import Task, prefetches, run_module
from ..module_utils._live.controller.status import controller_report

OPTIONS: JSON = {"namespace": {"type": "str"}, "require_healthy": {"type": "bool", "default": False}}


@prefetches
def run(task: Task) -> JSON:
    report = controller_report(task.cluster, task.params["namespace"])
    if task.params["require_healthy"] and not report["healthy"]:
        raise Refused(" ".join(report["faults"]), **report)
    return report


def main() -> None:
    run_module(OPTIONS, run)


if __name__ == "__main__":
    main()
