# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Private to the collection: options that several modules take."""

from __future__ import annotations


class ModuleDocFragment:
    NAMING = r"""
options:
  namespace_prefix:
    description: The start of the names of the deployment's job namespaces.
    type: str
    default: inspect
  label_domain:
    description: The domain of the Job labels.
    type: str
    default: inspect-ai.metr.org
"""

    USERS = r"""
options:
  user_label:
    description:
      - The label or annotation that says whose a job is, on the job or else on its namespace. Empty means Hawk's label.
      - If the task leaves it out, it is taken from the variable C(kueue_user_label).
    type: str
    default: ""
"""

    PROMETHEUS = r"""
options:
  prometheus_token:
    description: A bearer token.
    type: str
    default: ""
  prometheus_username:
    description: The user, for basic authentication.
    type: str
    default: ""
  prometheus_password:
    description: That user's password.
    type: str
    default: ""
  prometheus_ca_cert:
    description: A PEM file with the authorities to trust, in place of the system's.
    type: path
  prometheus_tenant:
    description: The value of the header C(X-Scope-OrgID), for a store with several tenants.
    type: str
    default: ""
  prometheus_aws_region:
    description:
      - The region of Amazon's managed Prometheus, if O(prometheus_url) is not one of Amazon's own addresses.
      - Requests to it are signed with the credentials that C(boto3) finds.
    type: str
    default: ""
"""

    CONFIRMATIONS = r"""
notes:
  - A change that does harm is refused before the first write, also in check mode, until the harm is confirmed. The
    result's C(review) has the C(confirmations) that the change needs, and the refusals that are C(unconfirmed).
  - A confirmation that the task leaves out is taken from the variable C(kueue_confirm_) and its name, unless that
    variable stands in the inventory.
options:
  evict_work:
    description: Go on although running work would or may be evicted.
    type: bool
    default: false
  strand_work:
    description: Go on although waiting work could then never be admitted.
    type: bool
    default: false
  exceed_budget:
    description: Go on although work could then run beyond its budget.
    type: bool
    default: false
  overwrite_quotas:
    description: Go on although a quota or another field that a person has set would be overwritten.
    type: bool
    default: false
  remove:
    description: Go on although an empty variable would remove what exists, or what a person made or held would go.
    type: bool
    default: false
  _confirmed_in_inventory:
    description: Private to the collection's action plugins.
    type: list
    elements: str
    default: []
"""

    LOG = r"""
notes:
  - What the task changes is kept in the cluster's log, which the playbook gatehouse.kueue.status shows. A failure to
    log is only a warning.
options:
  reason:
    description:
      - Why the change is made. The log keeps the first 1000 characters, and so does a hold. A toggle keeps it too.
      - If the task leaves it out, it is taken from the variable C(kueue_reason).
    type: str
    default: no reason given
"""

    CLOUDWATCH = r"""
options:
  cloudwatch_log_group:
    description:
      - A log group of CloudWatch that gets the same events as O(event_log), in its stream C(gatehouse-kueue).
      - That needs the package C(boto3), and credentials that it finds. A failure to send is only a warning.
      - If the task leaves it out, it is taken from the variable C(kueue_telemetry_cloudwatch_log_group).
    type: str
  cloudwatch_region:
    description: The log group's region. The default is C(kueue_telemetry_cloudwatch_region), or else the environment's.
    type: str
"""

    LEASE = r"""
options:
  lease_seconds:
    description: How long a killed run keeps others from the controller.
    type: int
    default: 60
"""
