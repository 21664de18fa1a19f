"""Amounts of several resources: their arithmetic, and the slips that people make when they write them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from fractions import Fraction
from typing import Any

from .checks import nearest, shown
from .errors import InvalidInput
from .names import is_label_key, is_label_value
from .quantity import INT64_MAX, ZERO, Notation, Quantity

Amounts = dict[str, Quantity]

MEBIBYTE = 2**20
_BUILT_IN = ("cpu", "memory", "ephemeral-storage", "pods")
_NVIDIA_GPU = "nvidia.com/gpu"
_OTHER_ACCELERATORS = ("google.com/tpu", "aws.amazon.com/neuron", "habana.ai/gaudi", "nvidia.com/mig-")
_SYNONYMS = {
    **dict.fromkeys(("core", "cores", "vcpu", "vcpus"), "cpu"),
    **dict.fromkeys(("mem", "ram"), "memory"),
    **dict.fromkeys(("disk", "storage"), "ephemeral-storage"),
    **dict.fromkeys(("gpu", "gpus", "nvidia/gpu", "nvidia.com/gpus", _NVIDIA_GPU), _NVIDIA_GPU),
}
# A name that is longer than a known one by more letters than this is another word, as `gpu.memory` is.
_LONGEST_SLIP = 2
_HUGE_PAGES = re.compile(r"hugepages-[0-9]+[KMG]i")


def read_amounts(raw: Mapping[str, Any] | None) -> Amounts:
    """Amounts that are known to be well formed: checked already, or read from the API server."""
    return {str(name): Quantity.parse(value) for name, value in (raw or {}).items()}


def in_order(amounts: Mapping[str, Quantity]) -> Amounts:
    """Sort resources: the built-in ones first, then the others by name."""
    names = [name for name in _BUILT_IN if name in amounts] + sorted(amounts.keys() - _BUILT_IN)
    return {name: amounts[name] for name in names}


def as_strings(amounts: Mapping[str, Quantity]) -> dict[str, str]:
    return {name: str(amount) for name, amount in in_order(amounts).items()}


def total(parts: Iterable[Amounts]) -> Amounts:
    result: Amounts = {}
    for part in parts:
        for name, amount in part.items():
            result[name] = result.get(name, ZERO) + amount
    return result


def largest(parts: Iterable[Amounts]) -> Amounts:
    """The largest amount of each resource, whichever part it comes from."""
    result: Amounts = {}
    for part in parts:
        for name, amount in part.items():
            result[name] = max(result.get(name, amount), amount)
    return result


def beyond(amounts: Amounts, others: Amounts) -> Amounts:
    """The excess of each amount over the other, or zero where there is none."""
    return {name: max(amount - others.get(name, ZERO), ZERO) for name, amount in amounts.items()}


def above_zero(amounts: Amounts) -> Amounts:
    return {name: amount for name, amount in amounts.items() if amount}


def exceeding(amounts: Amounts, ceilings: Amounts) -> list[str]:
    """The resources that are above their ceiling. One that has no ceiling is not."""
    return [name for name, amount in in_order(amounts).items() if name in ceilings and amount > ceilings[name]]


def is_bytes(resource: str) -> bool:
    return resource in ("memory", "ephemeral-storage") or resource.startswith("hugepages-")


def is_gpu(resource: str) -> bool:
    return resource.endswith("/gpu")


def is_accelerator(resource: str) -> bool:
    return is_gpu(resource) or resource.startswith(_OTHER_ACCELERATORS)


def smallest_unit(resource: str) -> Fraction:
    """The unit in which Kueue and the scheduler count: thousandths for CPU, and whole units for all else."""
    return Fraction(1, 1000) if resource == "cpu" else Fraction(1)


def in_whole_units(amounts: Amounts) -> Amounts:
    return {name: amount.rounded_up(smallest_unit(name)) for name, amount in amounts.items()}


def amounts_faults(raw: object, path: str, *, as_quota: bool = False) -> Iterator[str]:
    """Everything wrong with a mapping from resource names to quantities. See `likely_resource` for `as_quota`."""
    if not isinstance(raw, Mapping):
        yield f"{path}: found {shown(raw)}. Give resources and their amounts, such as {{cpu: 4, memory: 16Gi}}."
        return
    for name, value in raw.items():
        meant = likely_resource(name, as_quota=as_quota)
        if meant is None or meant != name:
            advice = f"Did you mean {meant}?" if meant else f"Use {', '.join(_BUILT_IN)} or a name like {_NVIDIA_GPU}."
            yield f"{path}.{name}: {shown(name)} is not a resource name. {advice}"
        if fault := _amount_fault(meant or "", value):
            yield f"{path}.{name}: {fault}"


def likely_resource(name: object, *, as_quota: bool = False) -> str | None:
    """The resource that was probably meant: `name` itself if it is valid, None if there is no telling.

    A quota can also be for a name that no Pod requests, such as `cpu_credits`, which Kueue's configuration makes up.
    """
    if not isinstance(name, str):
        return None
    # A ResourceQuota spells its keys requests.cpu and limits.memory.
    bare = re.sub(r"^(requests|limits)\.", "", name.strip())
    if bare.lower() in _SYNONYMS:
        return _SYNONYMS[bare.lower()]
    if bare in _BUILT_IN or ("/" in bare and is_label_key(bare)) or _HUGE_PAGES.fullmatch(bare):
        return bare
    near = nearest(bare, (*_BUILT_IN, _NVIDIA_GPU, "hugepages-2Mi", "hugepages-1Gi"))
    is_slip = near is not None and abs(len(near) - len(bare)) <= _LONGEST_SLIP
    return bare if as_quota and is_label_value(bare) and not is_slip else near


def _amount_fault(resource: str, value: object) -> str | None:
    try:
        amount = Quantity.parse(value)
    except InvalidInput as error:
        return error.faults[0]
    if amount < ZERO:
        return f"{shown(value)} is negative. Give an amount of zero or more."
    if amount.value / smallest_unit(resource) >= INT64_MAX:
        return f"{shown(value)} is more than Kueue can count. Give a smaller amount."
    if fault := _unit_fault(resource, amount, value):
        return f"{shown(value)} {fault}"
    return None


def _unit_fault(resource: str, amount: Quantity, value: object) -> str | None:
    """Catch the spellings that Kubernetes accepts, but reads as a very different amount."""
    written = value if isinstance(value, str) else ""
    number = written.rstrip("numkKMGTPEi")
    if resource == "cpu":
        if written.endswith("M"):
            return f"means millions of CPUs. Did you mean {number}m?"
        if amount.notation is Notation.BINARY or written.endswith(("G", "T", "P", "E")):
            return f"has a suffix for bytes. Did you mean {number}?"
    elif is_bytes(resource):
        # Larger amounts in thousandths are no slip: Kubernetes itself writes 1.1Gi as 1181116006400m.
        if written.endswith(("m", "u", "n")) and 0 < amount.value < MEBIBYTE:
            return f"counts fractions of a byte. Did you mean {number}Mi?"
        if not amount.is_whole and amount.value < 1024:
            return f"counts single bytes. Did you mean {number or value}Gi?"
    elif resource and not amount.is_whole:
        return f"is not a whole number, and {resource} cannot be divided. Did you mean {amount.rounded_up()}?"
    return None
