#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: gated_job
short_description: Dispatch a Job, RayCluster or TrainJob, and gate, open, hold or remove it
version_added: 0.1.0
author: The gatehouse.kueue contributors (!UNKNOWN)
description:
  - The definition comes from the job's author, and all other options from a trusted caller. The author's labels are
    dropped, and so is whatever else could choose a queue, a project or a priority.
  - In Kueue mode the job gets its project's queue. The gate is the annotation C(kueue.x-k8s.io/admission-gated-by), the
    hold is the Workload's C(spec.active), and only Kueue writes C(spec.suspend). In plain mode that serves both.
  - No call starts a job while Pods of its earlier run remain. To keep Kueue from restarting an evicted one beside them,
    its queue needs C(gated_jobs), whose AdmissionCheck each call with O(state=open) approves. The timekeeper
    approves it too.
  - It does not wait for admission. Repeat the task until RV(status) is V(Admitted).
  - A RayJob that selects an existing cluster gets no queue, and cannot be gated or held.
notes:
  - The definition loses, at any depth, all labels but O(keep_labels), and the annotations of Kueue and of this
    collection and C(ma/project-name). Kueue's topology requests, C(kueue.x-k8s.io/podset-*), stay. It also loses owner
    references, finalizers, the spec's C(suspend), C(managedBy), C(selector) and C(manualSelector), and an entry in
    Kueue's name in a TrainJob's C(runtimePatches).
  - A name is refused if it belongs to another project's job, to a job with another spec, or to an object that this
    module did not create.
  - In Kueue mode, no job is created if its queue is not found, if Kueue does not manage the namespace, or if Kueue
    lacks the kind's integration, the feature gate C(AdmissionGatedBy) or the priority class. Nor is a job created gated
    or held in a queue with concurrent admission.
  - An approval lasts until the next eviction, so work that waits for quota starts by itself. While old Pods remain,
    also those of a deleted job of the same name, a call fails with V(PodsRemain) and can be retried.
  - In plain mode, it first sends the dry run of a Job that has no queue. It fails with V(KueueTakesOver) if Kueue would
    manage that Job, and with V(ProbeForbidden) if the dry run is forbidden. A cluster without Kueue passes.
  - A RayCluster gets a warning if Kueue's C(waitForPodsReady) is on, because one slow worker would evict it. A group
    without C(rayStartParams) gets an empty one, since Kueue's webhook would otherwise make it invalid. As KubeRay
    requires, a name must begin with a letter, and have at most 53 characters for a RayCluster and 47 for a RayJob.
extends_documentation_fragment:
  - gatehouse.kueue._connection
  - gatehouse.kueue._attributes
  - gatehouse.kueue._options.cloudwatch
