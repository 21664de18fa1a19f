#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: sandbox
short_description: Install or remove one sandbox of a job
version_added: 0.1.0
author: The gatehouse.kueue contributors (!UNKNOWN)
description:
  - Installs one release of the standard sandbox chart in a job's sandbox namespace. It does not wait for the Pods.
  - If the runner Job has a queue, Kueue admits the services, one by one or as a whole, in the class that the Job has
    at this moment. If the Job cannot be read, nothing is installed.
  - The chart is rendered once. The result is judged, and only those objects are applied. Under admission, anything
    that could start a Pod outside the quota is refused.
  - A sandbox is never changed in place. The same values again change nothing, and other values are refused.
  - The runner's own service account is enough. In a runner's Pod, the options that name the job come from the
    environment. Take only O(name) and the values from the job's user.
notes:
  - The chart is rendered without a cluster, so its C(lookup) finds nothing.
  - It always refuses Kueue's labels, annotations and objects, another namespace, lists, Helm hooks, kept objects,
    release records, finalizers, owners, and a key that is given twice.
  - Under admission, each declared service must be one StatefulSet of one replica. The only other kinds allowed are
    ConfigMap, Secret, Service, PersistentVolumeClaim, ServiceAccount, NetworkPolicy and CiliumNetworkPolicy.
  - Under admission it also refuses Pod fields that the chart does not write, such as C(nodeName), C(priorityClassName)
    and C(overhead), another selector or grace period, C(hostPath) volumes, and a CPU or memory request of zero.
  - A missing request becomes the limit, if there is one. Otherwise a service gets 500m and 2Gi, an extra container 100m
    and 128Mi, and an init container its service's requests. Each addition gives a warning. Containers that other
    webhooks inject are not charged.
  - Nothing is installed if the Job's class cannot be read, or if Kueue's webhook does not act on StatefulSets in that
    namespace. A sandbox that could never fit the budget is refused only if the credentials may read the ClusterQueue,
    which a runner's own may not. Otherwise it waits.
extends_documentation_fragment:
  - gatehouse.kueue._connection
  - gatehouse.kueue._attributes
requirements:
  - Helm 3.13 or newer, or Helm 4
  - inspect-k8s-sandbox 0.14.0, to install a sandbox. Its dependencies are not needed.
options:
  name:
    description: The name of the release.
    type: str
    required: true
  job_id:
    description: The job that the sandbox belongs to. Can be set in E(GATEHOUSE_JOB_ID).
    type: str
    required: true
  deployment:
    description: That job's deployment. Can be set in E(GATEHOUSE_DEPLOYMENT).
    type: str
    required: true
  namespace_prefix:
    description: The start of that deployment's job namespaces. Can be set in E(GATEHOUSE_NAMESPACE_PREFIX).
    type: str
    default: inspect
  label_domain:
    description: The domain of the Job labels. Can be set in E(GATEHOUSE_LABEL_DOMAIN).
    type: str
    default: inspect-ai.metr.org
  values:
    description: The chart's values. Ansible templates what is written here, so pass users' values in O(values_file).
    type: dict
  values_file:
    description: A YAML or JSON file with the chart's values. Ansible does not template it.
    type: path
  state:
    description: Whether the sandbox should exist.
    type: str
    choices: [present, absent]
    default: present
  max_limit_ratio:
    description:
      - Under admission, how many times its request a container may use, since only requests are charged.
      - A higher limit is refused, and a container without a CPU or memory limit gets this one.
    type: int
    default: 20
  helm_binary:
    description: The Helm program. The default is C(helm) on the path.
    type: path
"""

EXAMPLES = r"""
- name: Start a sandbox with a database beside it
  gatehouse.kueue.sandbox:
    name: sample-1
    job_id: demo-eval
    deployment: production
    values:
      services:
        default:
          image: python:3.12-bookworm
        db:
          image: postgres:17
          dnsRecord: true

- name: Remove it, from inside the runner's Pod
  gatehouse.kueue.sandbox:
    name: sample-1
    state: absent
"""

RETURN = r"""
namespace:
  description: The job's sandbox namespace.
  returned: success
  type: str
enrolled:
  description: Whether the services go through admission.
  returned: success
  type: bool
queue:
  description: Their LocalQueue, or null.
  returned: success
  type: str
priority_class:
  description: Their WorkloadPriorityClass, or null. A sandbox keeps the class that it was installed with.
  returned: success
  type: str
services:
  description: The name of each service's StatefulSet. Its Pod has that name followed by C(-0).
  returned: success
  type: dict
  sample: {default: agent-env-sample-1-default, db: agent-env-sample-1-db}
added:
  description: The C(requests) and C(limits) that a C(container) of a C(service) lacked, and that this call gave it.
  returned: success
  type: list
  elements: dict
faults:
  description: Everything that was refused in the values.
  returned: when the input is refused
  type: list
  elements: str
changes:
  description: What was created and deleted.
  returned: when the cluster was reached
  type: list
  elements: str
"""

from ansible.module_utils.basic import env_fallback

from ..module_utils._base.documents import read_data_file
from ..module_utils._base.objects import JSON
from ..module_utils._boundary.job_options import site_of
from ..module_utils._boundary.task import Task, run_module
from ..module_utils._hawk.sandboxes.release import Sandbox
from ..module_utils._hawk.sandboxes.resources import DEFAULT_LIMIT_RATIO, added_text
from ..module_utils._hawk.sandboxes.run import install_sandbox, remove_sandbox
from ..module_utils._helm.command import Helm
from ..module_utils._records.names import DEFAULT_LABEL_DOMAIN, DEFAULT_NAMESPACE_PREFIX


def _runner_setting(name: str, **more: object) -> JSON:
    return {name: {"type": "str", "fallback": (env_fallback, [f"GATEHOUSE_{name.upper()}"]), **more}}


OPTIONS: JSON = {
    "name": {"type": "str", "required": True},
    **_runner_setting("job_id", required=True),
    **_runner_setting("deployment", required=True),
    **_runner_setting("namespace_prefix", default=DEFAULT_NAMESPACE_PREFIX),
    **_runner_setting("label_domain", default=DEFAULT_LABEL_DOMAIN),
    "values": {"type": "dict"},
    "values_file": {"type": "path"},
    "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
    "max_limit_ratio": {"type": "int", "default": DEFAULT_LIMIT_RATIO},
    "helm_binary": {"type": "path"},
}
CONSTRAINTS: JSON = {"mutually_exclusive": [("values", "values_file")]}


def run(task: Task) -> JSON:
    params = task.params
    is_wanted = params["state"] == "present"
    sandbox = Sandbox(
        site=site_of(params),
        job_id=params["job_id"],
        name=params["name"],
        values=_values(task) if is_wanted else {},
        max_limit_ratio=params["max_limit_ratio"],
    )
    operation = install_sandbox if is_wanted else remove_sandbox
    result = operation(task.writer, Helm(task.cluster, params["helm_binary"]), sandbox)
    for added in result["added"]:
        task.warn(added_text(added))
    return result


def _values(task: Task) -> JSON:
    path = task.params["values_file"]
    values = read_data_file(path, "values_file") if path else task.params["values"] or {}
    if path and not values:
        task.warn(f"values_file {path} is empty, so the sandbox has only the chart's default service.")
    return values


def main() -> None:
    run_module(OPTIONS, run, **CONSTRAINTS)


if __name__ == "__main__":
    main()
