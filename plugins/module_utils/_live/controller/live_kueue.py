"""The Kueue that runs in a cluster, and which of the collection's promises it breaks."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from ..._base.objects import JSON, dig
from ..._inventory.controller.promises import PROMISES
from ..._kueue.chart import is_for_work
from ..._kueue.kinds import JOB, POD, STATEFUL_SET
from ..._kueue.kueue_setup import KueueSetup
from ..._kueue.pods.placement import selector_matches
from ..._records.names import QueueNames

_NAME_LABEL = "kubernetes.io/metadata.name"
_ANY_NAMESPACE = {_NAME_LABEL: "any-namespace"}


@dataclass(frozen=True, eq=False, kw_only=True)
class LiveKueue(KueueSetup):
    """The version, configuration and webhooks of the Kueue that runs in a cluster."""

    namespace: str
    webhooks: list[JSON]

    @property
    def frameworks(self) -> list[str]:
        return list(dig(self.config, "integrations", "frameworks", default=[JOB.framework]))

    @property
    def manages_every_namespace(self) -> bool:
        return self.manages(_ANY_NAMESPACE)

    def manages(self, namespace_labels: Mapping[str, str]) -> bool:
        return _selects(self.config.get("managedJobsNamespaceSelector"), namespace_labels)

    def selects(self, namespace_labels: Mapping[str, str]) -> bool:
        """Whether the controller and all of its webhooks for work look at a namespace with these labels."""
        return all(_selects(selector, namespace_labels) for selector in self._selectors)

    def selection_faults(self, labels_by_namespace: Mapping[str, Mapping[str, str]]) -> Iterator[str]:
        """Name each namespace that someone else's Kueue would not look at, with the labels that would mend that."""
        for name, given in labels_by_namespace.items():
            labels = {_NAME_LABEL: name, **given}
            if self.selects(labels):
                continue
            lacking = {key: value for key, value in self.wanted_labels.items() if labels.get(key) != value}
            fix = "Have its owners select it"
            if _NAME_LABEL not in lacking and self.selects(labels | lacking):
                fix = f"Label it {' '.join(f'{key}={value}' for key, value in lacking.items())}"
            yield f"Someone else's Kueue does not select namespace {name}, so its work would get no quota. {fix}."

    @property
    def wanted_labels(self) -> dict[str, str]:
        """The labels that its namespace selectors ask for. Where they allow several values, the first is taken."""
        labels: dict[str, str] = {}
        for selector in self._selectors:
            for each in selector.get("matchExpressions") or ():
                if each["operator"] in ("In", "Exists"):
                    labels.setdefault(each["key"], (each.get("values") or ["true"])[0])
            labels |= selector.get("matchLabels") or {}
        return labels

    @property
    def _selectors(self) -> list[JSON]:
        of_webhooks = (hook.get("namespaceSelector") for hook in self.webhooks if is_for_work(hook))
        return [*filter(None, (self.config.get("managedJobsNamespaceSelector"), *of_webhooks))]

    def broken_promises(self, names: QueueNames) -> list[str]:
        config, enrolled = self.config, _ANY_NAMESPACE | names.enrollment_labels("runner")
        for_work = [hook for hook in self.webhooks if is_for_work(hook)]
        failing_closed = [hook for hook in for_work if hook.get("failurePolicy") != "Ignore"]
        broken = {
            "manages_unenrolled_namespaces": self.manages_every_namespace,
            "outage_blocks_unenrolled_namespaces": any(
                _selects(hook.get("namespaceSelector"), _ANY_NAMESPACE) for hook in failing_closed
            ),
            "manages_work_without_a_queue": config.get("manageJobsWithoutQueueName"),
            "ignores_enrolled_namespaces": not self.selects(enrolled),
            "ignores_jobs": JOB.framework not in self.frameworks,
            "sandboxes_escape_quota": not {POD.framework, STATEFUL_SET.framework} <= set(self.frameworks),
            "waits_for_pods_ready": self.waits_for_pods_ready,
            "no_quota_metrics": not dig(config, "metrics", "enableClusterQueueResources"),
        }
        return [name for name in PROMISES if broken[name]]


def gates_in_flags(arguments: list[str]) -> dict[str, bool]:
    """The feature gates that the controller's --feature-gates arguments set."""
    lists = re.findall(r"^--?feature-gates[=\n](.*)", "\n".join(arguments), re.MULTILINE)
    pairs = (pair.partition("=") for gates in lists for pair in gates.split(",") if pair)
    return {gate.strip(): value.strip().lower() in ("true", "t", "1") for gate, _equals, value in pairs}


def _selects(selector: JSON | None, labels: Mapping[str, str]) -> bool:
    """Whether a namespace selector matches these labels. No selector matches all but system namespaces."""
    return selector_matches(selector or {}, labels)
