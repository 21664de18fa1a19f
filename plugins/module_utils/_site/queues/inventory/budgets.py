"""All the partitions of a cluster, as an operator writes them."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

from ...._base.amounts import MEBIBYTE, is_bytes
from ...._base.checks import Check, nearest, shown
from ...._base.errors import InvalidInput, raise_faults
from ...._base.names import name_faults
from ...names import LONGEST_SUFFIX, PARTITION_OF_ROLE, ROLE_OF_PARTITION
from ..partitions import TRY_PREFERRED, Partition
from .queue import partition_faults, read_partition

_SCRATCH_ROLES = [f"canary-{role}" for role in PARTITION_OF_ROLE]


def parse_budgets(raw: object, variable: str = "queues") -> dict[str, Partition]:
    """Raises InvalidInput with every fault, each named from `variable` down."""
    if not isinstance(raw, Mapping):
        raise InvalidInput(f"{variable}: found {shown(raw)}. Give a mapping, with the keys runners and sandboxes.")
    missing = [
        f"{variable}.{name}: missing. Give this partition a budget, such as {{cpu: 64, memory: 256Gi}}."
        for name in dict.fromkeys([*ROLE_OF_PARTITION, *raw])
        if raw.get(name) is None
    ]
    raise_faults(by_partition(partition_faults)(raw, variable), missing)
    further = sorted(raw.keys() - ROLE_OF_PARTITION.keys())
    partitions = {name: read_partition(raw[name]) for name in (*ROLE_OF_PARTITION, *further)}
    raise_faults(_faults_between_partitions(partitions, variable))
    return partitions


def by_partition(check: Check) -> Check:
    """A mapping from the names of partitions. As in Kubernetes, a null entry counts as absent."""

    def check_each(raw: object, path: str) -> Iterator[str]:
        if not isinstance(raw, Mapping):
            yield f"{path}: found {shown(raw)}. Give a mapping, with keys such as {', '.join(ROLE_OF_PARTITION)}."
            return
        for name, entry in raw.items():
            if faults := [*_partition_name_faults(name, f"{path}.{name}")]:
                yield from faults
            elif entry is not None:
                yield from check(entry, f"{path}.{name}")

    return check_each


def role_faults(role: object, path: str) -> Iterator[str]:
    """Only the owner's budgets tell which further roles there are, so this judges the name alone."""
    if role not in [*PARTITION_OF_ROLE] and any(_further_name_faults(role, path)):
        yield f"{path}: found {shown(role)}. Use one of {', '.join(PARTITION_OF_ROLE)}, or a further partition's name."


def unknown_partition_fault(path: str, name: str, known: Collection[str]) -> str:
    likely = nearest(name, known)
    advice = f"Did you mean {likely}?" if likely else f"Use {', '.join(known)}, or add it to the owner's kueue_queues."
    return f"{path}: no partition goes by {shown(name)}. {advice}"


def budget_warnings(partitions: Mapping[str, Partition], variable: str = "queues") -> Iterator[str]:
    """Amounts so small that a suffix was probably left out, and what concurrent admission costs."""
    for name, partition in partitions.items():
        for index, flavor in enumerate(partition.flavors):
            path = f"{variable}.{name}" + (f".flavors[{index}].budget" if partition.has_named_flavors else "")
            for resource, amount in flavor.budget.items():
                if is_bytes(resource) and amount.is_whole and 0 < amount.value < MEBIBYTE:
                    yield f"{path}.{resource}: {amount} is a number of bytes. Did you mean {amount.value}Gi?"
        if partition.concurrent:
            subject = f"With concurrent admission in {name},"
            yield (
                f"{subject} each job has up to {len(partition.flavors) + 1} Workloads: its own, and one for each "
                "flavor. Allow for them in the controller's memory."
            )
            yield f"{subject} a job can have nodes provisioned in several flavors at once, and all of them cost money."
            if partition.concurrent.mode == TRY_PREFERRED:
                yield f"{subject} a running job is evicted, and starts again, when it migrates to a preferred flavor."


def _partition_name_faults(name: object, path: str) -> Iterator[str]:
    if name not in ROLE_OF_PARTITION:
        yield from _further_name_faults(name, path)


def _further_name_faults(name: object, path: str) -> Iterator[str]:
    """It is a role too. One that extends a standard name, such as gpu-runners, is no misspelling."""
    standard = {word: partition for partition, role in ROLE_OF_PARTITION.items() for word in (partition, role)}
    likely = nearest(name, standard)
    if likely and not (set(str(name).split("-")) > {likely}):
        yield f"{path}: {shown(name)} is not known here. Did you mean {standard[likely]}?"
    elif name in _SCRATCH_ROLES:
        yield f"{path}: the canary uses {shown(name)}. Choose another name."
    else:
        yield from name_faults(f"The name of {path}", name, LONGEST_SUFFIX)


def _faults_between_partitions(partitions: Mapping[str, Partition], variable: str) -> Iterator[str]:
    for name in ROLE_OF_PARTITION:
        if partitions[name].gated_jobs:
            yield (
                f"{variable}.{name}.gated_jobs: its check would stop all work there that gated_job does not open. "
                "Declare a further partition for gated jobs."
            )
    yield from _disagreements(
        "flavor",
        partitions,
        variable,
        lambda partition: {each.name: (each.traits, each.topology) for each in partition.flavors},
    )
    yield from _disagreements(
        "admission check",
        partitions,
        variable,
        lambda partition: {each.name: each.provisioning for each in partition.checks},
    )


def _disagreements(
    kind: str, partitions: Mapping[str, Partition], variable: str, definitions: Callable[[Partition], dict[str, Any]]
) -> Iterator[str]:
    first: dict[str, tuple[str, object]] = {}
    for name, partition in partitions.items():
        for shared, definition in definitions(partition).items():
            other, its_definition = first.setdefault(shared, (name, definition))
            if definition != its_definition:
                yield (
                    f"{variable}.{name}: the {kind} {shared} is not the same as in {other}, and one name is one object "
                    "in the cluster. Make them agree, or rename one."
                )
