#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: project_queues
short_description: Give projects a LocalQueue each in a shared namespace, or remove them
version_added: 0.1.0
author: The gatehouse.kueue contributors (!UNKNOWN)
description:
  - Each queue points to the ClusterQueue of its namespace's role. The namespace must be enrolled for O(deployment).
  - Every queue is checked before the first is changed. One that exists and points to the right place is left as it is.
  - The playbooks C(rollout) and C(enroll) create the queues of C(kueue_projects) in the same way.
extends_documentation_fragment:
  - gatehouse.kueue._connection
  - gatehouse.kueue._attributes
  - gatehouse.kueue._options.log
  - gatehouse.kueue._options.confirmations
options:
  deployment:
    description: The deployment that enrolled the namespaces.
    type: str
    required: true
  projects:
    description: For each namespace, a list of project names. Up to 10,000 in all.
    type: dict
    required: true
  template:
    description: The name of a project's queue, in which C({project}) stands for the project.
    type: str
    default: ma-{project}
  overrides:
    description: For some projects, a queue name that takes the template's place. Projects may share one.
    type: dict
    default: {}
  state:
    description:
      - V(present) is refused while the deployment is rolled back.
      - V(absent) is refused while a queue has unfinished work. It keeps a queue that O(overrides) also gives to a
        project that stays, and one that was not made as a project queue.
    type: str
    choices: [present, absent]
    default: present
"""

EXAMPLES = r"""
- name: Give two projects their queues
  gatehouse.kueue.project_queues:
    deployment: staging
    projects:
      ml-jobs: [vision, speech]
    overrides:
      speech: audio
"""

RETURN = r"""
queues:
  description: The C(namespace), C(project) and C(name) of each project's queue.
  returned: success
  type: list
  elements: dict
  sample: [{namespace: ml-jobs, project: vision, name: ma-vision}]
work:
  description: The C(namespace), C(kind) and C(name) of the work that removing the queues would strand, and C(why).
  returned: when refused because of work
  type: list
  elements: dict
changes:
  description: What was changed, one object each.
  returned: once the cluster was reached
  type: list
  elements: str
"""

from functools import partial

from ..module_utils._base.errors import raise_faults
from ..module_utils._base.names import name_faults
from ..module_utils._base.objects import JSON
from ..module_utils._boundary.log_options import LOG_OPTIONS
from ..module_utils._boundary.project_options import QUEUE_NAMING_OPTIONS
from ..module_utils._boundary.review_options import CONFIRMATION_OPTIONS
from ..module_utils._boundary.task import Task, run_module
from ..module_utils._changes.turns import in_enrollment_turn
from ..module_utils._features.projects.run import add_project_queues, remove_project_queues
from ..module_utils._inventory.projects import QueueNaming

OPTIONS: JSON = {
    "deployment": {"type": "str", "required": True},
    "projects": {"type": "dict", "required": True},
    **QUEUE_NAMING_OPTIONS,
    "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
    **CONFIRMATION_OPTIONS,
    **LOG_OPTIONS,
}


def run(task: Task) -> JSON:
    params = task.params
    raise_faults(name_faults("deployment", params["deployment"]))
    naming = QueueNaming(params["template"], params["overrides"])
    queues = naming.queues_of(params["projects"])
    writer, deployment = task.writer, params["deployment"]
    if params["state"] == "present":
        change = partial(add_project_queues, writer, deployment, queues)
    else:
        change = partial(remove_project_queues, writer, deployment, queues, naming, task.review, task.warn)
    in_enrollment_turn(writer, deployment, change)
    return {"queues": [queue._asdict() for queue in queues]}


def main() -> None:
    run_module(OPTIONS, run)


if __name__ == "__main__":
    main()
