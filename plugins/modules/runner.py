#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: runner
short_description: Submit one job, through admission if its deployment has that on
version_added: 0.1.0
author: The gatehouse.kueue contributors (!UNKNOWN)
description:
  - Installs one Helm release that holds a job's namespaces, its service account and its Job. It does not wait for the
    Job to be admitted.
  - Reads the deployment's toggle from the cluster. With admission on, the namespaces are enrolled and the Job gets its
    queue and class. With admission off, or without Kueue, it makes a plain Job.
  - A finished or stopped job with the same id and subject is replaced. A repeat of a submission that has not finished
    changes nothing, and any other use of an id is refused until its job is deleted.
  - With only O(job_id) and O(job_subject), it resumes that subject's job as it was, with its own objects. Its priority
    is O(job_priority), or else that of its type.
  - With O(guard_enabled), it counts and installs under a Lease, so the limit holds across processes and machines.
  - The role C(gatehouse.kueue.submit) calls it with the inventory's variables.
notes:
  - The release is named after the job, in the deployment's namespace, which is created on first use. Beside its sandbox
    namespace, an eval-set or human-eval gets the Role C(<id>-priority-source), which allows C(get) on its own Job. The
    hook comes in the ConfigMap C(gatehouse-hook).
  - A scan is not retried, and the other types are retried 3 times. Exit code 78 from the first container fails the Job
    at once. A finished Job stays until the janitor removes its release. The template's C(restartPolicy) must be
    C(Never).
  - Runners and sandboxes get the annotations C(karpenter.sh/do-not-disrupt) and
    C(cluster-autoscaler.kubernetes.io/safe-to-evict), so that autoscalers leave them running, unless they set those
    themselves.
  - The keys of O(job_file) may also be the names of the role's variables. A Secret in O(job_resources) is stored in
    Helm's record, in the deployment's namespace. An image pull secret for sandboxes must go into their namespace.
  - A job that is replaced loses its sandboxes. It keeps its own objects if O(job_resources) is left out.
    A job that Hawk made can be resumed too, and a resume that was killed can be run again.
  - A submission that fails half-way removes what it had created. What a killed submitter left is replaced, unless its
    Job is complete enough to run.
  - At the guard's limit, the code in RV(problem) is C(outstanding_job_limit). The module renews its Lease, and
    withdraws its Job if it finds that it lost it. After a submitter dies, that subject's next job waits 20 seconds, or
    40 if it has the same id.
extends_documentation_fragment:
  - gatehouse.kueue._connection
  - gatehouse.kueue._attributes
  - gatehouse.kueue._options.naming
  - gatehouse.kueue._options.cloudwatch
requirements:
  - Helm 3.13 or newer, or Helm 4
options:
  job_id:
    description: Up to 43 lower-case letters, digits and inner hyphens. Required, here or in O(job_file).
    type: str
  job_type:
    description: V(eval-set), V(human-eval) or V(scan). A scan has no sandbox namespace. A new job needs it.
    type: str
  job_subject:
    description: The identity of the user who submits, as any text. Required, here or in O(job_file).
    type: str
  job_template:
    description:
      - The runner's pod template, or just its pod spec. A new job needs it, here or in O(job_file).
      - It may not have Kueue's labels or annotations, or name a service account.
    type: dict
  job_priority:
    description: V(low), V(medium) or V(high). A scan defaults to V(low), and the other types to V(medium).
    type: str
  job_force:
    description: Accept this one submission whatever the guard counts. A count that fails still fails the task.
    type: bool
  job_email:
    description: The user's address, for the annotation C(email).
    type: str
  job_human:
    description: Who works on a V(human-eval), for the label C(human). The default is the subject.
    type: str
  job_resources:
    description:
      - The ConfigMaps, Secrets, NetworkPolicies and CiliumNetworkPolicies that come and go with the job, as a list of
        manifests or as YAML text. What a Secret holds is never shown.
      - They go into the runner's namespace, or with C(metadata.namespace) set to V(sandboxes) into that of its
        sandboxes.
    type: raw
    version_added: 0.2.0
  job_file:
    description:
      - A YAML or JSON file with any of C(id), C(type), C(subject), C(template), C(priority), C(force), C(email),
        C(human) and C(resources).
      - It is read as data, so this is the way to pass text from users.
      - It cannot override an option. A value that differs between the two is refused.
    type: path
  deployment:
    description: The deployment that is submitted to, and the namespace that holds its releases.
    type: str
    required: true
  app_name:
    description: The value of C(app.kubernetes.io/name), and the start of the service account's name.
    type: str
    default: hawk
  sandbox_cluster_role:
    description:
      - A ClusterRole that the runner gets in its sandbox namespace. Without it, the release brings a Role that is
        enough for M(gatehouse.kueue.sandbox) and for running commands in the sandbox's Pods.
    type: str
  sandbox_admission:
    description: Whether Kueue admits each service of the job's sandboxes alone, or each sandbox as a whole.
    type: str
    choices: [service, whole]
    default: service
    version_added: 0.2.0
  runner_hook:
    description:
      - Whether a runner under admission gets the hook, which classifies what inspect-k8s-sandbox installs.
      - The hook sets E(PYTHONPATH). If the image sets that too, repeat its value in the template.
    type: bool
    default: true
    version_added: 0.2.0
  guard_enabled:
    description: Refuse the job when its subject already has O(limit) outstanding jobs in this deployment.
    type: bool
    default: false
  limit:
    description: The most outstanding jobs that one subject may have.
    type: int
    default: 128
  event_log:
    description: A file to which each rejected or forced decision is appended as one JSON line, except in check mode.
    type: path
  timeout:
    description: The most seconds to wait for a Lease, and for each step of removing the job that is replaced.
    type: int
    default: 180
  helm_binary:
    description: The Helm program. The default is C(helm) on the path.
    type: path
