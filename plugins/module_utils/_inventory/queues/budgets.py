"""kueue_queues as a whole, and the cloud account's ceilings that it is compared with."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, fields
from typing import cast

from ..._base.amounts import MEBIBYTE, is_bytes
from ..._base.checks import Check, count, did_you_mean, record, shown
from ..._base.errors import raise_faults, some_of
from ..._base.names import is_label_value, name_faults
from ..._base.objects import JSON
from ..._kueue.cluster_queue import TRY_PREFERRED, ClusterQueue
from ..._records.names import QUEUE_KEY_OF_ROLE, ROLE_OF_QUEUE_KEY
from ..declared import has_named_flavors, takes_gated_jobs
from .queue import queue_faults, read_queue

_CANARY_ROLES = [f"canary-{role}" for role in QUEUE_KEY_OF_ROLE]


def parse_budgets(raw: object, variable: str = "queues") -> dict[str, ClusterQueue]:
    """The declared queues, Hawk's two first. Raises InvalidInput with every fault, each named from `variable` down."""
    raise_faults(by_queue_key(queue_faults)(raw, variable), _empty_queues(raw, variable))
    given = cast(JSON, raw)
    order = sorted(given, key=lambda name: (name not in ROLE_OF_QUEUE_KEY, name))
    queues = {name: read_queue(name, given[name]) for name in order}
    raise_faults(_faults_between_queues(queues, variable))
    return queues


def by_queue_key(check: Check) -> Check:
    """A check for a mapping whose keys are the names of queues. As in Kubernetes, a null entry counts as absent."""

    def check_each(raw: object, path: str) -> Iterator[str]:
        if not isinstance(raw, Mapping):
            yield f"{path}: found {shown(raw)}. Give a mapping, with keys such as {', '.join(ROLE_OF_QUEUE_KEY)}."
            return
        for name, entry in raw.items():
            if faults := [*_queue_name_faults(name, f"{path}.{name}")]:
                yield from faults
            elif entry is not None:
                yield from check(entry, f"{path}.{name}")

    return check_each


def role_faults(role: object, path: str) -> Iterator[str]:
    """Check the form of a namespace's role. Only the owner's queues tell which further roles there are."""
    if role in [*ROLE_OF_QUEUE_KEY] or role in _CANARY_ROLES or not (isinstance(role, str) and is_label_value(role)):
        yield f"{path}: found {shown(role)}. Use one of {', '.join(QUEUE_KEY_OF_ROLE)}, or a further queue's name."


def unknown_queue_fault(path: str, name: str, known: Collection[str]) -> str:
    advice = did_you_mean(name, known, f"Use {some_of([*known])}, or add it to the owner's kueue_queues.")
    return f"{path}: no queue is called {shown(name)}. {advice}"


def budget_warnings(queues: Mapping[str, ClusterQueue], variable: str = "queues") -> Iterator[str]:
    """Warn of what was probably left out, such as a suffix, and of what concurrent admission costs."""
    for name, queue in queues.items():
        for resource in ("cpu", "memory") if name in ROLE_OF_QUEUE_KEY else ():
            if resource not in queue.budget:
                yield f"{variable}.{name} has no {resource}, so it admits no job that requests any. Add it."
        for index, quota in enumerate(queue.quotas):
            path = f"{variable}.{name}" + (f".flavors[{index}].budget" if has_named_flavors(queue) else "")
            for resource, amount in quota.nominal.items():
                if is_bytes(resource) and amount.is_whole and 0 < amount.value < MEBIBYTE:
                    yield f"{path}.{resource}: {amount} is a number of bytes. Did you mean {amount.value}Gi?"
        if queue.concurrent_admission:
            subject = f"With concurrent admission in {name},"
            yield (
                f"{subject} each job has up to {len(queue.flavors) + 1} Workloads: its own, and one for each "
                "flavor. Allow for them in the controller's memory."
            )
            yield f"{subject} a job can have nodes provisioned in several flavors at once, and all of them cost money."
            if queue.migration_mode == TRY_PREFERRED:
                yield f"{subject} a running job is evicted, and starts again, when it migrates to a preferred flavor."


def _queue_name_faults(name: object, path: str) -> Iterator[str]:
    """Check a queue's name. That of a further queue is also its namespaces' role, so it must not be a taken role."""
    if isinstance(name, str) and name in QUEUE_KEY_OF_ROLE:
        yield f"{path}: {shown(name)} is not known here. Did you mean {QUEUE_KEY_OF_ROLE[name]}?"
    elif name in _CANARY_ROLES:
        yield f"{path}: the canary uses {shown(name)}. Choose another name."
    else:
        yield from name_faults(f"The name of {path}", name)


def _empty_queues(raw: object, variable: str) -> Iterator[str]:
    for name in (name for name, entry in raw.items() if entry is None) if isinstance(raw, Mapping) else ():
        yield f"{variable}.{name}: missing. Give this queue a budget, such as {{cpu: 64, memory: 256Gi}}."


def _faults_between_queues(queues: Mapping[str, ClusterQueue], variable: str) -> Iterator[str]:
    for name in ROLE_OF_QUEUE_KEY:
        if name in queues and takes_gated_jobs(queues[name]):
            yield (
                f"{variable}.{name}.gated_jobs: its check would stop all work there that gated_job does not open. "
                "Declare a further queue for gated jobs."
            )
    first: dict[str, tuple[str, object]] = {}
    for name, queue in queues.items():
        shared = {f"flavor {flavor.name}": flavor.traits for flavor in queue.flavors}
        shared |= {f"admission check {check.name}": check.provisioning for check in queue.checks}
        for subject, definition in shared.items():
            other, its_definition = first.setdefault(subject, (name, definition))
            if definition != its_definition:
                yield (
                    f"{variable}.{name}: the {subject} is not the same as in {other}, and one name is one object "
                    "in the cluster. Make them agree, or rename one."
                )


@dataclass(frozen=True)
class AccountLimits:
    """Ceilings of the cloud account. None means that it was not given."""

    vcpus: int | None = None
    gpus: int | None = None
    subnet_addresses: int | None = None


def parse_account_limits(raw: object, variable: str = "account_limits") -> AccountLimits:
    """Parse the ceilings of the cloud account. Raises InvalidInput with every fault."""
    if raw is None:
        return AccountLimits()
    raise_faults(record({field.name: count for field in fields(AccountLimits)}, closed=True)(raw, variable))
    given = cast(JSON, raw)
    return AccountLimits(**{name: int(value) for name, value in given.items() if value is not None})
