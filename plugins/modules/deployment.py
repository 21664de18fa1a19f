#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: deployment
short_description: Switch a deployment's admission on or off, or roll it back
version_added: 0.1.0
author: The gatehouse.kueue contributors (!UNKNOWN)
description:
  - The toggle is a record in the cluster. Each submission reads it, and it governs the standing namespaces.
  - It affects only what comes next. No Job that exists is suspended, released or stranded.
  - Switching off needs nothing from Kueue, and removes no label and no LocalQueue.
  - After switching, it asks the API server whether a new Job in the standing namespaces queues or passes, and fails
    unless that is shown. See RV(proof).
extends_documentation_fragment:
  - gatehouse.kueue._connection
  - gatehouse.kueue._attributes
  - gatehouse.kueue._options.log
  - gatehouse.kueue._options.confirmations
options:
  deployment:
    description: The deployment.
    type: str
    required: true
    aliases: [name]
  state:
    description:
      - V(enabled) enrols O(namespaces) and new submissions. It needs the install stage to have passed.
      - With V(disabled), new work that names no queue runs as if Kueue were absent. What waits is still admitted.
      - V(unstated) is for an inventory that does not say. It keeps admission off, and fails if it is on.
      - V(rolled_back) is like V(disabled), and also refuses V(enabled) until it is given the rollback's id.
      - V(resuming) switches nothing. It starts a longer run that is to lift a rollback. A further rollback then takes
        a new id, and so stops that run.
    type: str
    choices: [enabled, disabled, unstated, rolled_back, resuming]
    required: true
  namespaces:
    description:
      - With V(enabled), the standing namespaces, as M(gatehouse.kueue.enrollment) takes them.
      - V(rolled_back) finds them in the cluster. It also covers those given here that have lost their label.
    type: list
    elements: raw
    default: []
  withdraw_unlisted:
    description:
      - With V(enabled), take out the namespaces that an earlier such call listed and that O(namespaces) no longer
        has. Others stay enrolled, with a warning. If O(namespaces) is empty, that needs O(remove=true).
    type: bool
    default: false
  projects:
    description: With V(enabled), the projects of each namespace, as M(gatehouse.kueue.project_queues) takes them.
    type: dict
    default: {}
  project_queue_template:
    description: The name of a project's LocalQueue.
    type: str
    default: ma-{project}
  project_queue_overrides:
    description: For some projects, a LocalQueue name that takes the template's place.
    type: dict
    default: {}
  resume_after_rollback:
    description: The ids of the rollbacks that V(enabled) and V(resuming) may lift.
    type: list
    elements: str
    default: []
  rollback_id:
    description: The id for a new rollback, so that a fleet can share one. Never give a constant. The default is random.
    type: str
  namespace_prefix:
    description: The start of its job namespaces' names. The default is what is stored, or else V(inspect).
    type: str
  label_domain:
    description: The domain of its Job labels. The default is what is stored, or else V(inspect-ai.metr.org).
    type: str
  local_queue:
    description: The LocalQueue in its standing namespaces. The default is what is stored, or else V(default).
    type: str
  external_submitter:
    description: Whether another system submits its jobs. The default is what is stored, or else V(false).
    type: bool
  external_submitter_off:
    description: With V(rolled_back), confirms that the external submitter's own switch is off.
    type: bool
    default: false
  must_exist:
    description:
      - With V(rolled_back), fail and write nothing if the cluster has no trace of the deployment. The playbook sets
        this for a host whose inventory has admission on.
    type: bool
    default: false
    version_added: 0.2.0
  prove:
    description: Private. A rollback switches every host off without the proof, and then calls this again with it.
    type: bool
    default: true
    version_added: 0.2.0
  planned_install:
    description:
      - In check mode, judge as if Kueue were installed with these of the owner's settings, as the rollout's plan gives
        them. Otherwise ignored.
    type: dict
"""

EXAMPLES = r"""
- name: Switch admission on
  gatehouse.kueue.deployment:
    deployment: staging
    state: enabled
    namespaces:
      - {name: team-a, role: runner}

- name: Roll it back
  gatehouse.kueue.deployment:
    deployment: staging
    state: rolled_back
    reason: Jobs wait beside free nodes
"""

RETURN = r"""
admission_enabled:
  description: The toggle. The other keys of the record are returned too, as in M(gatehouse.kueue.deployment_info).
  returned: success
  type: bool
switched_on:
  description: Whether this task turned admission from off to on.
  returned: success, and failure after the switch
  type: bool
rollback_id:
  description: The id of the rollback that is in force, or null.
  returned: success, and when refused because of a rollback
  type: str
still_enrolling:
  description: Whether it is rolled back while its external submitter is not confirmed to be off.
  returned: success
  type: bool
proof:
  description: What the API server showed of up to 16 standing namespaces. Null in check mode, and with V(resuming).
  returned: success, and when the proof does not hold
  type: dict
  version_added: 0.2.0
  contains:
    expected:
      description: What a new Job should do, V(queues) or V(passes).
      type: str
    holds:
      description: Whether each namespace that was probed showed that.
      type: bool
    namespace_count:
      description: How many standing namespaces there are.
      type: int
    by_dry_run:
      description: The namespaces in which a dry run of a Job showed it.
      type: list
      elements: str
    by_configuration:
      description: Those in which no Job could be tried, and Kueue's webhook configurations and the switch showed it.
      type: list
      elements: str
    failed:
      description: Those that showed something else, or nothing.
      type: list
      elements: str
    unproven:
      description: What no dry run has confirmed, and why.
      type: list
      elements: str
deployments:
  description: The deployments that the cluster has.
  returned: when refused because of O(must_exist)
  type: list
  elements: str
  version_added: 0.2.0
