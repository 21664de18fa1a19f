"""What a deployment's switch lets past Kueue's webhooks, and the ClusterRole that stores it.

Taking a namespace's labels away would strand the Jobs that wait there. So a match condition on the webhooks asks the
API server's authorizer whether an unused service account may do a made-up verb to the namespace. Switching is then one
write of that ClusterRole, and needs nothing from Kueue.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Self

from ..._base.names import MANAGER, ours
from ..._base.objects import JSON, annotations_of, grouped, labels_of, name_of
from ..._base.resources import CLUSTER_ROLE
from ..._base.stored import ONLY_IF_SET, Damaged, decode, encode
from ..._kueue.labels import DEFAULT_LOCAL_QUEUE
from ..names import RECORD_LABEL, RECORD_NAMESPACE, SERVICES_LABEL
from ..namespaces import EXEMPT, OlderWork
from ..records import DeploymentRecord
from .owners import is_a_job

ACCOUNT = "switch"
SWITCH_LABELS = {RECORD_LABEL: "switch"}
COPY_ANNOTATION = f"{MANAGER}/record"
NAMESPACES, OWNERS = "namespaces", "owners"

# The verb says what an object without Kueue's marks is: a change or a Pod of work that exists, a service, or new work.
VERB_EXISTING_WORK, VERB_SERVICE, VERB_NEW_WORK = "continue", "serve", "bypass"
# Nobody is granted this. An authorizer that allows it allows anything, and its other answers mean nothing.
NEVER = "never"

# A namespace that is also granted as an owner lets no Job's Pod past merely because that Job has no queue label.
_MARKED = [NAMESPACES, OWNERS]
# The rule that grants each field of a Switch.
_GRANTS = {
    "off": (NAMESPACES, [VERB_EXISTING_WORK, VERB_SERVICE, VERB_NEW_WORK]),
    "exempt": (NAMESPACES, [VERB_EXISTING_WORK, VERB_SERVICE]),
    "on": (NAMESPACES, [VERB_EXISTING_WORK]),
    "older_work": (OWNERS, [VERB_EXISTING_WORK]),
}
_LONGEST_REASON = 200
# Every webhook has a copy of the conditions, with these names in them.
_MOST_JOBS_IN_WEBHOOKS = 100


@dataclass(frozen=True)
class Switch:
    """One deployment's standing namespaces, each in one of three lists."""

    off: list[str] = field(default_factory=list)
    exempt: list[str] = field(default_factory=list)
    """Admission is on, but not for services."""
    on: list[str] = field(default_factory=list)
    older_work: list[str] = field(default_factory=list)
    """The owners whose Pods go past the queue, each with its namespace in front."""
    record: DeploymentRecord | None = None
    """A copy, which shows that a missing record was lost, and from which it is rebuilt."""
    strict: list[str] = field(default_factory=list, metadata=ONLY_IF_SET)
    """Where admission is on, all new work gets a queue, and only the listed Jobs count as older."""

    @classmethod
    def following(cls, record: DeploymentRecord | None, namespaces: Mapping[str, JSON]) -> Self:
        """Build the switch that the record and the standing namespaces ask for. Without a record they queue."""
        names = sorted(namespaces)
        exempt = {name for name in names if labels_of(namespaces[name]).get(SERVICES_LABEL) == EXEMPT}
        older_work = {name: OlderWork.of(namespaces[name]) for name in names}
        older = [f"{name}/{owner}" for name in names for owner in older_work[name].owners]
        if record and not record.admission_enabled:
            return cls(off=names, older_work=older, record=_copy(record))
        queues_by_default = record is not None and record.local_queue == DEFAULT_LOCAL_QUEUE
        strict = [name for name in names if queues_by_default and older_work[name].lists_jobs]
        return cls([], sorted(exempt), [name for name in names if name not in exempt], older, _copy(record), strict)

    @classmethod
    def in_role(cls, role: JSON) -> Self:
        rules = role.get("rules") or []
        lists: JSON = {
            part: sorted(
                name
                for rule in rules
                if (rule.get("resources", [])[:1], rule["verbs"]) == ([resource], verbs)
                for name in rule.get("resourceNames", [])
            )
            for part, (resource, verbs) in _GRANTS.items()
        }
        marked = {name for rule in rules if rule.get("resources") == _MARKED for name in rule.get("resourceNames", [])}
        lists["strict"] = sorted(marked - {*lists["off"]})
        text = annotations_of(role).get(COPY_ANNOTATION, "")
        with suppress(Damaged):
            return cls(**lists, record=decode(DeploymentRecord, text, f"The copy in ClusterRole {name_of(role)}"))
        return cls(**lists)

    @property
    def namespaces(self) -> list[str]:
        return [*self.off, *self.exempt, *self.on]

    @property
    def verbs(self) -> list[str]:
        """What it grants for the first of its namespaces."""
        return next(verbs for part, (_suffix, verbs) in _GRANTS.items() if getattr(self, part))

    def without(self, namespaces: Collection[str]) -> Self:
        lists: JSON = {
            part: [name for name in getattr(self, part) if name.partition("/")[0] not in namespaces]
            for part in (*_GRANTS, "strict")
        }
        return replace(self, **lists)

    def for_webhooks(self, *, switching_on: bool = False) -> Self:
        """The switch as it is listed in the webhooks, where there is little room."""
        if self.off and not switching_on:
            return replace(self, older_work=[])
        others = [owner for owner in self.older_work if not is_a_job(owner)]
        has_room = len(self.older_work) - len(others) <= _MOST_JOBS_IN_WEBHOOKS
        return self if has_room else replace(self, older_work=others, strict=[])

    def as_role(self) -> JSON:
        """Build the ClusterRole that stores the switch.

        A rule without names would grant its verbs for every namespace, so an empty list has no rule.
        """
        marked = {*self.strict, *self.off}
        rules = [
            {"apiGroups": [MANAGER], "resources": _MARKED if is_marked else [resource], "verbs": verbs}
            | {"resourceNames": names}
            for part, (resource, verbs) in _GRANTS.items()
            for is_marked, names in grouped(getattr(self, part), marked.__contains__).items()
        ]
        annotations = {COPY_ANNOTATION: self.record and encode(self.record)}
        metadata = {"labels": ours()["labels"] | SWITCH_LABELS, "annotations": annotations}
        return {"metadata": metadata, "rules": rules or None}


