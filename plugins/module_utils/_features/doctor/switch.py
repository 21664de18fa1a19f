"""Whether a deployment's switch does what its record says, and whether it is stored the new way."""

from collections.abc import Iterator

from ..._base.finding import Finding
from ..._base.objects import JSON
from ..._base.patches import satisfies
from ..._base.resources import CLUSTER_ROLE, CLUSTER_ROLE_BINDING
from ..._kube import Cluster, Forbidden
from ..._kueue.chart import WEBHOOK_CONFIGURATIONS
from ..._site import remedies
from ..._site.records import DeploymentRecord
from ..._site.switch.conditions import has_conditions, is_off_as_released, listed_switches
from ..._site.switch.reads import standing_namespaces
from ..._site.switch.rules import Switch, binding, role_name
from ..._site.switching import NEW_WAY


def switch_findings(cluster: Cluster, deployment: str, record: DeploymentRecord | None) -> Iterator[Finding]:
    wanted = Switch.following(record, standing_namespaces(cluster, deployment))
    if not wanted.namespaces:
        return
    webhooks = [live for kind, name in WEBHOOK_CONFIGURATIONS if (live := cluster.get(kind, name))]
    try:
        in_force = [_in_force(cluster, each, deployment, wanted) for each in webhooks]
    except Forbidden:
        what = f"These credentials may not read the switch of {deployment}, ClusterRole {role_name(deployment)}."
        yield Finding.warning("old_switch", what, "apply the roles in rbac/ of this release")
        return
    if any(_passes(each, wanted) != _passes(wanted, wanted) for each in in_force):
        state = "off" if wanted.off else "on"
        what = f"The record of {deployment} says that admission is {state}, but Kueue's webhooks do not follow it."
        playbook = "rollback" if record and record.rollback else "enroll"
        yield Finding("drift", what, "apply the record again", remedies.playbook(playbook, deployment))
    elif any(deployment in listed_switches(each) or not has_conditions(each) for each in webhooks):
        what = (
            f"{deployment} is not switched through its ClusterRole alone, so a rollback has to rewrite Kueue's "
            "webhooks. That is slow beside other rollbacks, and holds only about 1,000 namespaces."
        )
        yield Finding.warning("old_switch", what, f"{NEW_WAY}; or {remedies.REINSTALL}")


def _in_force(cluster: Cluster, webhooks: JSON, deployment: str, wanted: Switch) -> Switch:
    """What one webhook configuration lets past."""
    if is_off_as_released(webhooks, deployment, wanted.off):
        return wanted
    listed = listed_switches(webhooks).get(deployment)
    if not has_conditions(webhooks):
        return Switch() if wanted.off else listed or Switch()
    if listed:
        return listed
    role, bound = (cluster.get(kind, role_name(deployment)) for kind in (CLUSTER_ROLE, CLUSTER_ROLE_BINDING))
    return Switch.in_role(role) if role and satisfies(bound, binding(deployment)) else Switch()


def _passes(switch: Switch, wanted: Switch) -> list[set[str]]:
    """The part of a switch that the record and the namespaces ask for, or rule out."""
    names = {*wanted.namespaces}
    older = set() if wanted.off else {*wanted.older_work}
    return [names & {*switch.off}, names & {*switch.exempt}, older & {*switch.older_work}]
