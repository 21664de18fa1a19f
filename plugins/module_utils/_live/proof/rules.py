"""Which namespaces to probe, the Job to probe them with, and what the answers prove.

There are two witnesses. A dry run of a Job goes through everything that a real one would. The route is what Kueue's
webhook configurations and the authorizer say of such a request: it needs no right to create Jobs, and it also shows a
webhook that lets a Job through today and would block it in an outage. Either can prove, and either can refute.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import chain, zip_longest
from typing import NamedTuple

from ..._base.errors import some_of
from ..._base.objects import JSON, dig, grouped, is_terminating, labels_of
from ..._kueue.chart import is_for_work
from ..._kueue.kinds import JOB
from ..._kueue.labels import DEFAULT_LOCAL_QUEUE, QUEUE_LABEL
from ..._kueue.pods.placement import selector_matches
from ..._records.names import SERVICES_LABEL, STANDING_LABEL

MOST_PROBED = 16
_NAME_LABEL = "kubernetes.io/metadata.name"
_REQUESTS = {"cpu": "10m", "memory": "16Mi"}


class Remedy(Enum):
    """What could change an answer that is not the wanted one."""

    LIST_IN_WEBHOOKS = auto()
    RESTORE_CONTROLLER = auto()
    OTHER = auto()


class Observation(NamedTuple):
    """What one namespace showed. Without a `fault`, it is as the toggle says."""

    namespace: str
    fault: str | None = None
    remedy: Remedy = Remedy.OTHER
    no_dry_run: str | None = None
    """Why no Job could be tried there."""
    is_unknown: bool = False
    """Whether the route could not be read either. `fault` then says so."""


@dataclass(frozen=True)
class Proof:
    """What the API server showed of new work in one deployment's standing namespaces."""

    should_queue: bool
    namespace_count: int = 0
    observations: Sequence[Observation] = field(default_factory=list)

    @property
    def failures(self) -> list[Observation]:
        return [each for each in self.observations if each.fault]

    @property
    def is_only_unknown(self) -> bool:
        """Whether it fails only for lack of a witness."""
        return bool(self.failures) and all(each.is_unknown for each in self.failures)

    @property
    def obstacle(self) -> str | None:
        """What stands against the proof, or None if it holds."""
        by_fault = grouped(self.failures, lambda each: each.fault)
        return " ".join(f"In {_names(same)}, {fault}." for fault, same in by_fault.items()) or None

    @property
    def unproven(self) -> list[str]:
        """What no dry run has confirmed."""
        untried = [each for each in self.observations if each.no_dry_run]
        if not untried:
            return []
        return [
            f"No Job was tried in {_names(untried)}, so it is unproven that no other admission policy changes or "
            f"refuses new Jobs there. {untried[0].no_dry_run}"
        ]

    def calls_for(self, remedy: Remedy) -> bool:
        return any(each.remedy is remedy for each in self.failures)

    def as_result(self) -> JSON:
        holding = [each for each in self.observations if not each.fault]
        return {
            "expected": "queues" if self.should_queue else "passes",
            "holds": not self.failures,
            "namespace_count": self.namespace_count,
            "by_dry_run": [each.namespace for each in holding if not each.no_dry_run],
            "by_configuration": [each.namespace for each in holding if each.no_dry_run],
            "failed": [each.namespace for each in self.failures],
            "unproven": self.unproven,
        }


def choose_namespaces(namespaces: Mapping[str, JSON], configurations: Iterable[JSON]) -> list[str]:
    """Up to MOST_PROBED namespaces: some of each group that Kueue's webhooks or the switch could treat differently.

    Within a group, those with rare labels come first, since other admission policies select by labels too.
    """
    selectors = [hook.get("namespaceSelector") or {} for each in configurations for hook in job_hooks(each)]
    labels = {name: labels_of(each) for name, each in sorted(namespaces.items()) if not is_terminating(each)}

    def what_decides(name: str) -> tuple[object, ...]:
        selected = (selector_matches(selector, labels[name]) for selector in selectors)
        return (*selected, labels[name].get(STANDING_LABEL), labels[name].get(SERVICES_LABEL))

    def varied(names: list[str]) -> list[str]:
        alike = grouped(names, lambda name: frozenset((labels[name] | {_NAME_LABEL: ""}).items()))
        return _in_turns([_in_turns([same, same[::-1]]) for same in sorted(alike.values(), key=len)])

    return sorted(_in_turns([varied(names) for names in grouped(labels, what_decides).values()]))


def job_hooks(configuration: JSON | None) -> list[JSON]:
    """The webhooks that are called for a Job."""
    return [
        hook
        for hook in dig(configuration, "webhooks", default=[])
        if any(JOB.group in rule["apiGroups"] and JOB.plural in rule["resources"] for rule in hook.get("rules", []))
    ]


def is_selected(namespace: JSON, hooks: Iterable[JSON]) -> bool:
    """Whether any of these webhooks is for work in the namespace."""
    labels = labels_of(namespace)
    return any(selector_matches(hook.get("namespaceSelector") or {}, labels) for hook in hooks if is_for_work(hook))


def probe_job(namespace: str, local_queue: str = DEFAULT_LOCAL_QUEUE) -> JSON:
    """A Job as a team would send it to that queue, within the strictest Pod Security level. It is never stored."""
    container = {
        "name": "probe",
        "image": "gatehouse-kueue.invalid/probe:1",
        "resources": {"requests": _REQUESTS, "limits": _REQUESTS},
        "securityContext": {
            "allowPrivilegeEscalation": False,
            "capabilities": {"drop": ["ALL"]},
            "readOnlyRootFilesystem": True,
            "runAsNonRoot": True,
            "seccompProfile": {"type": "RuntimeDefault"},
        },
    }
    pod = {"restartPolicy": "Never", "automountServiceAccountToken": False, "containers": [container]}
    labels = {} if local_queue == DEFAULT_LOCAL_QUEUE else {QUEUE_LABEL: local_queue}
    return {
        "metadata": {"name": "gatehouse-kueue-probe", "namespace": namespace, "labels": labels},
        "spec": {"template": {"spec": pod}},
    }


def dry_run_fault(job: JSON, *, should_queue: bool) -> str | None:
    """What is wrong with the Job that the API server would store, or None."""
    queue, is_suspended = labels_of(job).get(QUEUE_LABEL), JOB.is_suspended(job)
    if should_queue:
        return None if queue and is_suspended else "a new Job does not wait for quota"
    if queue:
        return f"a new Job is still sent to the queue {queue}"
    return "a new Job is still suspended" if is_suspended else None


def _in_turns(groups: Sequence[Sequence[str]]) -> list[str]:
    """The first of each group, then the second of each, and so on, up to MOST_PROBED different names."""
    turns = chain.from_iterable(zip_longest(*(group[:MOST_PROBED] for group in groups[:MOST_PROBED])))
    return [*dict.fromkeys(filter(None, turns))][:MOST_PROBED]


def _names(observations: Iterable[Observation]) -> str:
    return some_of([each.namespace for each in observations], 3)
