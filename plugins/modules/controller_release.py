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
  - Before an upgrade it also checks versions, CRDs and memory, saves Kueue's objects, and rewrites those that
    the new version could not read. It refuses a change that would harm work, unless that is confirmed.
  - Under someone else's Kueue it only reads that one, and records it. With O(remove) it hands over a Kueue that the
    collection installed.
  - V(conclude) applies the chart once more if Helm did not finish, this time repeating each request that fails. It
    waits for the controller, and goes back to the last working revision if that does not become ready,
    or if work was evicted or escaped its queue.
extends_documentation_fragment:
  - gatehouse.kueue._connection
  - gatehouse.kueue._attributes
  - gatehouse.kueue._options.log
  - gatehouse.kueue._options.confirmations
options:
  step:
    description: Which side of the Helm task this is.
    type: str
    choices: [prepare, conclude]
    default: prepare
  settings:
    description: The controller role's variables, as M(gatehouse.kueue._settings) returns them.
    type: dict
    required: true
  lease_holder:
    description: The RV(lease_holder) that V(prepare) returned.
    type: str
  chart_folder:
    description: The folder in which V(prepare) left the chart and its values. It is removed.
    type: path
  helm_error:
    description: What Helm said, if it failed.
    type: str
  staging:
    description: For a production cluster, what the run tries on its other clusters first, from the rollout's plan.
    type: dict
  work_before:
    description: The RV(work_before) that V(prepare) returned.
    type: dict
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
work_before:
  description: Which work held quota and which waited before an upgrade.
  returned: when RV(helm) is not null
  type: dict
backup_path:
  description: The file in which Kueue's objects were saved before an upgrade.
  returned: before an upgrade
  type: str
broken_promises:
  description: What someone else's Kueue does otherwise than ours would, by name.
  returned: under someone else's Kueue
  type: dict
went_back_to:
  description: The revision that was applied again after a bad upgrade.
  returned: when the task failed, and going back worked
  type: int
"""


from pathlib import Path

from ..module_utils._base.objects import JSON
from ..module_utils._boundary.log_options import LOG_OPTIONS
from ..module_utils._boundary.mode import Mode
from ..module_utils._boundary.review_options import CONFIRMATION_OPTIONS
from ..module_utils._boundary.task import Task, prefetches, run_module
from ..module_utils._features.controller.external import adopt_controller
from ..module_utils._features.controller.plan import may_read_release, plan_from_record
from ..module_utils._features.controller.release import ControllerRelease, prepare_reads
from ..module_utils._features.controller.rules import WorkBefore
from ..module_utils._features.controller.staging import StagedChart
from ..module_utils._helm.command import Helm
from ..module_utils._inventory.controller.compatibility import require_supported
from ..module_utils._inventory.controller.spec import parse_controller_spec
from ..module_utils._inventory.settings import ControllerSettings, RolloutSettings
from ..module_utils._kueue.kinds import BATCH_KINDS
from ..module_utils._live.kueue_api import served_among
from ..module_utils._records.store import read_cluster_record

OPTIONS: JSON = {
    "step": {"type": "str", "choices": ["prepare", "conclude"], "default": "prepare"},
    "settings": {"type": "dict", "required": True},
    "lease_holder": {"type": "str"},
    "chart_folder": {"type": "path"},
    "helm_error": {"type": "str"},
    "staging": {"type": "dict"},
    "work_before": {"type": "dict"},
    **CONFIRMATION_OPTIONS,
    **LOG_OPTIONS,
}
CONSTRAINTS: JSON = {"required_if": [("step", "conclude", ["lease_holder", "chart_folder"])]}


@prefetches
def run(task: Task) -> JSON:
    params, settings = task.params, ControllerSettings.of(task.params["settings"])
    if settings.controller_external:
        rollout = RolloutSettings.if_evaluated(params["settings"])
        runs_canary = rollout is not None and rollout.rollout_stage in ("canary", "expand")
        return adopt_controller(task.writer, settings, task.review, task.warn, runs_canary=runs_canary)

    with task.cluster.prefetched(*prepare_reads(task.cluster, settings) if params["step"] == "prepare" else ()):
        return _manage_release(task, settings)


def _manage_release(task: Task, settings: ControllerSettings) -> JSON:
    params = task.params
    installed = read_cluster_record(task.cluster).controller
    served = served_among(task.cluster, BATCH_KINDS) if settings.integrations is None else []
    spec = parse_controller_spec(settings, installed.version if installed else None, served)
    require_supported(spec.version, settings, task.warn)
    for warning in spec.warnings:
        task.warn(warning)
    if task.mode is Mode.PLAN and not may_read_release(task.cluster, spec):
        return plan_from_record(task.writer, spec, settings.deployment, task.review, task.warn)
    helm = Helm(task.cluster, settings.helm_binary)
    release = ControllerRelease(task.writer, helm, spec, settings, task.review, task.warn)
    if params["step"] == "prepare":
        return release.prepare(params["staging"])
    work_before = WorkBefore(**params["work_before"]) if params["work_before"] else None
    chart = StagedChart(Path(params["chart_folder"]))
    return release.conclude(params["lease_holder"], chart, params["helm_error"], work_before)


def main() -> None:
    run_module(OPTIONS, run, **CONSTRAINTS)


if __name__ == "__main__":
    main()
