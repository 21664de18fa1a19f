"""One entry of kueue_queues, as an operator writes it: its quota, how it shares it, and its checks."""

from __future__ import annotations

from collections.abc import Iterator

from ..._base.amounts import above_zero
from ..._base.checks import (
    as_boolean,
    boolean,
    int32,
    list_of,
    object_name_faults,
    one_of,
    record,
    repeated,
    shown,
    text,
    then,
)
from ..._base.objects import JSON, dig, merged
from ..._base.patches import without_nulls
from ..._kueue.cluster_queue import (
    ANY,
    BEST_EFFORT_FIFO,
    LOWER_PRIORITY,
    NEVER,
    NO_PREEMPTION,
    OR_NEWER,
    RETAIN_FIRST,
    STRICT_FIFO,
    TRY_PREFERRED,
    AdmissionCheck,
    ClusterQueue,
    concurrent_admission,
    preempts_to_borrow,
    reclaims,
)
from ..._kueue.cohorts import sharing_faults
from ..._records.names import RESTART_CHECK, RESTART_CONTROLLER
from ..declared import takes_gated_jobs
from .admission_checks import check_faults, read_check
from .allowance import allowance_faults, allowance_misfits
from .flavors import NODE_FIELDS
from .limits import LIMIT_SETTINGS, limit_faults
from .quotas import quota_holder, quota_settings, read_groups, read_weight

_MOST_CONCURRENT_FLAVORS = 16
_MOST_CHECKS = 8  # On one Workload.


def read_queue(name: str, raw: JSON) -> ClusterQueue:
    """The declared queue, from input whose fields are each well formed."""
    checks = [*map(read_check, raw.get("admission_checks") or ())]
    if as_boolean(raw.get("gated_jobs")):
        checks.append(AdmissionCheck(RESTART_CHECK, controller=RESTART_CONTROLLER))
    concurrent = raw.get("concurrent_admission")
    preemption = merged(NO_PREEMPTION, without_nulls(raw.get("preemption") or {}))
    if (threshold := dig(preemption, "borrowWithinCohort", "maxPriorityThreshold")) is not None:
        preemption = merged(preemption, {"borrowWithinCohort": {"maxPriorityThreshold": int(threshold)}})
    return ClusterQueue(
        name,
        read_groups(raw, _SETTINGS),
        cohort=raw.get("cohort"),
        strategy=raw.get("queueing_strategy") or BEST_EFFORT_FIFO,
        preemption=preemption,
        checks=tuple(checks),
        concurrent_admission=concurrent_admission(**concurrent) if concurrent else None,
        other_spec=read_weight(raw),
    )


def _faults_between_fields(raw: JSON, path: str) -> Iterator[str]:
    queue = read_queue(path, raw)
    yield from sharing_faults(queue.groups, path, has_parent=queue.cohort is not None)
    yield from _emptiness_faults(queue, raw, path)
    if queue.cohort is None and raw.get("weight") is not None:
        yield f"{path}.weight: it divides what a cohort has to spare. Add a cohort, or remove it."
    checks = [check["name"] for check in raw.get("admission_checks") or ()]
    yield from (f"{path}.admission_checks: {name} is given twice. Keep one." for name in repeated(checks))
    yield from _faults_of_checks(queue, path)
    yield from limit_faults(raw, path)
    if queue.concurrent_admission:
        yield from _concurrent_faults(queue, f"{path}.concurrent_admission")
    if raw.get("allowance"):
        yield from allowance_misfits(raw["allowance"], queue, f"{path}.allowance")


def _emptiness_faults(queue: ClusterQueue, raw: JSON, path: str) -> Iterator[str]:
    """Refuse a queue that could admit nothing. In a cohort a quota of zero is fine, since it asks to borrow."""
    budget = queue.budget
    if not budget:
        yield f"{path}: it has no quota. Give amounts, such as {{cpu: 64, memory: 256Gi}}."
    needed = [name for name in ("cpu", "memory") if name in budget] or ([] if above_zero(budget) else [*budget][:1])
    for name in (name for name in needed if not budget[name] and queue.cohort is None):
        found = (
            f"{path}.{name}: {shown(raw[name])} admits"
            if name in raw
            else f"{path}.flavors: none has any {name}, so it admits"
        )
        yield f"{found} nothing. Give more than zero, or a cohort to borrow from."


def _preemption_faults(raw: JSON, path: str) -> Iterator[str]:
    if preempts_to_borrow(raw) and not reclaims(raw):
        yield f"{path}.borrowWithinCohort: Kueue takes it only with reclaimWithinCohort. Set that too."


def _faults_of_checks(queue: ClusterQueue, path: str) -> Iterator[str]:
    budget, flavors = queue.budget, [*queue.budgets]
    if (checks := len(queue.checks)) > _MOST_CHECKS:
        yield f"{path}: found {checks} admission checks, and a Workload takes at most {_MOST_CHECKS}. Remove the rest."
    for index, check in enumerate(queue.checks):
        where = f"{path}.admission_checks[{index}]"
        for name in check.flavors:
            yield from one_of(*flavors)(name, f"{where}.flavors")
        for resource in (check.provisioning or {}).get("managedResources") or ():
            if resource not in budget:
                yield (
                    f"{where}.provisioning.managed_resources: no budget here covers {resource}, so no work would be "
                    "checked. Add it to a budget, or remove it."
                )


def _concurrent_faults(queue: ClusterQueue, path: str) -> Iterator[str]:
    flavors = [*queue.budgets]
    if queue.groups[1:] or queue.strategy == STRICT_FIFO:
        yield f"{path}: Kueue takes it only with one resource group and {BEST_EFFORT_FIFO}. Remove one of them."
    if len(flavors) > _MOST_CONCURRENT_FLAVORS:
        yield f"{path}: found {len(flavors)} flavors, and it takes at most {_MOST_CONCURRENT_FLAVORS}. Remove the rest."
    if queue.last_acceptable_flavor is not None and queue.migration_mode != TRY_PREFERRED:
        yield f"{path}.last_acceptable_flavor: work never migrates with {queue.migration_mode}. Remove one of them."
    elif queue.last_acceptable_flavor is not None:
        yield from one_of(*flavors)(queue.last_acceptable_flavor, f"{path}.last_acceptable_flavor")
    if takes_gated_jobs(queue):
        yield (
            f"{path}: it cannot go with gated_jobs, which approves one Workload for each job and not one for each "
            "flavor. Give each its own queue."
        )


_BORROWING = record({"policy": one_of(NEVER, LOWER_PRIORITY), "maxPriorityThreshold": int32}, closed=True)
_POLICIES = {
    "withinClusterQueue": one_of(NEVER, LOWER_PRIORITY, OR_NEWER),
    "reclaimWithinCohort": one_of(NEVER, LOWER_PRIORITY, ANY),
    "borrowWithinCohort": _BORROWING,
}
preemption_faults = then(record(_POLICIES, closed=True), _preemption_faults)
strategy_faults = one_of(BEST_EFFORT_FIFO, STRICT_FIFO)
_SETTINGS = {
    **quota_settings(NODE_FIELDS),
    "cohort": object_name_faults,
    "preemption": preemption_faults,
    "queueing_strategy": strategy_faults,
    "admission_checks": list_of(check_faults),
    "concurrent_admission": record(
        {"mode": one_of(TRY_PREFERRED, RETAIN_FIRST), "last_acceptable_flavor": text}, required=("mode",), closed=True
    ),
    "gated_jobs": boolean,
    "allowance": allowance_faults,
    **LIMIT_SETTINGS,
}
queue_faults = then(quota_holder(_SETTINGS), _faults_between_fields)
