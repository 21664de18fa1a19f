"""Keep each deployment's switch in step with its record and its standing namespaces."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import takewhile

from .._base.background import in_background
from .._base.errors import Refused
from .._base.objects import JSON, name_of
from .._base.patches import satisfies
from .._base.resources import CLUSTER_ROLE, CLUSTER_ROLE_BINDING, NAMESPACE
from .._kube import ApiError, Cluster, Forbidden, Need, Read, TimedOut, Writer, concurrently, wait_until
from .._kube.permissions import missing_permissions, needs
from .._kueue.chart import WEBHOOK_CONFIGURATIONS
from .._records.earlier_releases import has_off_conditions
from .._records.names import SWITCH_LISTED_LABEL
from .._records.records import DeploymentRecord
from .._records.store import is_recorded, last_known_record, read_deployment_records
from .._records.switch.conditions import (
    LONGEST_EXPRESSION,
    has_conditions,
    listed_switches,
    with_conditions,
    without_conditions,
)
from .._records.switch.reads import authorizer_allows, governed_namespaces, record_copies, switch_reads
from .._records.switch.rules import (
    NEVER,
    SWITCH_LABELS,
    VERB_EXISTING_WORK,
    VERB_NEW_WORK,
    VERB_SERVICE,
    Switch,
    binding,
    role_name,
)
from .closing import open_closed, remove_policy

# Enough to list a switch in the webhooks, and to put the conditions back.
SWITCH_OFF_NEEDS = [Need("patch", resource, name=name) for resource, name in WEBHOOK_CONFIGURATIONS]
_ROLE_NEEDS = [*needs("list create patch", CLUSTER_ROLE), Need("create", CLUSTER_ROLE_BINDING)]
# Whoever switches standing namespaces on must be able to roll them back in both ways.
SWITCH_ON_NEEDS = [*SWITCH_OFF_NEEDS, *_ROLE_NEEDS]
STORE_IN_ROLE = "see that the switch's ClusterRole can be written and is obeyed, then run gatehouse.kueue.enroll"

# etcd stores objects of up to 1.5 MiB, which includes what the API server adds.
_LARGEST_OBJECT = 1_540_000
_ROOM_FOR_A_ROLLBACK = 100_000
_AUTHORIZER_SECONDS = 5
_SWITCHES_AT_ONCE = 10
# A permission is missing, a policy denies the write, or the binding names another role, which cannot be changed.
_REFUSED = (403, 422)


def sync_switch(
    writer: Writer,
    deployment: str,
    rehearsed: DeploymentRecord | None,
    *,
    enrolling: Mapping[str, JSON] | None = None,
    in_a_hurry: bool = False,
    named: Collection[str] = (),
    lists_in_webhooks: bool = False,
) -> None:
    """Store the switch that the deployment's record and standing namespaces ask for.

    Everything is read again after a write, so that a rollback that came meanwhile has the last word.

    Check mode has written no record, so it goes by `rehearsed`. `enrolling` is given before admission is switched on,
    with the namespaces as they are about to be. `in_a_hurry` leaves what works as it is, and migrates nothing. `named`
    is as for `governed_namespaces`. `lists_in_webhooks` is for a ClusterRole that was not seen to work.
    """
    cluster, applied, is_listed = writer.cluster, None, False
    while True:
        with cluster.prefetched(*sync_reads(cluster, deployment)):
            record = rehearsed if writer.check_mode else last_known_record(cluster, deployment)
            namespaces = governed_namespaces(cluster, deployment, named)
            wanted = Switch.following(record, namespaces | dict(enrolling or {}))
            write = SwitchWrite(
                writer,
                deployment,
                wanted,
                switching_on=enrolling is not None,
                in_a_hurry=in_a_hurry,
                lists_in_webhooks=lists_in_webhooks,
            )
            if wanted == applied:
                break
            has_written, is_listed = write.run(), write.is_listed
        if not has_written or writer.check_mode:
            break
        applied = wanted
    label_as_listed(writer, namespaces, is_listed=is_listed)
    if wanted.off:
        open_closed(writer, namespaces)


def sync_reads(cluster: Cluster, deployment: str) -> list[Read]:
    """What to prefetch for `sync_switch`."""
    return [partial(is_recorded, cluster, deployment), *switch_reads(cluster, deployment)]


def label_as_listed(writer: Writer, namespaces: Mapping[str, JSON], *, is_listed: bool) -> None:
    """Tell the admission policies where the switch is listed. They must not go by its ClusterRole there."""
    wanted = {"metadata": {"labels": {SWITCH_LISTED_LABEL: "1" if is_listed else None}}}

    def label(name: str) -> None:
        with suppress(Forbidden):
            writer.reconcile(NAMESPACE, name, None, lambda live: live and wanted)

    if outdated := [name for name, namespace in namespaces.items() if not satisfies(namespace, wanted)]:
        concurrently(label, outdated)


def sync_all_switches(writer: Writer) -> None:
    """Mend and migrate every switch. One whose record is lost beyond rebuilding stays as it is."""
    cluster = writer.cluster
    deployments = [record.deployment for record in read_deployment_records(cluster)]
    for first in range(0, len(deployments), _SWITCHES_AT_ONCE):
        some = deployments[first : first + _SWITCHES_AT_ONCE]
        with cluster.prefetched(*(read for each in some for read in sync_reads(cluster, each))):
            for deployment in some:
                with suppress(Refused):
                    sync_switch(writer, deployment, last_known_record(cluster, deployment))


def switch_roles(cluster: Cluster) -> list[JSON]:
    return [*cluster.list(CLUSTER_ROLE, labels=SWITCH_LABELS)]


def remove_switches(writer: Writer, deployments: Iterable[str]) -> None:
    """Remove all that switching and enrolling have put in the API server's way."""
    remove_policy(writer)
    for resource, name in WEBHOOK_CONFIGURATIONS:
        writer.reconcile(resource, name, None, lambda live: live and without_conditions(live))
    for deployment in {*deployments, *record_copies(writer.cluster)}:
        for resource in (CLUSTER_ROLE_BINDING, CLUSTER_ROLE):
            writer.reconcile(resource, role_name(deployment), None, None)