options:
  namespace:
    description: The job's namespace. One in the definition is ignored.
    type: str
    required: true
  state:
    description:
      - V(gated) creates the job without letting it start. It is refused for a job that has been opened.
      - V(open) lets it start, unless it is held, and creates it if it is missing.
      - V(absent) deletes it, and waits until its Workload has gone.
    type: str
    choices: [gated, open, absent]
    required: true
  held:
    description:
      - V(true) stops the job and frees its quota, and V(false) releases it. Left out, the switch stays as it is.
      - A job that someone else deactivated or suspended counts as held.
    type: bool
  definition:
    description:
      - The manifest, as a mapping or as YAML or JSON text. It is needed only to create the job.
      - Ansible templates what a task gives, so use O(definition_file) for what users wrote.
    type: raw
  definition_file:
    description: A YAML or JSON file with the manifest. It is read as data.
    type: path
  kind:
    description: The job's kind. The default is the definition's.
    type: str
    choices: [Job, RayCluster, TrainJob, RayJob]
  name:
    description: The job's name. The default is the definition's.
    type: str
  project:
    description:
      - The job's project. For a new job the default is the namespace's name.
      - If it is given, a job of another project is refused.
    type: str
  project_label:
    description:
      - A label of the definition, such as V(ma/project-name), that names the project. The author then picks the queue.
      - If the definition lacks it, O(project) holds. If both are there, they must agree.
    type: str
  runtimes:
    description: The training runtimes that a new TrainJob may use. Left out, it may use any.
    type: list
    elements: dict
    suboptions:
      kind:
        description: The runtime's kind.
        type: str
        choices: [ClusterTrainingRuntime, TrainingRuntime]
        default: ClusterTrainingRuntime
      name:
        description: The runtime's name.
        type: str
        required: true
  require_readmission_gate:
    description:
      - Refuse to start a job in Kueue mode unless its queue has C(gated_jobs).
      - The default is V(true) for a TrainJob, and V(false) for the other kinds.
    type: bool
  admission_lease:
    description:
      - The Lease of whatever approves restarts in the caller's place, as namespace/name. V(timekeeper) is short for
        V(gatehouse-kueue/timekeeper), which M(gatehouse.kueue.timekeeper) renews.
      - While it is missing or stale, RV(capabilities) says no, and O(require_readmission_gate) refuses a start.
    type: str
    version_added: 0.3.0
  template:
    description: The name of a project's queue, in which C({project}) stands for the project.
    type: str
    default: ma-{project}
  overrides:
    description: For some projects, a queue name that takes the template's place.
    type: dict
    default: {}
  deployment:
    description: If given, its toggle in the cluster chooses the mode of a new job. On is Kueue mode, and off is plain.
    type: str
  mode:
    description:
      - The mode that the job must have. One that was started in the other is refused.
      - Left out, a job that exists keeps its mode, and a new one gets Kueue mode unless O(deployment) is switched off.
    type: str
    choices: [kueue, plain]
  priority_class:
    description:
      - The WorkloadPriorityClass of a new job in Kueue mode.
      - Without one Kueue would go by the Pods' C(priorityClassName), so that is dropped.
    type: str
  labels:
    description: Labels for a new job, from the caller. They are not put on its Pods.
    type: dict
    default: {}
  keep_labels:
    description: The keys of the author's labels that may stay, on the job and in its templates.
    type: list
    elements: str
    default: []
  event_log:
    description: A file to which each failed queue check is appended, as in M(gatehouse.kueue.project_queue_info).
    type: path
  timeout:
    description: How many seconds to wait for Kueue at each step, such as making the Workload or stopping a held job.
    type: int
    default: 60
"""

EXAMPLES = r"""
- name: Create the job, but keep it from starting
  gatehouse.kueue.gated_job:
    deployment: staging
    namespace: ml-jobs
    project: vision
    definition_file: /srv/uploads/train.yml
    name: train
    state: gated

- name: Let it start, and wait until it has
  gatehouse.kueue.gated_job:
    namespace: ml-jobs
    kind: Job
    name: train
    state: open
  register: job
  until: not job.queued | default(job.retryable)
  retries: 60

- name: Stop it for now
  gatehouse.kueue.gated_job:
    namespace: ml-jobs
    kind: Job
    name: train
    state: open
    held: true
"""

RETURN = r"""
status:
  description: V(Queued) in Kueue mode or V(Suspended) in plain mode, and then V(Admitted), V(Finished) or V(Absent).
  returned: success
  type: str
reason:
  description:
    - V(AwaitingAdmission) when queued, V(Gated) or V(Held) when suspended, V(Succeeded) or V(Failed) when finished.
      Once admitted it is V(ClusterAdmitted) for a RayCluster, and V(Admitted) for the other kinds.
    - A failure may have V(KueueQueueNotFound), V(KueueQueueCheckFailed), V(PodsRemain), V(ModeChanged),
      V(NoReadmissionGate), V(KueueTakesOver) or V(ProbeForbidden).
  returned: success, and those failures
  type: str
queued:
  description: Whether RV(status) is V(Queued).
  returned: success
  type: bool
gated:
  description: Whether it has yet to be opened.
  returned: success
  type: bool
held:
  description: Whether it is held.
  returned: success
  type: bool
mode:
  description: V(kueue) or V(plain).
  returned: when the job exists
  type: str
