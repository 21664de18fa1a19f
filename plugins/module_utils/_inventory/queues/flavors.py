"""The nodes of one flavor, as an operator writes them. The limits are those of Kueue's ResourceFlavor and Topology."""

from __future__ import annotations

from collections.abc import Iterator

from ..._base.checks import (
    Check,
    at_most,
    count,
    label_faults,
    label_key,
    label_value,
    list_of,
    one_of,
    record,
    repeated,
    shown,
    then,
)
from ..._base.names import HOSTNAME_LABEL, as_label_value
from ..._base.objects import JSON
from ..._kueue.flavors import Flavor
from ..._records.names import DEFAULT_FLAVOR

_EFFECT = one_of("NoSchedule", "PreferNoSchedule", "NoExecute")


def read_flavor(raw: JSON) -> Flavor:
    """The declared flavor, from input that has passed the checks."""
    spec = {
        "nodeLabels": {key: as_label_value(value) for key, value in (raw.get("node_labels") or {}).items()} or None,
        "nodeTaints": [_entry(each, "key", "value", "effect") for each in raw.get("node_taints") or ()] or None,
        "tolerations": [*map(_toleration, raw.get("tolerations") or ())] or None,
    }
    return Flavor(raw["name"], spec, tuple(raw.get("topology") or ()))


def node_faults(raw: JSON, path: str) -> Iterator[str]:
    """What is wrong between fields that are each well formed."""
    if raw["name"] == DEFAULT_FLAVOR and (given := [key for key in NODE_FIELDS if raw.get(key)]):
        yield f"{path}.{given[0]}: the flavor {DEFAULT_FLAVOR} stands for any node. Give this one another name."
    elif raw.get("topology") and not raw.get("node_labels"):
        yield f"{path}.topology: Kueue needs to know which nodes it spans. Add node_labels to this flavor."


def _entry(raw: JSON, *keys: str) -> JSON:
    """Copy these fields of a taint or a toleration. An empty one is wanted absent, since Kueue drops it."""
    return {key: None if raw.get(key) in (None, "") else as_label_value(raw[key]) for key in keys}


def _toleration(raw: JSON) -> JSON:
    seconds = raw.get("tolerationSeconds")
    return _entry(raw, "key", "value", "effect") | {
        "operator": raw.get("operator") or "Equal",
        "tolerationSeconds": None if seconds is None else int(seconds),
    }


def _repeated_taints(taints: list[JSON], path: str) -> Iterator[str]:
    for taint in repeated(f"{each['key']}:{each['effect']}" for each in taints):
        yield f"{path}: {taint} is given twice. Keep one."


def _toleration_faults(raw: JSON, path: str) -> Iterator[str]:
    exists = raw.get("operator") == "Exists"
    if not raw.get("key") and not exists:
        yield f"{path}.key: missing. Add it, or tolerate every taint with operator: Exists."
    if exists and raw.get("value") not in (None, ""):
        yield f"{path}.value: found {shown(raw['value'])}, and operator: Exists takes none. Remove one of them."
    if raw.get("tolerationSeconds") is not None and raw.get("effect") != "NoExecute":
        yield f"{path}.tolerationSeconds: it goes only with effect: NoExecute. Add that, or remove it."


def _level_faults(levels: list[str], path: str) -> Iterator[str]:
    yield from (f"{path}: {level} is given twice. Keep one." for level in repeated(levels))
    if HOSTNAME_LABEL in levels and levels[-1] != HOSTNAME_LABEL:
        yield f"{path}: levels go from the widest to the narrowest. Put {HOSTNAME_LABEL} last."


_TAINT = record({"key": label_key, "value": label_value, "effect": _EFFECT}, required=("key", "effect"), closed=True)
_TOLERATION = record(
    {
        "key": label_key,
        "operator": one_of("Equal", "Exists"),
        "value": label_value,
        "effect": _EFFECT,
        "tolerationSeconds": count,
    },
    closed=True,
)
NODE_FIELDS: dict[str, Check] = {
    "node_labels": then(label_faults, at_most(8)),
    "node_taints": then(list_of(_TAINT), _repeated_taints, at_most(8)),
    "tolerations": then(list_of(then(_TOLERATION, _toleration_faults)), at_most(8)),
    "topology": then(list_of(label_key), _level_faults, at_most(16)),
}
