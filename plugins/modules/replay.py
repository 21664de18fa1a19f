#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: replay
short_description: Play past work through queues, and through alternatives to them
version_added: 0.3.0
author: The gatehouse.kueue contributors (!UNKNOWN)
description:
  - Returns each queue's waits, use of quota, borrowing and preemptions, and the work that never starts.
  - It asks the cluster only without O(trace), or with O(save). It changes nothing there.
  - The same input gives the same result. In check mode no file is written.
notes:
  - A trace has at most 500,000 jobs and 64 MiB.
extends_documentation_fragment:
  - gatehouse.kueue._connection
  - gatehouse.kueue._attributes.info
  - gatehouse.kueue._options.users
options:
  variables:
    description:
      - The inventory's variables without their prefix. Other keys are passed over.
      - It reads C(queues), C(flavors), C(cohorts), C(manifests), C(priority_classes), C(quota_windows), C(namespaces),
        C(name_prefix), C(chart_version), C(controller_config) and C(controller_feature_gates).
    type: dict
    required: true
  scenarios:
    description: The alternatives. Each has a C(name), and the C(kueue_*) variables that replace those in O(variables).
    type: raw
    default: []
  trace:
    description: A CSV file of jobs. Without it, the cluster's finished Workloads are played.
    type: path
  leave_out:
    description: Queues and namespaces whose jobs are not played.
    type: list
    elements: str
    default: []
  target_wait:
    description: Find quotas at which nine in ten jobs of each queue start within this time, such as V(30m) or V(1800).
    type: str
    default: ""
  save:
    description: A trace file to add the cluster's finished Workloads to. It can be O(trace) itself.
    type: path
  json:
    description: A file to write RV(report) to.
    type: path
  html:
    description: A file to write a page with plots to.
    type: path
  file_suffix:
    description: Goes into the name of each file that is written, so that several hosts write a file each.
    type: str
"""

EXAMPLES = r"""
- name: Compare two quotas
  gatehouse.kueue.replay:
    trace: /srv/kueue/history.csv
    variables:
      queues: {vision: {cpu: 64, nvidia.com/gpu: 8}}
    scenarios:
      - name: larger
        kueue_queues: {vision: {cpu: 128, nvidia.com/gpu: 16}}
"""

RETURN = r"""
report:
  description: The figures of each scenario.
  returned: success
  type: dict
  contains:
    format:
      description: The version of this format, which is 1.
      type: int
    trace:
      description: Its C(source), C(jobs), C(first_submitted), C(last_submitted) and the C(seconds) between those.
      type: dict
    scenarios:
      description:
        - By name, with C(inventory) first. Each has C(queues) by name, C(period_seconds), and its own C(left_out).
        - A queue has C(jobs), C(mean_wait_seconds), C(p90_wait_seconds), C(longest_wait_seconds), C(preempted),
          C(preempted_jobs), C(hours_lost), C(hours_waited_again), C(never_started), C(why_never),
          C(past_max_run_time), C(past_max_wait) and C(resources). The waits are null if no job started.
        - Each resource has C(hours), C(quota_used), C(borrowed_hours) and C(hours_lost). Memory is in byte-hours.
      type: dict
    left_out:
      description: What no scenario follows, in sentences.
      type: list
      elements: str
    target:
      description:
        - With O(target_wait), its C(wait_seconds) and the C(kueue_queues) that were found. Otherwise null.
        - The queues in C(unreachable) and C(not_sized) keep their quotas.
      type: dict
    saved:
      description: With O(save), its C(path) and how many jobs were C(added). Otherwise null.
      type: dict
written:
  description: The files of O(json) and O(html) that were written.
  returned: success
  type: list
  elements: str
"""

from pathlib import Path

from ..module_utils._base.files import output_paths
from ..module_utils._base.objects import JSON
from ..module_utils._boundary.job_options import USER_OPTIONS
from ..module_utils._boundary.task import Task, run_module
from ..module_utils._features.replay.rules.cells import read_length
from ..module_utils._features.replay.rules.scenarios import parse_scenarios
from ..module_utils._features.replay.run import Request, replay_report

OPTIONS: JSON = {
    "variables": {"type": "dict", "required": True},
    "scenarios": {"type": "raw", "default": []},
    "trace": {"type": "path"},
    "leave_out": {"type": "list", "elements": "str", "default": []},
    "target_wait": {"type": "str", "default": ""},
    "save": {"type": "path"},
    "json": {"type": "path"},
    "html": {"type": "path"},
    "file_suffix": {"type": "str"},
    **USER_OPTIONS,
}


def run(task: Task) -> JSON:
    params = task.params
    named = {f"kueue_replay_{key}": params[key] for key in ("save", "json", "html") if params[key]}
    paths = output_paths(named, params["file_suffix"])
    is_history = params["trace"] and params["trace"] == params["save"]
    trace = paths["kueue_replay_save"] if is_history else params["trace"] and Path(params["trace"]).absolute()
    request = Request(
        scenarios=parse_scenarios(params["variables"], params["scenarios"]),
        trace=trace or None,
        leave_out=params["leave_out"],
        target_wait=read_length(params["target_wait"], "kueue_replay_target_wait") if params["target_wait"] else None,
        files={variable.removeprefix("kueue_replay_"): path for variable, path in paths.items()},
        user_label=params["user_label"],
    )
    return replay_report(request, lambda: task.cluster, check_mode=task.check_mode)


def main() -> None:
    run_module(OPTIONS, run)


if __name__ == "__main__":
    main()
