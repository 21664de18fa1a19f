"""The rights of the timekeeper's CronJob. It gets those of the duties that the cluster has, and no others."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ..._base.objects import JSON, grouped
from ..._base.resources import (
    ADMISSION_CHECK,
    API_SERVICE,
    CLUSTER_QUEUE,
    CLUSTER_ROLE,
    COHORT,
    CONFIG_MAP,
    CRD,
    EVENT,
    LEASE,
    LIMIT_RANGE,
    LOCAL_QUEUE,
    NAMESPACE,
    NODE,
    PRIORITY_CLASS,
    REPLICA_SET,
    RESOURCE_FLAVOR,
    RUNTIME_CLASS,
    TOPOLOGY,
    WORKLOAD,
    Resource,
)
from ..._kueue.chart import WEBHOOK_CONFIGURATIONS
from ..._kueue.kinds import KINDS, POD
from ..._kueue.objects import CONFIGURATION
from ..._records.allowances import ALLOWANCES_RECORD
from ..._records.change_log import LOG_NAME
from ..._records.gated_mark import GATED_KINDS
from ..._records.names import RECORD_NAMESPACE
from ..._records.time_rules import TimeRules
from ..._records.timekeeper import TIMEKEEPER, TimekeeperRecord

_QUEUES = ADMISSION_CHECK, CLUSTER_QUEUE, COHORT, LOCAL_QUEUE, RESOURCE_FLAVOR, TOPOLOGY
_WHY_WORK_WAITS = (
    *(*CONFIGURATION, *KINDS.values(), WORKLOAD, REPLICA_SET, EVENT, LIMIT_RANGE, NAMESPACE, NODE),
    *(PRIORITY_CLASS, RUNTIME_CLASS, CLUSTER_ROLE, CRD, API_SERVICE),
)


def cluster_rules(record: TimekeeperRecord, rules: TimeRules, *, has_gated_jobs: bool) -> list[JSON]:
    granted = [*_rules("get list", _QUEUES), *_rules("get", [NAMESPACE], [RECORD_NAMESPACE])]
    if ruled := sorted({*rules.changing_queues, *rules.allowances}):
        granted += _rules("patch", [CLUSTER_QUEUE], ruled)
    if rules.limits:
        granted += [*_rules("get list patch", [WORKLOAD]), *_rules("list", GATED_KINDS)]
    if has_gated_jobs:
        granted += [*_rules("get list", [WORKLOAD, *GATED_KINDS]), *_rules("list", [POD])]
        granted += _rules("get patch", [WORKLOAD.status])
    if rules.limits or record.publish_limit:
        granted += _rules("get create patch delete", [EVENT])
    if record.publish_limit:
        granted += _rules("get list", _WHY_WORK_WAITS)
        granted += _rules("get", [CONFIG_MAP], ["cluster-autoscaler-status", "kueue-manager-config"])
        for resource, name in WEBHOOK_CONFIGURATIONS:
            granted += _rules("get", [resource], [name])
    return granted


def record_rules(rules: TimeRules) -> list[JSON]:
    """The rights in the records' namespace. They let it change no toggle, and not its own rules."""
    return [
        *_rules("get list", [CONFIG_MAP]),
        *_rules("patch", [CONFIG_MAP], [LOG_NAME, ALLOWANCES_RECORD] if rules.allowances else [LOG_NAME]),
        *_rules("create", [LEASE]),
        *_rules("get patch delete", [LEASE], ["queues", TIMEKEEPER]),
    ]


def _rules(verbs: str, resources: Iterable[Resource], names: list[str] | None = None) -> Iterator[JSON]:
    for group, its_resources in grouped(resources, lambda each: each.group).items():
        plurals = {"/".join(filter(None, [each.plural, each.subresource])) for each in its_resources}
        rule = {"apiGroups": [group], "resources": sorted(plurals), "verbs": verbs.split()}
        yield rule | ({"resourceNames": names} if names else {})