work:
  description: The work that enrolling would capture, as in M(gatehouse.kueue.enrollment).
  returned: when refused because of work
  type: list
  elements: dict
changes:
  description: What was changed, one object each.
  returned: once the cluster was reached
  type: list
  elements: str
"""

from collections.abc import Collection
from functools import partial

from ..module_utils._base.errors import GatehouseError
from ..module_utils._base.objects import JSON
from ..module_utils._boundary.log_options import LOG_OPTIONS
from ..module_utils._boundary.review_options import CONFIRMATION_OPTIONS
from ..module_utils._boundary.task import Task, prefetches, run_module
from ..module_utils._changes.enrollment.rules import names_in
from ..module_utils._changes.turns import in_enrollment_turn
from ..module_utils._features.admission.describe import toggle_report
from ..module_utils._features.admission.prove import require_proof
from ..module_utils._features.admission.run import (
    announce_resume,
    planned_record,
    roll_back,
    switch_off,
    switch_off_reads,
    switch_on,
    switch_on_reads,
)
from ..module_utils._features.projects.run import NewQueues
from ..module_utils._inventory.namespaces import parse_namespaces, roles_of
from ..module_utils._inventory.projects import DEFAULT_TEMPLATE, queues_of_settings
from ..module_utils._inventory.settings import ProjectSettings
from ..module_utils._records.records import DeploymentRecord
from ..module_utils._records.toggle import DeploymentSettings

OPTIONS: JSON = {
    "deployment": {"type": "str", "required": True, "aliases": ["name"]},
    "state": {
        "type": "str",
        "choices": ["enabled", "disabled", "unstated", "rolled_back", "resuming"],
        "required": True,
    },
    "namespaces": {"type": "list", "elements": "raw", "default": []},
    "withdraw_unlisted": {"type": "bool", "default": False},
    "projects": {"type": "dict", "default": {}},
    "project_queue_template": {"type": "str", "default": DEFAULT_TEMPLATE},
    "project_queue_overrides": {"type": "dict", "default": {}},
    "resume_after_rollback": {"type": "list", "elements": "str", "default": []},
    "rollback_id": {"type": "str"},
    "namespace_prefix": {"type": "str"},
    "label_domain": {"type": "str"},
    "local_queue": {"type": "str"},
    "external_submitter": {"type": "bool"},
    "external_submitter_off": {"type": "bool", "default": False},
    "must_exist": {"type": "bool", "default": False},
    "prove": {"type": "bool", "default": True},
    "planned_install": {"type": "dict"},
    **CONFIRMATION_OPTIONS,
    **LOG_OPTIONS,
}


@prefetches
def run(task: Task) -> JSON:
    params = task.params
    description = DeploymentSettings(
        deployment=params["deployment"],
        namespace_prefix=params["namespace_prefix"],
        label_domain=params["label_domain"],
        local_queue=params["local_queue"],
        external_submitter=params["external_submitter"],
    )
    if params["state"] == "enabled":
        return _enable(task, description)
    writer, named = task.writer, names_in(params["namespaces"]) if params["state"] == "rolled_back" else []
    with task.cluster.prefetched(*switch_off_reads(task.cluster, description.deployment, named, proves=_proves(task))):
        if params["state"] == "resuming":
            record = announce_resume(writer, description, params["resume_after_rollback"])
        elif params["state"] == "rolled_back":
            record = roll_back(
                writer,
                description,
                reason=params["reason"],
                rollback_id=params["rollback_id"],
                external_submitter_off=params["external_submitter_off"],
                must_exist=params["must_exist"],
                named=named,
            )
        else:
            is_asked_for = params["state"] == "disabled"
            record = switch_off(writer, description, task.review, reason=params["reason"], is_asked_for=is_asked_for)
        return _proven(task, record, named, switched_on=False)


def _enable(task: Task, description: DeploymentSettings) -> JSON:
    params, deployment = task.params, description.deployment
    namespaces = parse_namespaces(params["namespaces"], "namespaces", listed=params["withdraw_unlisted"])
    queues = queues_of_settings(ProjectSettings.of(params))
    plan = params["planned_install"] if task.check_mode else None
    writer, cluster = task.writer, task.cluster
    reads = switch_on_reads(cluster, deployment, namespaces)
    with cluster.prefetched(*reads):
        planned = planned_record(cluster, plan) if plan else None
        project_queues = NewQueues(cluster, deployment, queues, roles_of(namespaces), planned)
        enable = partial(
            switch_on,
            writer,
            description,
            namespaces,
            reason=params["reason"],
            resume_ids=params["resume_after_rollback"],
            planned=planned,
            withdraw_unlisted=params["withdraw_unlisted"],
            review=task.review,
            warn=task.warn,
        )
        record, switched_on = in_enrollment_turn(writer, deployment, enable, reads)
        project_queues.create(writer, switched_on=switched_on)
        project_queues.warn_of_unlisted(task.warn)
        return _proven(task, record, (), switched_on=switched_on)


def _proves(task: Task) -> bool:
    return task.params["prove"] and task.params["state"] != "resuming" and not task.check_mode


def _proven(task: Task, record: DeploymentRecord | None, named: Collection[str], *, switched_on: bool) -> JSON:
    report = toggle_report(task.params["deployment"], record) | {"switched_on": switched_on, "proof": None}
    if record is None or not _proves(task):
        return report
    try:
        proof = require_proof(task.writer, record, named)
    except GatehouseError as error:
        error.details = report | error.details
        raise
    return report | {"proof": proof.as_result()}


def main() -> None:
    run_module(OPTIONS, run)


if __name__ == "__main__":
    main()
