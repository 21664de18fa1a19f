#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: telemetry
short_description: Let Datadog or Prometheus scrape Kueue's controller
version_added: 0.1.0
author: The gatehouse.kueue contributors (!UNKNOWN)
description:
  - Creates a Service beside the controller, the permission to read its metrics, and what each scraper needs to find it.
    A scraper that is not named loses all of that again, which needs O(remove=true).
  - Prometheus scrapes with its own token, which expires. One that refuses to, as on OpenShift, gets a Secret with the
    token of a service account that can read the metrics and nothing else.
  - Kueue's release is not touched, so the controller never restarts for it.
notes:
  - The Service is C(gatehouse-kueue-metrics). Each scraper may C(get) C(/metrics), and Prometheus may also look for
    Pods in the controller's namespace.
  - Under the prefix C(kueue.), Datadog keeps C(pending_workloads), C(admitted_active_workloads),
    C(admitted_workloads.count), C(evicted_workloads.count), C(cluster_queue_nominal_quota),
    C(cluster_queue_resource_usage), and as distributions C(quota_reserved_wait_time_seconds) and
    C(admission_wait_time_seconds).
  - It keeps them only for the published queues, their flavors and resources, and the three default classes. So run this
    again after you add a resource to a budget, as a rollout does.
  - The alert C(KueueAdmittedNotRunning) looks at every namespace with a LocalQueue, and counts a Pod that crashes or
    idles as running. It cannot fire on OpenShift, whose rules see only their own namespace.
extends_documentation_fragment:
  - gatehouse.kueue._connection
  - gatehouse.kueue._attributes
  - gatehouse.kueue._options.log
  - gatehouse.kueue._options.confirmations
options:
  deployment:
    description: The cluster's owner.
    type: str
    required: true
  datadog:
    description: The service account of Datadog's node Agent, as C(namespace/name).
    type: str
    default: ""
  prometheus:
    description: Prometheus' service account, as C(namespace/name). Needs the Prometheus Operator's CRDs.
    type: str
    default: ""
  prometheus_labels:
    description: The labels by which that Prometheus selects ServiceMonitors and PrometheusRules.
    type: dict
    default: {}
  wait_alert_seconds:
    description: Alert when work has waited longer than this.
    type: int
    default: 3600
"""

EXAMPLES = r"""
- name: Let kube-prometheus-stack scrape Kueue
  gatehouse.kueue.telemetry:
    deployment: production
    prometheus: monitoring/kube-prometheus-stack-prometheus
    prometheus_labels: {release: kube-prometheus-stack}
"""

RETURN = r"""
scrapers:
  description: Those that are configured.
  returned: success
  type: list
  elements: str
  sample: [datadog]
"""

from dataclasses import fields

from ..module_utils._base.objects import JSON
from ..module_utils._boundary.log_options import LOG_OPTIONS
from ..module_utils._boundary.review_options import CONFIRMATION_OPTIONS
from ..module_utils._boundary.task import Task, prefetches, run_module
from ..module_utils._changes.telemetry.run import ensure_telemetry
from ..module_utils._changes.telemetry.scraping import checked_telemetry
from ..module_utils._records.records import TelemetryRecord

OPTIONS: JSON = {
    "deployment": {"type": "str", "required": True},
    "datadog": {"type": "str", "default": ""},
    "prometheus": {"type": "str", "default": ""},
    "prometheus_labels": {"type": "dict", "default": {}},
    "wait_alert_seconds": {"type": "int", "default": 3600},
    **CONFIRMATION_OPTIONS,
    **LOG_OPTIONS,
}


@prefetches
def run(task: Task) -> JSON:
    wanted = checked_telemetry(
        TelemetryRecord(**{each.name: task.params[each.name] for each in fields(TelemetryRecord)})
    )
    return ensure_telemetry(task.writer, task.params["deployment"], wanted, task.review, task.warn)


def main() -> None:
    run_module(OPTIONS, run)


if __name__ == "__main__":
    main()
