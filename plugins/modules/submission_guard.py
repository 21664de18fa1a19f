#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: submission_guard
short_description: Refuse a submission when its user has too many outstanding jobs
version_added: 0.1.0
author: The gatehouse.kueue contributors (!UNKNOWN)
description:
  - Counts the runner Jobs of one subject in one deployment that are neither complete nor failed, queued or not.
  - Fails at or above the limit, and also when it cannot count. It does not need Kueue.
  - An older Job without the hashed submitter label counts if its created-by label matches and it is in the namespace
    that its name implies.
  - It takes no Lease, so two callers can both see the last free place. M(gatehouse.kueue.runner) counts and installs
    under one, which makes the limit exact.
extends_documentation_fragment:
  - gatehouse.kueue._connection
  - gatehouse.kueue._attributes.info
  - gatehouse.kueue._options.naming
  - gatehouse.kueue._options.cloudwatch
options:
  subject:
    description: The user's identity, as any text. Only its hash and its sanitised form go to the cluster.
    type: str
    required: true
  deployment:
    description: The deployment that is submitted to.
    type: str
    required: true
  limit:
    description: The most outstanding jobs that the subject may have.
    type: int
    default: 128
  force:
    description: Accept this one submission whatever the count. A count that fails still fails the task.
    type: bool
    default: false
  event_log:
    description: A file to which each rejected or forced decision is appended as one JSON line, except in check mode.
    type: path
  app_name:
    description: The value of C(app.kubernetes.io/name) on runner Jobs.
    type: str
    default: hawk
"""

EXAMPLES = r"""
- name: Stop here if this user has 20 jobs outstanding
  gatehouse.kueue.submission_guard:
    subject: auth0|abc123
    deployment: production
    limit: 20
    event_log: /var/log/submission-guard.jsonl
"""

RETURN = r"""
decision:
  description: V(accepted), V(forced) or, when the task fails at the limit, V(rejected).
  returned: when the Jobs were counted
  type: str
observed_count:
  description: The subject's outstanding jobs, without the one being submitted.
  returned: when the Jobs were counted
  type: int
limit:
  description: The limit that applied.
  returned: when the Jobs were counted
  type: int
event:
  description: The C(hawk_submission_guard) event. It does not hold the subject.
  returned: when rejected or forced
  type: dict
  sample: {event: hawk_submission_guard, decision: rejected, deployment: production, limit: 20, observed: 20}
problem:
  description: Problem Details (RFC 9457), with status 429 at the limit and 503 when the count failed.
  returned: when rejected, or when the count failed
  type: dict
"""

from ..module_utils._base.objects import JSON
from ..module_utils._boundary.event_options import EVENT_OPTIONS, event_log_of
from ..module_utils._boundary.job_options import NAMING_OPTIONS, site_of
from ..module_utils._boundary.task import Task, run_module
from ..module_utils._hawk.guard.rules import DEFAULT_LIMIT, GuardRequest
from ..module_utils._hawk.guard.run import count_outstanding, enforce, unavailable_on_failure
from ..module_utils._records.names import DEFAULT_NAME_PREFIX

OPTIONS: JSON = {
    "subject": {"type": "str", "required": True},
    "deployment": {"type": "str", "required": True},
    **NAMING_OPTIONS,
    "limit": {"type": "int", "default": DEFAULT_LIMIT},
    "force": {"type": "bool", "default": False},
    **EVENT_OPTIONS,
    "app_name": {"type": "str", "default": DEFAULT_NAME_PREFIX},
}


def run(task: Task) -> JSON:
    params = task.params
    request = GuardRequest(site_of(params, is_only_counted=True), params["subject"], params["limit"], params["force"])
    with unavailable_on_failure():
        cluster = task.cluster
    return enforce(request, count_outstanding(cluster, request), event_log_of(task))


def main() -> None:
    run_module(OPTIONS, run)


if __name__ == "__main__":
    main()