def role_name(deployment: str) -> str:
    return f"gatehouse-kueue-switch-{deployment}"


def binding(deployment: str) -> JSON:
    return {
        "metadata": {"labels": ours()["labels"] | SWITCH_LABELS},
        "roleRef": {"apiGroup": CLUSTER_ROLE.group, "kind": CLUSTER_ROLE.kind, "name": role_name(deployment)},
        "subjects": [{"kind": "ServiceAccount", "namespace": RECORD_NAMESPACE, "name": ACCOUNT}],
    }


def review(verb: str, namespace: str) -> JSON:
    """The SubjectAccessReview that asks what the match condition asks."""
    return {
        "spec": {
            "user": f"system:serviceaccount:{RECORD_NAMESPACE}:{ACCOUNT}",
            "groups": ["system:serviceaccounts", f"system:serviceaccounts:{RECORD_NAMESPACE}"],
            "resourceAttributes": {"group": MANAGER, "resource": NAMESPACES, "name": namespace, "verb": verb},
        }
    }


def _copy(record: DeploymentRecord | None) -> DeploymentRecord | None:
    """Copy the record for its switch.

    Its reasons are cut short, so that no reason can make a switch too large to write.
    """
    if record is None:
        return None
    rollback = record.rollback and replace(record.rollback, reason=record.rollback.reason[:_LONGEST_REASON])
    return replace(record, reason=record.reason[:_LONGEST_REASON], rollback=rollback, resuming=False)
