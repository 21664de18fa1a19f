#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: queue_hold
short_description: Stop or resume admission to a queue
version_added: 0.1.0
author: The gatehouse.kueue contributors (!UNKNOWN)
description:
  - A held queue admits nothing, for any deployment. New work still joins it, and running work goes on.
  - It returns once Kueue has acted on the change. A rollout leaves a held queue held.
  - A hold keeps its O(reason), who made it and when. Holding a queue that is held already changes none of these.
  - It needs O(evict_work) if waiting work would or may then preempt other work, as can happen when a queue opens.
  - It needs Kueue's controller, whose webhook sees every change to a queue.
extends_documentation_fragment:
  - gatehouse.kueue._connection
  - gatehouse.kueue._attributes
  - gatehouse.kueue._options.log
  - gatehouse.kueue._options.confirmations
options:
  name:
    description: The ClusterQueue, such as V(hawk-runners).
    type: str
  names:
    description:
      - In place of O(name), several queues. Each is a ClusterQueue, or a key of C(kueue_queues) such as V(runners).
      - An empty list means all the queues of C(kueue_queues). With O(state=open) it is refused unless those that are
        held have one hold, and O(reason) is its reason or the same user made it and gives no other.
    type: list
    elements: str
    version_added: 0.2.0
  state:
    description: Whether the queue admits work.
    type: str
    choices: [held, open]
    required: true
  evict:
    description:
      - With O(state=held), also stop the work that runs. Its Pods are deleted, and it waits in the queue again.
      - A Job starts over when the queue opens. A Pod that has no owner is lost.
    type: bool
    default: false
  confirm_eviction:
    description: With O(evict=true), must be the queue's name. Check mode does not need it.
    type: str
  timeout:
    description: The most seconds to wait for Kueue, and again for evicted work to return its quota.
    type: int
    default: 180
"""

EXAMPLES = r"""
- name: Start no more runners
  gatehouse.kueue.queue_hold:
    name: hawk-runners
    state: held

- name: Stop every sandbox too
  gatehouse.kueue.queue_hold:
    name: hawk-sandboxes
    state: held
    evict: true
    confirm_eviction: hawk-sandboxes
"""

RETURN = r"""
queues:
  description: For each queue, its C(name) and the keys below.
  returned: with O(names)
  type: list
  elements: dict
stop_policy:
  description: The queue's C(stopPolicy), which is V(None), V(Hold) or V(HoldAndDrain).
  returned: with O(name)
  type: str
previous_stop_policy:
  description: What it was before.
  returned: with O(name)
  type: str
waiting:
  description: How many Workloads wait in the queue.
  returned: with O(name)
  type: int
running:
  description: How many Workloads hold its quota.
  returned: with O(name)
  type: int
evicted:
  description: The work that was evicted, or in check mode would be.
  returned: with O(name)
  type: list
  elements: str
  sample: [Job inspect-demo-eval/demo-eval]
"""

from ..module_utils._base.checks import require_seconds, shown
from ..module_utils._base.errors import InvalidInput
from ..module_utils._base.objects import JSON
from ..module_utils._boundary.log_options import LOG_OPTIONS
from ..module_utils._boundary.review_options import CONFIRMATION_OPTIONS
from ..module_utils._boundary.task import Task, run_module
from ..module_utils._features.queues.hold import HOLD, HOLD_AND_EVICT, OPEN, StopPolicyChange

OPTIONS: JSON = {
    "name": {"type": "str"},
    "names": {"type": "list", "elements": "str"},
    "state": {"type": "str", "choices": ["held", "open"], "required": True},
    "evict": {"type": "bool", "default": False},
    "confirm_eviction": {"type": "str"},
    "timeout": {"type": "int", "default": 180},
    **CONFIRMATION_OPTIONS,
    **LOG_OPTIONS,
}
CONSTRAINTS: JSON = {"required_one_of": [["name", "names"]], "mutually_exclusive": [["name", "names"]]}


def run(task: Task) -> JSON:
    params = task.params
    require_seconds(params, timeout=1)
    if params["names"] is not None and params["evict"]:
        raise InvalidInput("evict is true with names. Evict one queue at a time, with name.")
    if params["names"] is None and not params["name"]:
        raise InvalidInput("name is empty. Give a ClusterQueue, such as hawk-runners.")
    policy = _policy(params, check_mode=task.check_mode)
    change = StopPolicyChange(task.writer, task.review, policy, task.reason, params["timeout"], task.warn)
    if params["name"]:
        return change.apply_to_one(params["name"])
    return {"queues": change.apply_to_several(params["names"])}


def _policy(params: JSON, *, check_mode: bool) -> str:
    if not params["evict"]:
        return HOLD if params["state"] == "held" else OPEN
    if params["state"] == "open":
        raise InvalidInput("evict is true, but state is open. Only a held queue evicts; change one of them.")
    if params["confirm_eviction"] != params["name"] and not check_mode:
        raise InvalidInput(
            f"confirm_eviction is {shown(params['confirm_eviction'])}. Evicting deletes the Pods of all that runs in "
            f"{params['name']}, for every deployment. Check mode lists that work. To go on, set it to {params['name']}."
        )
    return HOLD_AND_EVICT


def main() -> None:
    run_module(OPTIONS, run, **CONSTRAINTS)


if __name__ == "__main__":
    main()