"""

EXAMPLES = r"""
- name: Submit a scan
  gatehouse.kueue.runner:
    deployment: production
    job_id: nightly-scan
    job_type: scan
    job_subject: auth0|abc123
    job_template:
      spec:
        containers:
          - name: runner
            image: registry.example.org/scanner:1.4
            resources:
              requests: {cpu: 2, memory: 16Gi}

- name: Submit what a user uploaded, as that user and within their limit
  gatehouse.kueue.runner:
    deployment: production
    job_subject: auth0|abc123
    job_file: /var/spool/jobs/1234.yml
    guard_enabled: true
    limit: 20
"""

RETURN = r"""
job_id:
  description: The name of the Job and of its Helm release.
  returned: success
  type: str
namespace:
  description: The runner's namespace.
  returned: success
  type: str
sandbox_namespace:
  description: The namespace for its sandboxes, or null for a scan.
  returned: success
  type: str
service_account:
  description: The runner's service account.
  returned: success
  type: str
enrolled:
  description: Whether the Job goes through admission.
  returned: success
  type: bool
queue:
  description: Its LocalQueue, or null.
  returned: success
  type: str
priority_class:
  description: Its WorkloadPriorityClass, or null.
  returned: success
  type: str
resumed:
  description: Whether it replaced a finished job.
  returned: success
  type: bool
hooked:
  description: Whether the runner has the hook.
  returned: success
  type: bool
decision:
  description: The guard's decision, with C(observed_count), C(limit) and C(event) as from C(submission_guard).
  returned: when the guard decided
  type: str
problem:
  description: Problem Details (RFC 9457). Status 429 is the limit, 503 a failed count, and 409 an id that is in use.
  returned: on those failures
  type: dict
changes:
  description: What was created and deleted.
  returned: when the cluster was reached
  type: list
  elements: str
"""

from contextlib import nullcontext
from functools import partial

from ..module_utils._base.documents import read_data_file
from ..module_utils._base.errors import InvalidInput
from ..module_utils._base.objects import JSON
from ..module_utils._boundary.event_options import EVENT_OPTIONS, event_log_of
from ..module_utils._boundary.job_options import NAMING_OPTIONS, site_of
from ..module_utils._boundary.task import Task, run_module
from ..module_utils._hawk.guard.rules import DEFAULT_LIMIT
from ..module_utils._hawk.guard.run import unavailable_on_failure
from ..module_utils._hawk.hook.code import hook_code
from ..module_utils._hawk.runners.own_objects import secret_words
from ..module_utils._hawk.runners.removal import REMOVAL_SECONDS
from ..module_utils._hawk.runners.submission import FIELDS, Submission, parse_submission
from ..module_utils._hawk.runners.submit import Guard, Submitter, read_admission
from ..module_utils._helm.command import Helm
from ..module_utils._records.names import DEFAULT_NAME_PREFIX

OPTIONS: JSON = {
    "job_id": {"type": "str"},
    "job_type": {"type": "str"},
    "job_subject": {"type": "str"},
    "job_template": {"type": "dict"},
    "job_priority": {"type": "str"},
    "job_force": {"type": "bool"},
    "job_email": {"type": "str"},
    "job_human": {"type": "str"},
    "job_resources": {"type": "raw"},
    "job_file": {"type": "path"},
    "deployment": {"type": "str", "required": True},
    **NAMING_OPTIONS,
    "app_name": {"type": "str", "default": DEFAULT_NAME_PREFIX},
    "sandbox_cluster_role": {"type": "str"},
    "sandbox_admission": {"type": "str", "choices": ["service", "whole"], "default": "service"},
    "runner_hook": {"type": "bool", "default": True},
    "guard_enabled": {"type": "bool", "default": False},
    "limit": {"type": "int", "default": DEFAULT_LIMIT},
    **EVENT_OPTIONS,
    "timeout": {"type": "int", "default": REMOVAL_SECONDS},
    "helm_binary": {"type": "path"},
}


def run(task: Task) -> JSON:
    params = task.params
    job = _submission(params)
    task.hide(secret_words(job.resources))
    site = site_of(params)
    if params["timeout"] < 1:
        raise InvalidInput(f"timeout is {params['timeout']}. Give 1 second or more.")
    guard = Guard(params["limit"], event_log_of(task)) if params["guard_enabled"] else None
    with unavailable_on_failure() if guard else nullcontext():
        cluster = task.cluster
    helm = Helm(cluster, params["helm_binary"])
    admission = partial(read_admission, cluster, site)
    hook = hook_code if params["runner_hook"] else None
    return Submitter(task.writer, helm, site, admission, guard, params["timeout"], task.warn, hook).submit(job)


def _submission(params: JSON) -> Submission:
    options = {name: params[f"job_{name}"] for name in FIELDS}
    path = params["job_file"]
    return parse_submission(options, read_data_file(path, "kueue_job_file") if path else None, path)


def main() -> None:
    run_module(OPTIONS, run)


if __name__ == "__main__":
    main()