@dataclass
class SwitchWrite:
    """Store one switch: in its ClusterRole if that works, and else in the webhooks' conditions.

    The ClusterRole is in force before a listed switch is dropped, so no request falls between the two.
    """

    writer: Writer
    deployment: str
    wanted: Switch
    switching_on: bool = False
    in_a_hurry: bool = False
    lists_in_webhooks: bool = False
    is_listed: bool = field(default=False, init=False)
    """Whether `run` has left the switch listed in the webhooks."""

    def run(self) -> bool:
        """Store the switch, and return whether that wrote anything."""
        changes = len(self.writer.changes)
        try:
            self._store(self.writer.cluster)
        except Forbidden:
            # Without namespaces a switch is only the record's copy, and switching needs no right to store that.
            if self.wanted.namespaces:
                raise
        return len(self.writer.changes) > changes

    def _store(self, cluster: Cluster) -> None:
        webhooks = {kind: live for kind, name in WEBHOOK_CONFIGURATIONS if (live := cluster.get(kind, name))}
        is_listed = any(self.deployment in listed_switches(each) for each in webhooks.values())
        stays_off = is_listed and all(
            has_off_conditions(each, self.deployment, self.wanted.off) for each in webhooks.values()
        )
        stays_listed = is_listed and all(
            listed_switches(each).get(self.deployment) in (self.wanted, self._to_list) and has_conditions(each)
            for each in webhooks.values()
        )
        if (stays_off or stays_listed) and self.in_a_hurry:
            self.is_listed = stays_listed
            return
        in_role = not self.lists_in_webhooks and self._store_in_role(is_listed=is_listed)
        self.is_listed = not in_role
        if in_role and self.in_a_hurry and not is_listed and all(map(has_conditions, webhooks.values())):
            return
        for kind, live in webhooks.items():
            self.writer.reconcile(kind, name_of(live), None, partial(self._webhooks, in_role=in_role), live)

    @property
    def _to_list(self) -> Switch:
        return self.wanted.for_webhooks(switching_on=self.switching_on)

    def _store_in_role(self, *, is_listed: bool) -> bool:
        """Write the ClusterRole and its binding, and return whether they are now in force."""
        writer, name, changes = self.writer, role_name(self.deployment), len(self.writer.changes)
        self._require_room(self.wanted.as_role(), "Give some of them to another deployment.")
        bound = in_background(writer.cluster.get, CLUSTER_ROLE_BINDING, name) if self.wanted.namespaces else None
        try:
            writer.reconcile(CLUSTER_ROLE, name, None, self.wanted.as_role())
            if bound is None:
                return True
            writer.reconcile(CLUSTER_ROLE_BINDING, name, None, binding(self.deployment), bound.result())
            if (self.switching_on or is_listed) and not self.in_a_hurry:
                self._take_from_other_roles()
            is_known = len(writer.changes) == changes and not is_listed
            return is_known or writer.check_mode or self._is_obeyed()
        except ApiError as error:
            # Switching off takes whichever way is open. Anything else stops at a missing permission.
            switches_off = self.in_a_hurry or bool(self.wanted.off)
            if error.status not in _REFUSED or (not switches_off and missing_permissions(writer.cluster, _ROLE_NEEDS)):
                raise
            return False

    def _take_from_other_roles(self) -> None:
        """Remove this switch's namespaces from the other switches.

        A deleted namespace stays in its deployment's switch, and a new one of that name must not inherit that.
        """

        def without_ours(live: JSON | None) -> JSON | None:
            return live and {"rules": Switch.in_role(live).without(names).as_role()["rules"]}

        names, cluster = {*self.wanted.namespaces}, self.writer.cluster
        roles = {name_of(role): role for role in switch_roles(cluster)}
        for name in roles.keys() - {role_name(self.deployment)}:
            self.writer.reconcile(CLUSTER_ROLE, name, None, without_ours, roles[name])

    def _is_obeyed(self) -> bool:
        """Whether the authorizer answers as the role says. It takes a moment, and not every cluster goes by RBAC."""
        verbs, allowed = (VERB_EXISTING_WORK, VERB_SERVICE, VERB_NEW_WORK), set[str]()

        def obstacle() -> str | None:
            nonlocal allowed
            allowed = authorizer_allows(self.writer.cluster, (NEVER, *verbs), self.wanted.namespaces[0])
            is_final = NEVER in allowed or [*takewhile(allowed.__contains__, verbs)] == self.wanted.verbs
            return None if is_final else "it answers otherwise"

        with suppress(TimedOut):
            wait_until("the authorizer", obstacle, _AUTHORIZER_SECONDS)
            return NEVER not in allowed
        return False

    def _webhooks(self, live: JSON | None, *, in_role: bool) -> JSON | None:
        if live is None:
            return None
        before, names = listed_switches(live), {*self.wanted.namespaces}
        listed = {name: switch.without(names) for name, switch in before.items() if name != self.deployment}
        listed |= {} if in_role else {self.deployment: self._to_list}
        if listed == before and in_role and not names:
            return {}
        wanted = with_conditions(live, listed)
        if not in_role:
            self._require_room(
                wanted,
                (
                    "They can only be listed in Kueue's webhooks, since the switch's ClusterRole was refused, or the "
                    f"authorizer does not follow it. Apply rbac/ again, and {STORE_IN_ROLE}."
                ),
            )
        return wanted

    def _require_room(self, obj: JSON, advice: str) -> None:
        """Refuse a switch that is too large to store.

        A switch has the same names on and off, so one that can be stored now can be switched off later.
        """
        expressions = (
            each["expression"] for hook in obj.get("webhooks", ()) for each in hook.get("matchConditions") or ()
        )
        longest = max(map(len, expressions), default=0)
        room = _LARGEST_OBJECT - _ROOM_FOR_A_ROLLBACK if self.switching_on else _LARGEST_OBJECT
        if len(json.dumps(obj)) > room or longest > LONGEST_EXPRESSION:
            raise Refused(
                f"The switch of {self.deployment} has no room for {len(self.wanted.namespaces)} standing namespaces, "
                f"so a rollback cannot switch them off. {advice}"
            )
