#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: controller_release
short_description: The steps of the controller role before and after Helm
version_added: 0.1.0
author: The gatehouse.kueue contributors (!UNKNOWN)
description:
  - Private to the role gatehouse.kueue.controller. Use that role.
  - V(prepare) refuses a second owner and someone else's Kueue, recovers a release that a killed run left pending,
    undoes hand edits, and says whether the chart has to be installed.
  - V(conclude) waits for the controller, and goes back to the last working revision if it does not become ready.
extends_documentation_fragment:
  - gatehouse.kueue._connection
  - gatehouse.kueue._attributes
options:
  step:
    description: Which side of the Helm task this is.
    type: str
    choices: [prepare, conclude]
    default: prepare
  settings:
    description: The controller role's variables, as M(gatehouse.kueue.settings) returns them.
    type: dict
    required: true
  lease_holder:
    description: The RV(lease_holder) that V(prepare) returned.
    type: str
  helm_error:
    description: What Helm said, if it failed.
    type: str
"""

EXAMPLES = r"""
- name: Install Kueue through the role, which calls this module
  ansible.builtin.import_role:
    name: gatehouse.kueue.controller
"""

RETURN = r"""
helm:
  description: What to give kubernetes.core.helm, or null if nothing is left to do.
  returned: success
  type: dict
lease_holder:
  description: Identifies this run as the holder of the controller's Lease.
  returned: when RV(helm) is not null
  type: str
went_back_to:
  description: The revision that was applied again after a bad upgrade.
  returned: when the task failed, and going back worked
  type: int
"""

from ..module_utils._helm.command import Helm
from ..module_utils._json import JSON
from ..module_utils._model.controller_spec import parse_controller_spec
from ..module_utils._model.variables import PREFIX
from ..module_utils._module import Task, run_module
from ..module_utils._ops.controller_release import ControllerRelease

OPTIONS: JSON = {
    "step": {"type": "str", "choices": ["prepare", "conclude"], "default": "prepare"},
    "settings": {"type": "dict", "required": True},
    "lease_holder": {"type": "str"},
    "helm_error": {"type": "str"},
}


def run(task: Task) -> JSON:
    settings = task.params["settings"]
    spec = parse_controller_spec(settings, PREFIX)
    for warning in spec.warnings:
        task.warn(warning)
    release = ControllerRelease(
        writer=task.writer,
        helm=Helm(task.cluster.target, settings["helm_binary"]),
        spec=spec,
        owner=settings["deployment"],
        timeout=settings["controller_timeout"],
        lease_seconds=settings["controller_lease_seconds"],
    )
    if task.params["step"] == "prepare":
        return release.prepare()
    return release.conclude(task.params["lease_holder"], task.params["helm_error"])


def main() -> None:
    run_module(OPTIONS, run, required_if=[("step", "conclude", ["lease_holder"])])


if __name__ == "__main__":
    main()
