#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: canary
short_description: Check with a few tiny Pods that Kueue queues, orders and admits work
version_added: 0.1.0
author: The gatehouse.kueue contributors (!UNKNOWN)
description:
  - The live checks of the rollout's canary stage. They run in scratch namespaces and queues, which are removed again,
    so real work and the shared budgets are untouched.
  - Jobs are submitted as M(gatehouse.kueue.runner) does it, and the service as M(gatehouse.kueue.sandbox) does. Without
    the optional sandbox package, a plain StatefulSet stands in.
  - The Pods meet the restricted Pod Security level. They run as a fixed user, unless the cluster refuses that.
  - Whatever M(gatehouse.kueue.telemetry) has set up in the cluster is checked too.
  - The checks are skipped while the cluster remembers that they passed for this controller and these options.
  - In check mode they are reported as not run.
notes:
  - Each Pod requests 10m of CPU and 16Mi, and belongs to the deployment C(gatehouse-canary). The next run removes what
    a killed one left.
extends_documentation_fragment:
  - gatehouse.kueue._connection
  - gatehouse.kueue._attributes
  - gatehouse.kueue._options.lease
options:
  deployment:
    description: The deployment that runs the checks.
    type: str
    required: true
  state:
    description: V(checked) runs the checks. V(remembered) stores that they, and any of your own, have passed.
    type: str
    choices: [checked, remembered]
    default: checked
  fingerprint:
    description: With O(state=remembered), the RV(fingerprint) that the checks returned.
    type: str
  image:
    description: An image that idles until it is stopped, and can run as a user other than root.
    type: str
    default: registry.k8s.io/pause:3.10
  pod:
    description: Merged over the spec of each canary Pod, for tolerations, a node selector or pull secrets.
    type: dict
    default: {}
  sandbox_values:
    description: Merged over the values of the canary's sandbox, such as C(corednsImage) for a mirror.
    type: dict
    default: {}
  outage_drill:
    description: Also stop the controller for a moment. Enrolled namespaces in the whole cluster refuse new work then.
    type: bool
    default: false
  extra_checks:
    description: Any text that identifies your own checks. When it changes, what was remembered no longer counts.
    type: str
    default: ""
  helm_binary:
    description: Helm 3 or 4, as a name on the PATH or as a path.
    type: str
    default: helm
  timeout:
    description: Seconds to wait for each step.
    type: int
    default: 300
"""

EXAMPLES = r"""
- name: Run the live checks
  gatehouse.kueue.canary:
    deployment: staging
    pod:
      tolerations:
        - {key: batch, operator: Exists}
"""

RETURN = r"""
checks:
  description: Each check, as V(passed), V(failed) or V(not run).
  returned: with O(state=checked)
  type: dict
  sample: {scan: passed, priority: passed, outage: not run}
remembered:
  description: Whether the checks were skipped because they had passed before.
  returned: success, with O(state=checked)
  type: bool
ran:
  description: Whether the checks ran.
  returned: success, with O(state=checked)
  type: bool
fingerprint:
  description: Identifies what was checked.
  returned: success, with O(state=checked)
  type: str
unchecked:
  description: What these options leave unchecked.
  returned: success, with O(state=checked)
  type: list
  elements: str
"""

from ..module_utils._base.objects import JSON
from ..module_utils._boundary.task import Task, prefetches, run_module
from ..module_utils._features.rollout.canary import remember_canary, run_canary
from ..module_utils._hawk.canary.objects import DEFAULT_IMAGE, CanarySettings
from ..module_utils._hawk.sandboxes.chart import has_sandbox_chart
from ..module_utils._helm.command import Helm

OPTIONS: JSON = {
    "deployment": {"type": "str", "required": True},
    "state": {"type": "str", "choices": ["checked", "remembered"], "default": "checked"},
    "fingerprint": {"type": "str"},
    "image": {"type": "str", "default": DEFAULT_IMAGE},
    "pod": {"type": "dict", "default": {}},
    "sandbox_values": {"type": "dict", "default": {}},
    "outage_drill": {"type": "bool", "default": False},
    "extra_checks": {"type": "str", "default": ""},
    "helm_binary": {"type": "str", "default": "helm"},
    "timeout": {"type": "int", "default": 300},
    "lease_seconds": {"type": "int", "default": 60},
}
CONSTRAINTS: JSON = {"required_if": [("state", "remembered", ["fingerprint"])]}


@prefetches
def run(task: Task) -> JSON:
    params = task.params
    if params["state"] == "remembered":
        remember_canary(task.writer, params["deployment"], params["fingerprint"])
        return {}
    settings = CanarySettings(
        image=params["image"],
        pod=params["pod"],
        sandbox=params["sandbox_values"],
        outage_drill=params["outage_drill"],
        extra_checks=params["extra_checks"],
        has_sandbox_chart=has_sandbox_chart(),
    )
    helm = Helm(task.cluster, params["helm_binary"])
    return run_canary(task.writer, helm, settings, timeout=params["timeout"], lease_seconds=params["lease_seconds"])


def main() -> None:
    run_module(OPTIONS, run, **CONSTRAINTS)


if __name__ == "__main__":
    main()
