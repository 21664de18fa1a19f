#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: usage_info
short_description: Report what each queue used over a period, from Prometheus
version_added: 0.1.0
author: The gatehouse.kueue contributors (!UNKNOWN)
description:
  - Returns GPU-hours, CPU-hours, the use of quota, waits and preemptions for each ClusterQueue.
  - It also divides the hours by queue, flavor and namespace, tells own hours from borrowed ones, and prices them.
  - Work that runs outside the quota is not counted.
  - A time without data is returned as a gap, and is left out of the figures. A period without any data fails.
  - It asks only Prometheus, unless O(by) has both V(queue) and V(namespace). It then lists the cluster's LocalQueues.
notes:
  - A GPU is a resource whose name ends in C(/gpu). Work that is evicted and admitted again counts again. A wait runs
    from creation or requeueing to admission. C(p90_wait_at_most_seconds) is a bound of Kueue's buckets, which double,
    and is unknown above the last, at 11 hours.
  - The metrics are read once a minute, and more often in a period of under 9 hours. Only the leading controller counts,
    and only once if it is scraped twice. Counts carry on across a restart or a new leader, apart from what happened
    after a controller's last reading. Data of two clusters at once is refused, and so is a partial answer.
  - A gap of V(no_data) means that Kueue was down or not scraped, or that the time is beyond Prometheus' retention.
    Admissions and evictions within it still count if it lasted under ten minutes. If Prometheus itself stops, it
    repeats the last values for up to five minutes, and the gap starts after those.
  - A gap of V(no_quota_metrics) means that Kueue's C(metrics.enableClusterQueueResources) was off. Waits and evictions
    still count.
  - In the CSV, an unknown figure is an empty cell. A name that a spreadsheet would take for a formula, a number or an
    English date gets an apostrophe before it.
extends_documentation_fragment:
  - gatehouse.kueue._connection
  - gatehouse.kueue._attributes.info
  - gatehouse.kueue._options.prometheus
options:
  prometheus_url:
    description: Prometheus' address, up to C(/api/v1).
    type: str
    required: true
  by:
    description: What to divide the hours and the costs by, in the CSV too. With O(prices), empty means V(queue).
    type: list
    elements: str
    choices: [queue, flavor, namespace]
    default: []
  prices:
    description: For each flavor and resource, the price of one unit for an hour. The unit of bytes is a GiB.
    type: dict
    default: {}
  name_prefix:
    description: The start of the names of ResourceFlavors, which O(prices) may leave out.
    type: str
    default: hawk
  labels:
    description: The labels of one cluster's series, where Prometheus holds several clusters.
    type: dict
    default: {}
  period:
    description: How far back from O(end) to look, such as V(24h) or V(30d). At most 400 days.
    type: str
    default: 7d
  start:
    description: A day, which begins at midnight UTC, or a time with its zone. It replaces O(period).
    type: str
    default: ""
  end:
    description: A day or a time, as for O(start). Empty, or a time that is still to come, means now.
    type: str
    default: ""
  csv:
    description: A file to write the figures to. It is not written in check mode.
    type: path
  csv_suffix:
    description: Goes into the file's name, before its extension, so that several hosts write a file each.
    type: str
  timeout:
    description: Seconds to wait for each reply.
    type: int
    default: 120
"""

EXAMPLES = r"""
- name: Report on March
  gatehouse.kueue.usage_info:
    prometheus_url: https://prometheus.example.org
    labels: {cluster: production}
    start: "2026-03-01"
    end: "2026-04-01"
    csv: /srv/reports/march.csv

- name: Price the last 30 days for each team and flavor
  gatehouse.kueue.usage_info:
    prometheus_url: https://prometheus.example.org
    period: 30d
    by: [queue, flavor]
    prices:
      h100: {nvidia.com/gpu: 6.5}
"""

RETURN = r"""
report:
  description: The period's figures.
  returned: success
  type: dict
  contains:
    prometheus_url:
      description: The address that was asked.
      type: str
    labels:
      description: The labels that chose the cluster.
      type: dict
    start:
      description: The period's start, rounded down to a step.
      type: str
    end:
      description: Its end, likewise.
      type: str
    step_seconds:
      description: The time between two readings.
      type: float
    coverage:
      description: The share of the period that is in no gap, from 0 to 1.
      type: float
    gaps:
      description: Each has C(start), C(end), C(seconds), and the C(reason) V(no_data) or V(no_quota_metrics).
      type: list
      elements: dict
    queues:
      description:
        - Each has its C(name), and the figures that the CSV has as columns. One that is not known is null.
        - C(resources) has the C(hours) and C(quota_used) of every resource, and C(evictions) the count by reason.
      type: list
      elements: dict
    by:
      description: The divisions that were asked for. Empty if neither O(by) nor O(prices) was given.
      type: list
      elements: str
    rows:
      description:
        - One for each combination of the divisions, or else for each queue. What is not known is null.
        - Each has its C(queue), C(flavor) or C(namespace), and the figures that the divided CSV has as columns.
        - C(resources) has the C(hours), C(own_hours) and C(borrowed_hours) of every resource, with bytes in GiB.
      type: list
      elements: dict
    total:
      description: The figures of all queues together, or null if Kueue reported no quota.
      type: dict
    unused_prices:
      description: A sentence for each flavor of O(prices) that no queue had.
      type: list
      elements: str
    csv:
      description: The file that was written, or null.
      type: str
"""

import time

from ..module_utils._base.checks import require_seconds
from ..module_utils._base.files import output_paths
from ..module_utils._base.objects import JSON
from ..module_utils._boundary.prometheus_options import PROMETHEUS_OPTIONS, prometheus_of
from ..module_utils._boundary.task import Task, run_module
from ..module_utils._features.usage.rules.ledger import DIVISIONS
from ..module_utils._features.usage.rules.prices import Prices
from ..module_utils._features.usage.run import usage_report
from ..module_utils._prometheus.history import History
from ..module_utils._prometheus.rules.period import Period
from ..module_utils._records.names import DEFAULT_NAME_PREFIX, QueueNames

OPTIONS: JSON = {
    "prometheus_url": {"type": "str", "required": True},
    **PROMETHEUS_OPTIONS,
    "by": {"type": "list", "elements": "str", "choices": [*DIVISIONS], "default": []},
    "prices": {"type": "dict", "default": {}},
    "name_prefix": {"type": "str", "default": DEFAULT_NAME_PREFIX},
    "labels": {"type": "dict", "default": {}},
    "period": {"type": "str", "default": "7d"},
    "start": {"type": "str", "default": ""},
    "end": {"type": "str", "default": ""},
    "csv": {"type": "path"},
    "csv_suffix": {"type": "str"},
    "timeout": {"type": "int", "default": 120},
}


def run(task: Task) -> JSON:
    params = task.params
    prometheus = prometheus_of(task, params["timeout"])
    require_seconds(params, timeout=1)
    period = Period.parse(params["period"], params["start"], params["end"], time.time())
    csv = output_paths({"csv": params["csv"]}, params["csv_suffix"])["csv"] if params["csv"] else None
    prices = Prices.parse(params["prices"], QueueNames(params["name_prefix"]))
    history = History.read(prometheus, params["labels"], period)
    report = usage_report(history, params["by"], prices, lambda: task.cluster, None if task.check_mode else csv)
    return {"report": report}


def main() -> None:
    run_module(OPTIONS, run)


if __name__ == "__main__":
    main()