project:
  description: Its project.
  returned: when the job exists
  type: str
queue:
  description: Its LocalQueue, or null in plain mode.
  returned: when the job exists
  type: str
workload:
  description: The name of its Workload. It is null in plain mode, and once the job has finished.
  returned: when the job exists
  type: str
message:
  description: What Kueue last said of a queued job's quota. Often it has said nothing.
  returned: when the job exists
  type: str
admissions:
  description: How often it has been admitted, or in plain mode started. A second run has a higher count than the first.
  returned: when the job exists
  type: int
capabilities:
  description:
    - C(readmission_gate) has C(supported), which is true if Kueue waits for an approval before each start, and a
      C(reason). In plain mode it is false, since none is needed. A stale O(admission_lease) makes it false too.
  returned: when the job exists
  type: dict
dropped:
  description: The path of each label, annotation and field that was taken from the definition.
  returned: when the job is created
  type: list
  elements: str
  sample: [metadata.labels.kueue.x-k8s.io/queue-name]
remaining_pods:
  description: The Pods of the earlier run that have not gone yet.
  returned: with O(state=absent), and with the reason V(PodsRemain)
  type: list
  elements: str
retryable:
  description: Whether the same call may succeed later without a change of configuration.
  returned: failure
  type: bool
event:
  description: The C(kueue_project_queue) event, as in M(gatehouse.kueue.project_queue_info).
  returned: when the queue's check failed or found no queue
  type: dict
changes:
  description: What was changed, one object each.
  returned: once the cluster was reached
  type: list
  elements: str
"""

from ..module_utils._base.documents import parse_mapping, read_data_file
from ..module_utils._base.objects import JSON
from ..module_utils._boundary.project_options import QUEUE_CHECK_OPTIONS, queue_check_of
from ..module_utils._boundary.task import Task, run_module
from ..module_utils._features.gated.job import GatedJob
from ..module_utils._features.gated.rules.order import RUNTIME_KINDS, parse_order
from ..module_utils._features.gated.run import dispatch, saying_whether_to_retry

OPTIONS: JSON = {
    **QUEUE_CHECK_OPTIONS,
    "state": {"type": "str", "choices": ["gated", "open", "absent"], "required": True},
    "held": {"type": "bool"},
    "definition": {"type": "raw"},
    "definition_file": {"type": "path"},
    "kind": {"type": "str", "choices": ["Job", "RayCluster", "TrainJob", "RayJob"]},
    "name": {"type": "str"},
    "mode": {"type": "str", "choices": ["kueue", "plain"]},
    "priority_class": {"type": "str"},
    "labels": {"type": "dict", "default": {}},
    "keep_labels": {"type": "list", "elements": "str", "default": []},
    "project_label": {"type": "str"},
    "runtimes": {
        "type": "list",
        "elements": "dict",
        "options": {
            "kind": {"type": "str", "choices": [*RUNTIME_KINDS], "default": RUNTIME_KINDS[0]},
            "name": {"type": "str", "required": True},
        },
    },
    "require_readmission_gate": {"type": "bool"},
    "admission_lease": {"type": "str"},
    "timeout": {"type": "int", "default": 60},
}
CONSTRAINTS: JSON = {"mutually_exclusive": [("definition", "definition_file"), ("deployment", "mode")]}


def run(task: Task) -> JSON:
    with saying_whether_to_retry():
        order = parse_order(task.params, *_definition(task.params))
        queue_check = queue_check_of(task, order.project)
        return dispatch(GatedJob(order, queue_check, lambda: task.writer, task.params["timeout"], task.warn))


def _definition(params: JSON) -> tuple[JSON | None, str]:
    """The job's definition, and what messages call it."""
    given = params["definition"]
    if params["definition_file"]:
        return read_data_file(params["definition_file"], "definition_file"), "definition_file"
    return parse_mapping(given, "definition") if isinstance(given, str) else given, "definition"


def main() -> None:
    run_module(OPTIONS, run, **CONSTRAINTS)


if __name__ == "__main__":
    main()
