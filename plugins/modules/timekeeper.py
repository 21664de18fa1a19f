#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: timekeeper
short_description: Do what the rules over time make due now
version_added: 0.3.0
author: The gatehouse.kueue contributors (!UNKNOWN)
description:
  - Makes one pass. It opens and closes quota windows, applies allowances, stops work that is past C(max_run_time) or
    C(max_wait), and approves the next start of opened gated jobs whose old Pods have gone.
  - It reads the rules from the cluster, where M(gatehouse.kueue.queues) has recorded them. docs/time.md describes them.
  - A pass remembers nothing of the last, so it makes up for one that was missed or killed.
  - A duty that fails stops no other, and fails the task in the end.
  - It renews the Lease C(gatehouse-kueue/timekeeper). That and its Events do not count as changes.
extends_documentation_fragment:
  - gatehouse.kueue._connection
  - gatehouse.kueue._attributes
  - gatehouse.kueue._options.log
  - gatehouse.kueue._options.prometheus
options:
  deployment:
    description: The deployment that owns the cluster. If it is given, a cluster of another owner is refused.
    type: str
  prometheus_url:
    description:
      - The address of the Prometheus in which the queues' use is counted against their allowances, up to C(/api/v1).
      - Without it, or while it fails, the task warns and the last count stands.
    type: str
    default: ""
  prometheus_labels:
    description: The labels of this cluster's series, where Prometheus holds several clusters.
    type: dict
    default: {}
  status_publish:
    description: Write on each waiting job why it waits, also if the last rollout did not ask for that.
    type: bool
    default: false
  status_publish_limit:
    description: With O(status_publish), the most Events that are written on waiting jobs.
    type: int
    default: 200
"""

EXAMPLES = r"""
- name: Do what is due
  gatehouse.kueue.timekeeper:
    deployment: production
"""

RETURN = r"""
done:
  description: What was done and why, one sentence each.
  returned: once the duties have run
  type: list
  elements: str
  sample: ["Stopped for the max_run_time of hawk-vision, which is 12h: Job vision/train."]
failures:
  description: The error of each duty that failed.
  returned: once the duties have run
  type: dict
published:
  description:
    - How many jobs are C(waiting), how many Events were C(written), and how many are C(left) for a later pass.
    - It is null if none are to be written.
  returned: once the duties have run
  type: dict
changes:
  description: What was changed, one object each.
  returned: once the cluster was reached
  type: list
  elements: str
"""

from ..module_utils._base.errors import InvalidInput, raise_faults
from ..module_utils._base.objects import JSON
from ..module_utils._boundary.log_options import LOG_OPTIONS
from ..module_utils._boundary.prometheus_options import PROMETHEUS_OPTIONS, prometheus_of
from ..module_utils._boundary.task import Task, run_module
from ..module_utils._boundary.timekeeper_options import PUBLISHING_OPTIONS
from ..module_utils._features.timekeeper.meter import PROMETHEUS_TIMEOUT, Meter
from ..module_utils._features.timekeeper.run import keep_time

OPTIONS: JSON = {
    "deployment": {"type": "str"},
    "prometheus_url": {"type": "str", "default": ""},
    "prometheus_labels": {"type": "dict", "default": {}},
    **PROMETHEUS_OPTIONS,
    **PUBLISHING_OPTIONS,
    **LOG_OPTIONS,
}


def run(task: Task) -> JSON:
    params, limit = task.params, task.params["status_publish_limit"]
    if limit < 1:
        raise InvalidInput(f"status_publish_limit is {limit}. Use 1 or more.")
    publish_limit = limit if params["status_publish"] else None
    meter = None
    if params["prometheus_url"]:
        meter = Meter(prometheus_of(task, PROMETHEUS_TIMEOUT), params["prometheus_labels"])
        raise_faults(meter.faults())
    return keep_time(
        task.writer, task.warn, task.explain, owner=params["deployment"], publish_limit=publish_limit, meter=meter
    )


def main() -> None:
    run_module(OPTIONS, run)


if __name__ == "__main__":
    main()
